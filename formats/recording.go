package formats

import (
	"github.com/profconv/profconv/formats/internal/perfdata"
	"github.com/profconv/profconv/plugins"
)

func recordingFormats() []plugins.Plugin {
	return []plugins.Plugin{perfdata.Plugin()}
}
