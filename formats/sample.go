package formats

import "github.com/profconv/profconv/plugins"

func sampleFormats() []plugins.Plugin {
	return nil
}
