package formats

import (
	"github.com/profconv/profconv/formats/internal/mapfile"
	"github.com/profconv/profconv/plugins"
)

func ownFormats() []plugins.Plugin {
	return []plugins.Plugin{mapfile.Plugin()}
}
