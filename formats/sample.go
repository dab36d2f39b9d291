package formats

import (
	"github.com/profconv/profconv/formats/internal/gccafdo"
	"github.com/profconv/profconv/formats/internal/samplebinary"
	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/plugins"
)

// sampleFormats starts with the one that is written by default.
func sampleFormats() []plugins.Plugin {
	return []plugins.Plugin{samplebinary.Extended(), sampletext.Plugin(), samplebinary.Plain(), gccafdo.Plugin()}
}
