package refresh

import (
	"maps"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// KeepFitting drops the rivals of each version of a function that fits, whatever their weight. It leaves alone a function
// of which no version fits, and a version without a checksum. It returns the sorted names of those that lost a version.
func KeepFitting(samples *symbolmap.Samples, fits func(name string, checksum uint64) bool) []string {
	k := keeper{fits, map[string]bool{}}
	for root := range samples.Roots() {
		k.keep(root.Symbol)
	}
	return slices.Sorted(maps.Keys(k.losers))
}

type keeper struct {
	fits   func(name string, checksum uint64) bool
	losers map[string]bool
}

// keep returns the weight that it drops, which the callers' totals must lose too.
func (k keeper) keep(s *symbolmap.Symbol) (dropped uint64) {
	name := s.Name()
	fits := func(version *symbolmap.Symbol) bool { return k.fits(name, version.Checksum) }
	if versions := slices.Collect(s.Versions()); len(versions) > 1 && slices.ContainsFunc(versions, fits) {
		s.DeleteVersions(func(version *symbolmap.Symbol) bool {
			drop := version.Checksum != 0 && !fits(version)
			if drop {
				dropped, k.losers[name] = symbolmap.Add(dropped, version.Total), true
			}
			return drop
		})
	}
	for version := range s.Versions() {
		for _, callee := range version.Inlined() {
			lost := k.keep(callee)
			version.Total -= min(version.Total, lost)
			dropped = symbolmap.Add(dropped, lost)
		}
	}
	return dropped
}
