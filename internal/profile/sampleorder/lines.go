package sampleorder

import (
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// Line is a position with its count and its call targets, by descending count, then name.
type Line struct {
	At      symbolmap.Position
	Count   uint64
	Targets []symbolmap.Target
}

// Liner lists the lines of one symbol after another in the same storage. The zero value is ready.
type Liner struct{ targets []symbolmap.Target }

// Lines yields the lines of s by position. Their targets are valid until the next call.
func (l *Liner) Lines(s *symbolmap.Symbol) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		rest := l.collect(s)
		for at, count := range s.Counts() {
			n := 0
			for n < len(rest) && rest[n].At == at {
				n++
			}
			if n > 1 {
				sortTargets(rest[:n])
			}
			if !yield(Line{at, count, rest[:n]}) {
				return
			}
			rest = rest[n:]
		}
	}
}

// sortTargets takes those of one position, by name.
func sortTargets(targets []symbolmap.Target) {
	if slices.ContainsFunc(targets, func(t symbolmap.Target) bool { return symbolmap.IsGUID(t.Name) }) {
		slices.SortFunc(targets, func(a, b symbolmap.Target) int { return CompareNames(a.Name, b.Name) })
	}
	weight.SortHeaviest(targets, func(t symbolmap.Target) uint64 { return t.Count })
}

func (l *Liner) collect(s *symbolmap.Symbol) []symbolmap.Target {
	l.targets = l.targets[:0]
	for target := range s.Targets() {
		l.targets = append(l.targets, target)
	}
	return l.targets
}

// VTableSites returns the counts of vtables of s, one list for each position, in LLVM's order.
func VTableSites(s *symbolmap.Symbol) (sites [][]symbolmap.Target) {
	for rest := s.VTables(); len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].At == rest[0].At {
			end++
		}
		slices.SortFunc(rest[:end], func(a, b symbolmap.Target) int { return CompareNames(a.Name, b.Name) })
		sites, rest = append(sites, rest[:end]), rest[end:]
	}
	return sites
}
