package formats

import "github.com/profconv/profconv/plugins"

func instrumentedFormats() []plugins.Plugin {
	return nil
}
