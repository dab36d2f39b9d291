package formats

import (
	"github.com/profconv/profconv/formats/internal/instrindexed"
	"github.com/profconv/profconv/formats/internal/instrraw"
	"github.com/profconv/profconv/formats/internal/instrtext"
	"github.com/profconv/profconv/plugins"
)

// instrumentedFormats starts with the one that is written by default.
func instrumentedFormats() []plugins.Plugin {
	return []plugins.Plugin{instrindexed.Plugin(), instrraw.Plugin(), instrtext.Plugin()}
}
