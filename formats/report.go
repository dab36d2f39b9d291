package formats

import (
	"github.com/profconv/profconv/formats/internal/html"
	"github.com/profconv/profconv/plugins"
)

// reportFormats are written for people, not for compilers.
func reportFormats() []plugins.Plugin { return []plugins.Plugin{html.Plugin()} }
