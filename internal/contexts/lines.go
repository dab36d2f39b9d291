package contexts

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// lineCounter counts what happened under one call stack after another.
type lineCounter struct {
	*generator
	places map[uint64]*place
	// executions adds up the stacks that have one context, before each line takes the largest of its instructions.
	executions map[execution]uint64

	// given, if there is one, is the context of every instruction, with the inlined frames in it.
	given   *node
	callers []frame
	nodes   map[scopeID]*node
	scratch []frame
}

// place is the inline stack of an instruction.
type place struct {
	frames []frame
	scope  scopeID
	copies uint64
}

func (p *place) leaf() frame { return p.frames[len(p.frames)-1] }

type scopeID struct {
	part  *program.FunctionRange
	index int32
}

type execution struct {
	context *node
	place   *place
}

// countLines differs from the count without contexts as llvm-profgen's does: lines that did not run
// get no zero, and totals weigh instructions, not bytes.
func (g *generator) countLines(u *unwinder) {
	c := g.newLineCounter()
	for calls, s := range u.busy(0, len(u.stacks)) {
		c.enter(calls)
		c.count(s.ranges, s.branches)
	}
	c.finish()
}

func (g *generator) newLineCounter() *lineCounter {
	return &lineCounter{generator: g, places: map[uint64]*place{}, executions: map[execution]uint64{}, nodes: map[scopeID]*node{}}
}

// enter makes a stack the current one.
func (c *lineCounter) enter(calls []uint64) {
	c.callers, c.given = c.callers[:0], nil
	for _, call := range calls[max(len(calls)-c.stackDepth, 0):] {
		if p := c.placeAt(call); p != nil {
			c.callers = append(c.callers, p.frames...)
		} else {
			c.callers = c.callers[:0]
		}
	}
	clear(c.nodes)
}

func (c *lineCounter) count(ranges []counts.Range, branches []counts.Branch) {
	levels := counts.Sum(ranges)
	for i, level := range levels {
		if level.Count > 0 {
			c.countCode(level.Start, levels[i+1].Start, level.Count)
		}
	}
	for _, branch := range branches {
		c.countBranch(branch)
	}
}

func (c *lineCounter) finish() {
	for e, n := range c.executions {
		s := e.context.symbol
		s.RaiseCount(e.place.leaf().at, symbolmap.Multiply(n, e.place.copies))
		s.Total = symbolmap.Add(s.Total, n)
	}
	for _, n := range slices.Backward(c.tree.nodes()) {
		inferCall(n)
	}
}

// placeAt returns nil for an instruction without debug information.
func (c *lineCounter) placeAt(address uint64) *place {
	p, found := c.places[address]
	if found {
		return p
	}
	if part := c.program.RangeAt(address); part != nil {
		span := part.SpanAt(address)
		p = &place{scope: scopeID{part, span.Scope}, copies: c.program.Copies(part.Source, span.Location)}
		for _, f := range part.AppendFrames(nil, address) {
			p.frames = append(p.frames, frame{c.tree.function(f.Name), c.program.Position(part.Source, f.Declaration, f.At)})
		}
	}
	c.places[address] = p
	return p
}

// contextOf returns the node of an instruction under the current stack, with a profile.
func (c *lineCounter) contextOf(p *place) *node {
	context := cmp.Or(c.given, c.nodes[p.scope])
	if context == nil {
		c.scratch = append(append(c.scratch[:0], c.callers...), p.frames[:len(p.frames)-1]...)
		context = c.tree.context(shorten(c.scratch, c.recursion, c.contextDepth), p.leaf().function)
		c.nodes[p.scope] = context
		if context.profile(); len(p.frames) > 1 {
			context.symbol.Attributes |= symbolmap.WasInlined
		}
	}
	return context
}

func (c *lineCounter) countCode(start, end, n uint64) {
	for offset, shape := range c.program.Text.Shapes(start, end) {
		if shape == 0 {
			continue
		}
		if p := c.placeAt(start + uint64(offset)); p != nil {
			key := execution{c.contextOf(p), p}
			c.executions[key] = symbolmap.Add(c.executions[key], n)
		}
	}
}

func (c *lineCounter) countBranch(branch counts.Branch) {
	caller, site := c.tree.root, symbolmap.Position{}
	if p := c.placeAt(branch.From); p != nil {
		caller, site = c.contextOf(p), p.leaf().at
	}
	callee := c.program.Callee(branch.To)
	if callee == nil {
		return
	}
	if caller.symbol != nil {
		caller.symbol.AddTarget(site, callee.Name, branch.Count)
	}
	entered := caller.child(site, c.tree.function(callee.Name)).profile()
	entered.Head = symbolmap.Add(entered.Head, branch.Count)
}

// inferCall gives the caller a call of a context that no branch entered, as none enters an inlined function.
func inferCall(n *node) {
	if n.symbol == nil || n.symbol.Head > 0 || n.isBase() {
		return
	}
	calls := n.entries()
	if positions, _, _ := n.symbol.Len(); positions == 0 {
		calls = max(calls, 1)
	}
	add(n.parent.profile(), n.site, calls)
	n.parent.symbol.AddTarget(n.site, n.name, calls)
}
