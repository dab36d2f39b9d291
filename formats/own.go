package formats

import "github.com/profconv/profconv/plugins"

func ownFormats() []plugins.Plugin {
	return nil
}
