// Package formats lists the readers and writers that come with profconv.
package formats

import (
	"github.com/profconv/profconv/formats/internal/bolt"
	"github.com/profconv/profconv/formats/internal/callgrind"
	"github.com/profconv/profconv/formats/internal/folded"
	"github.com/profconv/profconv/formats/internal/gccafdo"
	"github.com/profconv/profconv/formats/internal/html"
	"github.com/profconv/profconv/formats/internal/instrindexed"
	"github.com/profconv/profconv/formats/internal/instrraw"
	"github.com/profconv/profconv/formats/internal/instrtext"
	"github.com/profconv/profconv/formats/internal/linkorder"
	"github.com/profconv/profconv/formats/internal/mapfile"
	"github.com/profconv/profconv/formats/internal/memprofraw"
	"github.com/profconv/profconv/formats/internal/memprofyaml"
	"github.com/profconv/profconv/formats/internal/perfdata"
	"github.com/profconv/profconv/formats/internal/perfscript"
	"github.com/profconv/profconv/formats/internal/pprof"
	"github.com/profconv/profconv/formats/internal/propeller"
	"github.com/profconv/profconv/formats/internal/samplebinary"
	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/formats/internal/unsymbolized"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// Builtin returns the formats. Where several fit an input or an output, the first is the one to take.
func Builtin() []plugins.Plugin {
	return harness.Builtin(
		samplebinary.Extended(), sampletext.Plugin(), samplebinary.Plain(), gccafdo.Plugin(),
		instrindexed.Plugin(), instrraw.Plugin(), instrtext.Plugin(), memprofraw.Plugin(), memprofyaml.Plugin(),
		perfdata.Plugin(), perfscript.Plugin(), unsymbolized.Plugin(), unsymbolized.AutoFDO(), callgrind.Plugin(),
		pprof.Plugin(), pprof.ForGo(),
		mapfile.Plugin(), html.Plugin(), folded.Plugin(),
		bolt.Plugin(), propeller.Clusters(), propeller.Order(), linkorder.Symbols(), linkorder.Calls(),
	)
}
