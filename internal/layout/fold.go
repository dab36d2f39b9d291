package layout

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// FoldDiscriminators moves everything to discriminator 0. A line gets the largest count of its blocks;
// calls and inlined symbols are added up. It returns the number of positions that it moved.
func FoldDiscriminators(s *symbolmap.Samples) (moved int) {
	var f folder
	roots := slices.Collect(s.Roots())
	s.Delete(func(symbolmap.Root) bool { return true })
	s.FlowSensitive = false
	for _, root := range roots {
		callers := slices.Clone(root.Callers)
		for i := range callers {
			callers[i].At = f.line(callers[i].At)
		}
		s.Root(root.Name(), callers...).Merge(f.fold(root.Symbol))
	}
	return f.moved
}

type folder struct{ moved int }

func (f *folder) line(at symbolmap.Position) symbolmap.Position {
	if at.Discriminator != 0 {
		f.moved++
	}
	return symbolmap.Position{Offset: at.Offset}
}

func (f *folder) fold(s *symbolmap.Symbol) *symbolmap.Symbol {
	folded := &symbolmap.Symbol{Total: s.Total, Head: s.Head, Checksum: s.Checksum, Attributes: s.Attributes}
	for at, n := range s.Counts() {
		folded.RaiseCount(f.line(at), n)
	}
	for target := range s.Targets() {
		folded.AddTarget(symbolmap.Position{Offset: target.At.Offset}, target.Name, target.Count)
	}
	for at, callee := range s.Inlined() {
		folded.Inline(f.line(at), callee.Name()).Merge(f.fold(callee))
	}
	return folded
}
