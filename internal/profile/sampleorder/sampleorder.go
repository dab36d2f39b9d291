// Package sampleorder lists the parts of a sample profile in the order that LLVM writes and shows them.
package sampleorder

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// CompareNames is LLVM's order: GUIDs by value, then names.
func CompareNames(a, b string) int {
	switch hashedA, hashedB := symbolmap.IsGUID(a), symbolmap.IsGUID(b); {
	case hashedA && hashedB && len(a) != len(b):
		return cmp.Compare(len(a), len(b))
	case hashedA == hashedB:
		return strings.Compare(a, b)
	case hashedA:
		return -1
	}
	return 1
}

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
	return cmp.Or(CompareNames(a.Name, b.Name), a.At.Compare(b.At))
}

// Inlined yields the symbols inlined into s as LLVM writes them. That differs from the model's order only among GUIDs.
func Inlined(s *symbolmap.Symbol) iter.Seq2[symbolmap.Position, *symbolmap.Symbol] {
	return func(yield func(symbolmap.Position, *symbolmap.Symbol) bool) {
		var room [8]CallSite
		for _, site := range CallSites(s, room[:0]) {
			if !yield(site.At, site.Callee) {
				return
			}
		}
	}
}

// CallSite is a symbol and where it is inlined.
type CallSite struct {
	At     symbolmap.Position
	Callee *symbolmap.Symbol
}

// CallSites is [Inlined] into an empty list.
func CallSites(s *symbolmap.Symbol, sites []CallSite) []CallSite {
	shared := false
	for at, callee := range s.Inlined() {
		shared = shared || len(sites) > 0 && sites[len(sites)-1].At == at
		sites = append(sites, CallSite{at, callee})
	}
	if shared {
		slices.SortFunc(sites, func(a, b CallSite) int {
			return cmp.Or(a.At.Compare(b.At), CompareNames(a.Callee.Name(), b.Callee.Name()))
		})
	}
	return sites
}
