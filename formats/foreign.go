package formats

import "github.com/profconv/profconv/plugins"

func foreignFormats() []plugins.Plugin {
	return nil
}
