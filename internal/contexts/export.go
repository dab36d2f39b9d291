package contexts

import (
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/symbolmap"
)

func (n *node) export(callers []symbolmap.Frame, samples *symbolmap.Samples) {
	if n.symbol != nil {
		samples.Root(n.name, callers...).Merge(n.symbol)
	}
	for _, c := range n.children {
		if n.parent == nil {
			c.export(make([]symbolmap.Frame, 0, 64), samples)
		} else {
			c.export(append(callers, symbolmap.Frame{Name: n.name, At: c.site}), samples)
		}
	}
}

// exportNested does what export and then layout.Nest would, without spelling out each context.
func (t *tree) exportNested(samples *symbolmap.Samples) {
	tops := make([][]*node, len(t.root.children))
	parallel.Parts(len(tops), 1, func(_ *struct{}, i, _ int) {
		base := t.root.children[i].node
		if tops[i] = base.nest(nil); base.symbol != nil {
			tops[i] = append(tops[i], base)
		}
	})
	for _, n := range slices.Concat(tops...) {
		samples.Root(n.name).Merge(n.symbol)
	}
}

// nest inlines the contexts under n, and appends those whose callers have no profile.
func (n *node) nest(tops []*node) []*node {
	callees := make([]layout.Callee, 0, 8)
	for _, c := range n.children {
		switch tops = c.nest(tops); {
		case c.symbol == nil:
		case n.symbol == nil:
			tops = append(tops, c.node)
		default:
			callees = append(callees, layout.Callee{Call: symbolmap.Frame{Name: c.name, At: c.site}, Symbol: c.symbol})
		}
	}
	layout.Inline(n.symbol, callees)
	return tops
}
