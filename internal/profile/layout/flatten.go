package layout

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Flatten keeps at most depth callers of each context and depth levels of each inline tree. What lies
// deeper is added to the function of its name. It returns the number of contexts that it shortened
// and of inlined symbols that it moved.
func Flatten(s *symbolmap.Samples, depth int) (shortened, outlined int) {
	if s.Contexts {
		shortened = shortenContexts(s, depth)
	}
	o := outliner{depth: depth}
	for root := range s.Roots() {
		o.cut(root.Symbol, 0)
	}
	for _, function := range o.outlined {
		s.Root(function.Name()).Merge(function)
	}
	if depth == 0 && len(o.outlined) > 0 {
		// Only some copies of a function had a measured head count, so LLVM estimates all of them.
		for root := range s.Roots() {
			root.Head = Entries(root.Symbol)
		}
	}
	return shortened, len(o.outlined)
}

func shortenContexts(s *symbolmap.Samples, depth int) (shortened int) {
	contexts := slices.Collect(s.Roots())
	s.Delete(func(symbolmap.Root) bool { return true })
	s.Contexts = depth > 0
	for _, context := range contexts {
		excess := max(len(context.Callers)-depth, 0)
		if excess > 0 {
			shortened++
		}
		if excess > 0 || depth == 0 {
			context.Attributes = 0 // they describe a context that is gone
		}
		s.Root(context.Name(), context.Callers[excess:]...).Merge(context.Symbol)
	}
	return shortened
}

type outliner struct {
	depth    int
	outlined []*symbolmap.Symbol
}

// cut replaces the symbols that lie too deep under s by calls.
func (o *outliner) cut(s *symbolmap.Symbol, level int) {
	for at, callee := range s.Inlined() {
		before := callee.Total
		if level < o.depth {
			if o.cut(callee, level+1); callee.Total != before {
				s.Total = symbolmap.Add(s.Total-min(s.Total, before), callee.Total)
			}
			continue
		}
		calls := Entries(callee)
		s.AddCount(at, calls)
		s.AddTarget(at, callee.Name(), calls)
		s.Total = symbolmap.Add(s.Total-min(s.Total, before), calls)
		callee.Head = calls
		o.outlined = append(o.outlined, callee)
		o.cut(callee, 0)
	}
	if level == o.depth {
		s.DeleteInlined(func(symbolmap.Position, *symbolmap.Symbol) bool { return true })
	}
}

// Entries estimates how often a symbol was entered, as LLVM does: by the count at its first position.
func Entries(s *symbolmap.Symbol) uint64 {
	var (
		first   symbolmap.Position
		counted bool
		entries uint64
	)
	for at, n := range s.Counts() {
		first, entries, counted = at, n, true
		break
	}
	inlined := false
	for at, callee := range s.Inlined() {
		if !inlined && (!counted || at.Compare(first) <= 0) {
			first, entries, inlined = at, 0, true
		}
		if !inlined || at != first {
			break
		}
		entries = symbolmap.Add(entries, Entries(callee))
	}
	return max(entries, min(s.Total, 1))
}

// Self returns the weight of a symbol without what is inlined in it.
func Self(s *symbolmap.Symbol) uint64 {
	self := s.Total
	for _, callee := range s.Inlined() {
		self -= min(self, callee.Total)
	}
	return self
}
