// Package layout moves samples between calling contexts, inline trees and plain functions.
package layout

import (
	"cmp"
	"slices"
	"strings"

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
	callees := map[*symbolmap.Symbol][]Callee{}
	for _, context := range contexts {
		Inline(context.Symbol, callees[context.Symbol])
		caller, at := findCaller(s, context)
		if caller == nil {
			bases = append(bases, context.Symbol)
			continue
		}
		if copyToBase {
			bases = append(bases, context.Clone())
			context.Attributes |= symbolmap.DuplicatedIntoBase
		}
		callees[caller] = append(callees[caller], Callee{symbolmap.Frame{Name: context.Name(), At: at}, context.Symbol})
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

// Callee is the profile of a function in the context of one call.
type Callee struct {
	Call   symbolmap.Frame
	Symbol *symbolmap.Symbol
}

func compareCalls(a, b symbolmap.Frame) int {
	if a.At != b.At {
		return a.At.Compare(b.At)
	}
	return strings.Compare(a.Name, b.Name)
}

// Inline replaces calls by the profiles of their contexts, whose storage it takes over. It sorts callees.
// It takes them all at once, as one at a time would be quadratic.
func Inline(caller *symbolmap.Symbol, callees []Callee) {
	if len(callees) == 0 {
		return
	}
	slices.SortFunc(callees, func(a, b Callee) int { return compareCalls(a.Call, b.Call) })
	calls := make([]uint64, len(callees))
	caller.DeleteTargets(func(target symbolmap.Target) bool {
		i, found := slices.BinarySearchFunc(callees, symbolmap.Frame{Name: target.Name, At: target.At},
			func(c Callee, call symbolmap.Frame) int { return compareCalls(c.Call, call) })
		if found {
			calls[i] = target.Count
		}
		return found
	})
	for i, callee := range slices.Backward(callees) { // deleting at the end moves least
		caller.Total = symbolmap.Add(caller.Total, callee.Symbol.Total)
		count, found := caller.Count(callee.Call.At)
		if found && calls[i] >= count {
			caller.DeleteCount(callee.Call.At)
		} else if found {
			caller.SetCount(callee.Call.At, count-calls[i])
		}
		caller.Total -= min(caller.Total, calls[i], count)
	}
	caller.Grow(0, 0, len(callees))
	for _, callee := range callees {
		callee.Symbol.Head = 0 // no format stores it for an inlined function
		caller.Inline(callee.Call.At, callee.Call.Name).Merge(callee.Symbol)
	}
}

// replaceRoots makes s a profile without contexts that holds the given functions.
func replaceRoots(s *symbolmap.Samples, functions []*symbolmap.Symbol) {
	s.Delete(func(symbolmap.Root) bool { return true })
	s.Contexts = false
	for _, function := range functions {
		s.Root(function.Name()).Merge(function)
	}
}
