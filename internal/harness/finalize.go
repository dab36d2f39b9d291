package harness

import (
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Finalize resolves checksum conflicts in m, and warns about the versions that it drops.
// Saturated counts stay in the map and are found again by the next call, so it leaves them to the caller.
func Finalize(m *symbolmap.Map, env *plugins.Env) (saturated []string) {
	losses := m.Settle()
	env.Warnf("checksum-mismatch", uint64(len(losses.Checksums)),
		"the inputs have different CFG checksums for %s, so only the heaviest version is kept; merge profiles of one build, or give the build to fit with --binary", textio.Some(losses.Checksums))
	env.Warnf("counter-mismatch", uint64(len(losses.Shapes)),
		"the inputs have one hash but different counters for %s, so only the heaviest version is kept; merge profiles of one build", textio.Some(losses.Shapes))
	return losses.Saturated
}
