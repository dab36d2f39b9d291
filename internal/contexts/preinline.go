package contexts

import (
	"math"
	"slices"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// preinlineOptions are the settings of LLVM's pre-inliner.
func preinlineOptions() []plugins.Option {
	return []plugins.Option{
		{Name: "hot-size", Kind: plugins.Integer, Default: "1500", Doc: "the hottest call may inline 100 times this many bytes, and others less"},
		{Name: "cold-size", Kind: plugins.Integer, Default: "0", Doc: "any call may inline a function of fewer bytes"},
		{Name: "inlined-factor", Kind: plugins.Integer, Default: "100", Doc: "a call that the profiled build had inlined may inline so many times more"},
		{Name: "growth", Kind: plugins.Integer, Default: "12", Doc: "the pre-inliner lets a function grow to so many times its size"},
		{Name: "least-budget", Kind: plugins.Integer, Default: "100", Doc: "but to at least this many bytes"},
		{Name: "most-budget", Kind: plugins.Integer, Default: "50000", Doc: "and to at most this many"},
		{Name: "byte-sizes", Default: "true", Doc: "the pre-inliner measures functions in the binary; else by their number of counts"},
		{Name: "replay", Doc: "pre-inline just what the profiled build had inlined"},
	}
}

// preinliner decides for the whole program what to inline, callers first, which a compiler cannot do across modules.
type preinliner struct {
	tree   *tree
	sizes  sizes
	limits thresholds
	// These are the options of the same names.
	hotSize, coldSize, inlinedFactor, growth, leastBudget, mostBudget uint64
	byteSizes, replay                                                 bool
}

// preinline keeps the contexts that are to be inlined, and merges all others into their plain functions.
func preinline(t *tree, sizes sizes, limits thresholds, o plugins.Values) {
	p := preinliner{
		tree: t, sizes: sizes, limits: limits, byteSizes: o.Flag("byte-sizes"), replay: o.Flag("replay"),
		hotSize: o.Integer("hot-size"), coldSize: o.Integer("cold-size"), inlinedFactor: o.Integer("inlined-factor"),
		growth: o.Integer("growth"), leastBudget: o.Integer("least-budget"), mostBudget: o.Integer("most-budget"),
	}
	for _, f := range topDown(t, limits.cold) {
		for _, n := range f.contexts {
			for n.heir != nil {
				n = n.heir
			}
			if n.symbol != nil && !n.isBase() && !n.inlined {
				// Detach it first, or the calls of a recursion would merge into the node that is leaving, and be lost.
				i, _, _ := n.parent.search(n.site, f)
				n.parent.children = slices.Delete(n.parent.children, i, i+1)
				p.move(n, t.root, symbolmap.Position{})
			}
		}
		if base := t.root.find(symbolmap.Position{}, f); base != nil && base.symbol != nil {
			p.inlineInto(base)
		}
	}
	for _, n := range t.all {
		if !n.isBase() && !n.inlined {
			n.symbol = nil
		}
	}
}

// move merges a detached subtree in under a parent.
func (p *preinliner) move(from, parent *node, site symbolmap.Position) {
	i, hash, found := parent.search(site, from.function)
	if !found {
		from.parent, from.site = parent, site
		parent.children = slices.Insert(parent.children, i, link{hash, from})
		return
	}
	switch to, s := parent.children[i].node, from.symbol; {
	case s == nil:
	case to.symbol == nil:
		to.symbol, to.inlined, from.heir = s, from.inlined, to
	default:
		from.symbol = nil
		to.symbol.Attributes |= s.Attributes & symbolmap.ShouldBeInlined
		to.absorb(s)
	}
	to := parent.children[i].node
	for _, c := range from.children {
		p.move(c.node, to, c.site)
	}
}

func (p *preinliner) sizeOf(n *node) uint64 {
	if p.byteSizes {
		return p.sizes.of(n)
	}
	positions, _, _ := n.symbol.Len()
	return uint64(positions)
}

func (p *preinliner) inlineInto(base *node) {
	size := p.sizeOf(base)
	limit := max(min(symbolmap.Multiply(size, p.growth), p.mostBudget), p.leastBudget)
	var queue candidates
	for p.offer(&queue, base); len(queue) > 0 && size < limit; {
		c := queue.pop()
		if !p.worthInlining(c) {
			continue
		}
		c.inlined = true
		c.symbol.Attributes |= symbolmap.ShouldBeInlined
		size += c.bytes
		p.offer(&queue, c.node)
	}
}

// offer queues the hopeless calls too, as they bear on the order of the others.
func (p *preinliner) offer(queue *candidates, caller *node) {
	for _, callee := range caller.children {
		if callee.symbol != nil {
			queue.push(candidate{callee.node, callee.calls(), p.sizeOf(callee.node)})
		}
	}
}

// calls returns how often the parent calls a node. Both must have counts.
func (n *node) calls() uint64 {
	for target := range n.parent.symbol.TargetsAt(n.site) {
		if target.Name == n.name {
			return max(target.Count, n.entries())
		}
	}
	return n.entries()
}

// worthInlining allows a size that grows with the heat of the call.
func (p *preinliner) worthInlining(c candidate) bool {
	wasInlined := c.symbol.Attributes&symbolmap.WasInlined != 0
	switch {
	case p.replay:
		return wasInlined
	case c.count <= p.limits.cold:
		return c.bytes < p.coldSize
	}
	heat := min(float64(c.count-p.limits.cold)/max(float64(p.limits.hottest)-float64(p.limits.cold), 0), 1)
	allowed := math.Floor(float64(p.hotSize)*heat*100) + float64(p.coldSize) + 1
	if wasInlined {
		allowed *= float64(p.inlinedFactor)
	}
	return float64(c.bytes) < allowed
}
