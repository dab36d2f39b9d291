// Package sample holds what the codecs of sample profiles share.
package sample

import (
	"cmp"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// Heaviest returns the roots as LLVM writes them: by descending total, then by name or context.
func Heaviest(samples *symbolmap.Samples) []symbolmap.Root {
	roots := slices.AppendSeq(make([]symbolmap.Root, 0, samples.Len()), samples.Roots())
	SortHeaviest(roots, func(root symbolmap.Root) symbolmap.Root { return root })
	return roots
}

// SortHeaviest brings items from the model's order of their roots into that of [Heaviest].
func SortHeaviest[T any](items []T, root func(T) symbolmap.Root) {
	// The model's order of names is LLVM's but for GUIDs.
	if slices.ContainsFunc(items, func(item T) bool { return hasGUID(root(item)) }) {
		slices.SortFunc(items, func(a, b T) int { return compareContexts(root(a), root(b)) })
	}
	weight.SortHeaviest(items, func(item T) uint64 { return root(item).Total })
}

func hasGUID(root symbolmap.Root) bool {
	return symbolmap.IsGUID(root.Name()) || slices.ContainsFunc(root.Callers, func(f symbolmap.Frame) bool { return symbolmap.IsGUID(f.Name) })
}

func compareContexts(a, b symbolmap.Root) int {
	for i := range min(len(a.Callers), len(b.Callers)) + 1 {
		if order := compareFrames(frameOf(a, i), frameOf(b, i)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a.Callers), len(b.Callers))
}

func frameOf(root symbolmap.Root, i int) symbolmap.Frame {
	if i < len(root.Callers) {
		return root.Callers[i]
	}
	return symbolmap.Frame{Name: root.Name()}
}

func compareFrames(a, b symbolmap.Frame) int {
	return cmp.Or(compareNames(a.Name, b.Name), a.At.Compare(b.At))
}

// Inlined yields the symbols inlined into s as LLVM writes them. That differs from the model's order only among GUIDs.
func Inlined(s *symbolmap.Symbol) iter.Seq2[symbolmap.Position, *symbolmap.Symbol] {
	return func(yield func(symbolmap.Position, *symbolmap.Symbol) bool) {
		var room [8]callSite
		for _, site := range callSites(s, room[:0]) {
			if !yield(site.at, site.callee) {
				return
			}
		}
	}
}

type callSite struct {
	at     symbolmap.Position
	callee *symbolmap.Symbol
}

func callSites(s *symbolmap.Symbol, sites []callSite) []callSite {
	shared := false
	for at, callee := range s.Inlined() {
		shared = shared || len(sites) > 0 && sites[len(sites)-1].at == at
		sites = append(sites, callSite{at, callee})
	}
	if shared {
		slices.SortFunc(sites, func(a, b callSite) int {
			return cmp.Or(a.at.Compare(b.at), compareNames(a.callee.Name(), b.callee.Name()))
		})
	}
	return sites
}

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
		slices.SortFunc(targets, func(a, b symbolmap.Target) int { return compareNames(a.Name, b.Name) })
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
		slices.SortFunc(rest[:end], func(a, b symbolmap.Target) int { return compareNames(a.Name, b.Name) })
		sites, rest = append(sites, rest[:end]), rest[end:]
	}
	return sites
}
