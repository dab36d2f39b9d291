// Package layout moves samples between calling contexts, inline trees and plain functions.
package layout

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Nest turns a profile with contexts into one of inline trees: each context is inlined into that of its
// caller, or added to the plain function if the caller has no profile. With copyToBase, a context that
// is inlined is added to the plain function as well. It returns the number of contexts that it inlined.
func Nest(s *symbolmap.Samples, copyToBase bool) (inlined int) {
	contexts := slices.Collect(s.Roots())
	// Callees come first, so that each context is complete when it moves.
	slices.SortStableFunc(contexts, func(a, b symbolmap.Root) int { return cmp.Compare(len(b.Callers), len(a.Callers)) })
	var bases []*symbolmap.Symbol
	for _, context := range contexts {
		caller, at := findCaller(s, context)
		if caller == nil {
			bases = append(bases, context.Symbol)
			continue
		}
		if copyToBase {
			bases = append(bases, context.Clone())
			context.Attributes |= symbolmap.DuplicatedIntoBase
		}
		Inline(caller, at, context.Name(), context.Symbol)
		inlined++
	}
	replaceRoots(s, bases)
	return inlined
}

func findCaller(s *symbolmap.Samples, context symbolmap.Root) (*symbolmap.Symbol, symbolmap.Position) {
	last := len(context.Callers) - 1
	if last < 0 {
		return nil, symbolmap.Position{}
	}
	return s.Find(context.Callers[last].Name, context.Callers[:last]...), context.Callers[last].At
}

// Inline replaces the calls from a position to a function by the profile of its context, whose storage it takes over.
func Inline(caller *symbolmap.Symbol, at symbolmap.Position, name string, callee *symbolmap.Symbol) {
	caller.Total = symbolmap.Add(caller.Total, callee.Total)
	if count, found := caller.Count(at); found {
		var calls uint64
		caller.DeleteTargets(func(target symbolmap.Target) bool {
			replaced := target.At == at && target.Name == name
			if replaced {
				calls = min(target.Count, count)
			}
			return replaced
		})
		caller.Total -= min(caller.Total, calls)
		if calls == count {
			caller.DeleteCount(at)
		} else {
			caller.SetCount(at, count-calls)
		}
	}
	callee.Head = 0 // no format stores it for an inlined function
	caller.Inline(at, name).Merge(callee)
}

// replaceRoots makes s a profile without contexts that holds the given functions.
func replaceRoots(s *symbolmap.Samples, functions []*symbolmap.Symbol) {
	s.Delete(func(symbolmap.Root) bool { return true })
	s.Contexts = false
	for _, function := range functions {
		s.Root(function.Name()).Merge(function)
	}
}
