package layout

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Fold adds from to to, with every position moved by place. Of the counts that meet, the largest stays, also among
// copies of an inlined function: a compiler that cannot tell them apart gives that count to each. Totals and calls add up.
func Fold(to, from *symbolmap.Symbol, place func(symbolmap.Position) symbolmap.Position) {
	move(to, from, (*symbolmap.Symbol).RaiseCount, place)
}

func move(to, from *symbolmap.Symbol, count func(*symbolmap.Symbol, symbolmap.Position, uint64), place func(symbolmap.Position) symbolmap.Position) {
	to.Total, to.Head = symbolmap.Add(to.Total, from.Total), symbolmap.Add(to.Head, from.Head)
	to.Checksum = max(to.Checksum, from.Checksum)
	to.Attributes |= from.Attributes
	for at, n := range from.Counts() {
		count(to, place(at), n)
	}
	for target := range from.Targets() {
		to.AddTarget(place(target.At), target.Name, target.Count)
	}
	for _, vtable := range from.VTables() {
		to.AddVTable(place(vtable.At), vtable.Name, vtable.Count)
	}
	for at, callee := range from.Inlined() {
		move(to.Inline(place(at), callee.Name()), callee, count, place)
	}
}

// FoldDiscriminators moves everything to discriminator 0, by the rule of [Fold]. Contexts that become one are
// different calls, and add up. It returns the number of positions that it moved.
func FoldDiscriminators(s *symbolmap.Samples) (moved int) {
	roots := slices.Collect(s.Roots())
	s.Delete(func(symbolmap.Root) bool { return true })
	s.FlowSensitive = false
	count := func(at symbolmap.Position) {
		if at.Discriminator != 0 {
			moved++
		}
	}
	for _, root := range roots {
		callers := slices.Clone(root.Callers)
		for i, caller := range callers {
			count(caller.At)
			callers[i].At = line(caller.At)
		}
		for symbol := range root.Tree() {
			EachPosition(symbol, count)
		}
		var folded symbolmap.Symbol
		Fold(&folded, root.Symbol, line)
		s.Root(root.Name(), callers...).Merge(&folded)
	}
	return moved
}

func line(at symbolmap.Position) symbolmap.Position { return symbolmap.Position{Offset: at.Offset} }

// EachPosition visits the position of each count of s, and of each symbol that is inlined directly in it.
func EachPosition(s *symbolmap.Symbol, visit func(symbolmap.Position)) {
	for at := range s.Counts() {
		visit(at)
	}
	for at := range s.Inlined() {
		visit(at)
	}
}

// MaskDiscriminators keeps the bits of a mask in each discriminator. The blocks that then meet are copies
// which a later pass of the compiler made of one, so their counts add up. Contexts stay.
func MaskDiscriminators(s *symbolmap.Samples, mask uint32) {
	roots := slices.Collect(s.Roots())
	s.Delete(func(symbolmap.Root) bool { return true })
	for _, root := range roots {
		move(s.Root(root.Name(), root.Callers...), root.Symbol, (*symbolmap.Symbol).AddCount, func(at symbolmap.Position) symbolmap.Position {
			return symbolmap.Position{Offset: at.Offset, Discriminator: at.Discriminator & mask}
		})
	}
}
