package formats

import (
	"github.com/profconv/profconv/formats/internal/pprof"
	"github.com/profconv/profconv/plugins"
)

func foreignFormats() []plugins.Plugin {
	return []plugins.Plugin{pprof.Plugin(), pprof.ForGo()}
}
