package weight

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Fade scales a map and drops what that brings to zero, so that a profile which is merged with itself again and again
// forgets. What was zero before says that code is cold, and stays. It returns the number of functions that it drops.
func Fade(m *symbolmap.Map, scale func(uint64) uint64) (dropped int) {
	before := m.Samples.Len() + m.Counters.Len()
	f := fader(scale)
	m.Samples.Delete(func(root symbolmap.Root) bool { return f.vanishes(f.thinSymbol(root.Symbol)) })
	m.Counters.Delete(func(function *symbolmap.Function) bool { return f.vanishes(f.thinFunction(function)) })
	m.Scale(scale)
	return before - m.Samples.Len() - m.Counters.Len()
}

type fader func(uint64) uint64

func (f fader) vanishes(n uint64) bool { return n > 0 && f(n) == 0 }

// thinSymbol drops the versions of s that vanish, and returns the largest count that was there.
func (f fader) thinSymbol(s *symbolmap.Symbol) (largest uint64) {
	var gone map[uint64]bool
	for version := range s.Versions() {
		n := f.thinVersion(version)
		if largest = max(largest, n); f.vanishes(n) {
			if gone == nil {
				gone = map[uint64]bool{}
			}
			gone[version.Checksum] = true
		}
	}
	if gone != nil {
		s.DeleteVersions(func(version *symbolmap.Symbol) bool { return gone[version.Checksum] })
	}
	return largest
}

// thinVersion drops what vanishes under s, and returns the largest count that was there.
func (f fader) thinVersion(s *symbolmap.Symbol) (largest uint64) {
	largest = max(s.Total, s.Head)
	var gone []symbolmap.Position
	for at, n := range s.Counts() {
		for target := range s.TargetsAt(at) {
			n = max(n, target.Count)
		}
		if largest = max(largest, n); f.vanishes(n) {
			gone = append(gone, at)
		}
	}
	s.DeleteTargets(func(target symbolmap.Target) bool { return f.vanishes(target.Count) })
	s.DeleteVTables(func(vtable symbolmap.Target) bool { return f.vanishes(vtable.Count) })
	for _, at := range slices.Backward(gone) {
		s.DeleteCount(at)
	}
	s.DeleteInlined(func(_ symbolmap.Position, callee *symbolmap.Symbol) bool {
		n := f.thinSymbol(callee)
		largest = max(largest, n)
		return f.vanishes(n)
	})
	return largest
}

// thinFunction is thinSymbol for an instrumented function. Marks of hot and warm functions are no counts.
func (f fader) thinFunction(function *symbolmap.Function) (largest uint64) {
	if function.Pseudo != symbolmap.NotPseudo {
		return 0
	}
	for _, n := range function.Counts {
		largest = max(largest, n)
	}
	for _, sites := range function.Sites {
		for i := range sites {
			sites[i] = slices.DeleteFunc(sites[i], func(value symbolmap.Value) bool { return f.vanishes(value.Count) })
		}
	}
	return largest
}
