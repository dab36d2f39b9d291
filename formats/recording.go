package formats

import (
	"github.com/profconv/profconv/formats/internal/perfdata"
	"github.com/profconv/profconv/formats/internal/perfscript"
	"github.com/profconv/profconv/formats/internal/unsymbolized"
	"github.com/profconv/profconv/plugins"
)

func recordingFormats() []plugins.Plugin {
	return []plugins.Plugin{perfdata.Plugin(), perfscript.Plugin(), unsymbolized.Plugin()}
}
