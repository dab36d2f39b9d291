package harness

import (
	"slices"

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
	counters := slices.DeleteFunc(losses.Shapes, func(name string) bool {
		_, found := slices.BinarySearch(losses.Bitmaps, name)
		return found
	})
	env.Warnf("counter-mismatch", uint64(len(counters)),
		"the inputs have one hash but different counters for %s, so only the heaviest version is kept; merge profiles of one build", textio.Some(counters))
	env.Warnf("counter-mismatch", uint64(len(losses.Bitmaps)),
		"the inputs have one hash but bitmaps of different sizes for %s, so only the heaviest version's bitmap is kept; merge profiles of one build", textio.Some(losses.Bitmaps))
	return losses.Saturated
}
