package contexts

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// The limits of LLVM's pre-inliner, in bytes of code.
const (
	growthLimit   = 12
	smallestLimit = 100
	largestLimit  = 50000
	// hottestCallee is the largest function that the hottest call may inline.
	hottestCallee = 150000
	// inlinedBefore favours what the profiled build had inlined.
	inlinedBefore = 100
)

// preinliner decides for the whole program what to inline, callers first, which a compiler cannot do across modules.
type preinliner struct {
	tree   *tree
	sizes  sizes
	limits thresholds
}

// preinline keeps the contexts that are to be inlined, and merges all others into their plain functions.
func preinline(t *tree, sizes sizes, limits thresholds) {
	p := preinliner{t, sizes, limits}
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
	for n := range t.nodes() {
		if !n.isBase() && !n.inlined {
			n.symbol = nil
		}
	}
}

// move merges a detached subtree in under a parent.
func (p *preinliner) move(from, parent *node, site symbolmap.Position) {
	i, hash, found := parent.search(site, from.function)
	if !found {
		from.parent, from.site, from.hash = parent, site, hash
		parent.children = slices.Insert(parent.children, i, from)
		return
	}
	switch to, s := parent.children[i], from.symbol; {
	case s == nil:
	case to.symbol == nil:
		to.symbol, to.inlined, from.heir = s, from.inlined, to
	default:
		from.symbol = nil
		to.symbol.Attributes |= s.Attributes & symbolmap.ShouldBeInlined
		to.absorb(s)
	}
	to := parent.children[i]
	for _, c := range from.children {
		p.move(c, to, c.site)
	}
}

func (p *preinliner) inlineInto(base *node) {
	size := p.sizes.of(base)
	limit := max(min(size*growthLimit, largestLimit), smallestLimit)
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
			queue.push(candidate{callee, callee.calls(), p.sizes.of(callee)})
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
	if c.count <= p.limits.cold {
		return false
	}
	heat := min(float64(c.count-p.limits.cold)/float64(p.limits.hottest-p.limits.cold), 1)
	allowed := uint64(hottestCallee*heat) + 1
	if c.symbol.Attributes&symbolmap.WasInlined != 0 {
		allowed *= inlinedBefore
	}
	return c.bytes < allowed
}
