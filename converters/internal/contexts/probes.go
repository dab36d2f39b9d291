package contexts

import (
	"slices"

	"github.com/profconv/profconv/converters/internal/counts"
	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/probe"
	"github.com/profconv/profconv/internal/program"
	"github.com/profconv/profconv/symbolmap"
)

// probeCounter counts what happened under one call stack after another.
type probeCounter struct {
	*generator
	tailCalls *tailCalls // nil if frames are not restored
	// functions is by frame of the probe table.
	functions []*function
	atCall    map[uint64]*probe.Probe
	zeroed    map[zeroing]bool

	calls []uint64
	// callers is the stack's frames as seen from the function in; nodes holds the contexts made from them, by frame.
	in      *program.Function
	callers []frame
	nodes   map[int32]*node
	scratch []frame
}

type zeroing struct {
	node  *node
	frame int32
}

// countProbes counts blocks from ranges and calls from branches. Entering an inlined function counts as a call too.
func (g *generator) countProbes(u *unwinder, restoreTailCalls bool) {
	g.probes.Sort()
	c := probeCounter{
		generator: g, functions: make([]*function, len(g.probes.Frames)),
		atCall: map[uint64]*probe.Probe{}, zeroed: map[zeroing]bool{}, nodes: map[int32]*node{},
	}
	if restoreTailCalls {
		c.tailCalls = newTailCalls(g.program, u.stacks)
	}
	for calls, s := range u.busy() {
		c.calls, c.in = shorten(calls, g.recursion, min(g.contextDepth, g.stackDepth)), nil
		levels := counts.Sum(s.ranges)
		for i, level := range levels {
			if level.Count > 0 {
				c.countBlocks(g.probes.In(level.Start, levels[i+1].Start-1), level.Count)
			}
		}
		for _, branch := range s.branches {
			c.countCall(branch)
		}
	}
}

func (c *probeCounter) countBlocks(probes []probe.Probe, n uint64) {
	for i := range probes {
		p := &probes[i]
		if p.Call || c.program.Text.Kind(p.Address) == insn.Invalid {
			continue
		}
		context := c.contextOf(p)
		c.fillZeros(context, p.Frame)
		add(context.symbol, p.At, n)
		if !p.IsEntry() {
			continue
		}
		context.symbol.Head = symbolmap.Add(context.symbol.Head, n)
		if inliner := c.probes.Frames[p.Frame].Caller(); inliner >= 0 && !context.isBase() {
			caller := context.parent.profile()
			if context.parent.function == c.functionOf(inliner) {
				caller.Checksum = c.probes.Frames[inliner].Checksum
			}
			add(caller, context.site, n)
			caller.AddTarget(context.site, context.name, n)
		}
	}
}

func add(s *symbolmap.Symbol, at symbolmap.Position, n uint64) {
	s.AddCount(at, n)
	s.Total = symbolmap.Add(s.Total, n)
}

// fillZeros tells the probes that did not run from those that the compiler removed, whose counts it must infer.
func (c *probeCounter) fillZeros(context *node, index int32) {
	if key := (zeroing{context, index}); !c.zeroed[key] {
		c.zeroed[key] = true
		frame := &c.probes.Frames[index]
		probes := c.probes.Probes[frame.First:frame.End]
		if positions, _, _ := context.symbol.Len(); positions < len(probes) {
			context.symbol.Grow(len(probes)-positions, 0, 0)
		}
		for i := range probes {
			context.symbol.AddCount(probes[i].At, 0)
		}
	}
}

func (c *probeCounter) countCall(branch counts.Branch) {
	if p := c.callAt(branch.From); p != nil {
		s := c.contextOf(p).symbol
		add(s, symbolmap.Position{Offset: p.At.Offset}, branch.Count)
		if callee := c.program.Callee(branch.To); callee != nil {
			s.AddTarget(p.At, callee.Name, branch.Count)
		}
	}
}

func (c *probeCounter) callAt(address uint64) *probe.Probe {
	p, found := c.atCall[address]
	if !found {
		p = c.probes.CallAt(address)
		c.atCall[address] = p
	}
	return p
}

func (c *probeCounter) functionOf(index int32) *function {
	if c.functions[index] == nil {
		c.functions[index] = c.tree.function(c.probes.Frames[index].Name)
	}
	return c.functions[index]
}

// appendInliners appends the frames that a frame of the probe table is inlined in, outermost first.
// Where the chain of inliners breaks off, all that lies outside the break is dropped.
func (c *probeCounter) appendInliners(frames []frame, index int32) []frame {
	first, f := len(frames), &c.probes.Frames[index]
	for ; f.Caller() >= 0; f = &c.probes.Frames[f.Caller()] {
		frames = append(frames, frame{c.functionOf(f.Caller()), symbolmap.Position{Offset: f.Site}})
	}
	slices.Reverse(frames[first:])
	if f.Parent >= 0 {
		return slices.Delete(frames, 0, first)
	}
	return frames
}

// contextOf returns the node of a probe under the current stack, with a profile.
func (c *probeCounter) contextOf(p *probe.Probe) *node {
	in := &program.Function{}
	if part := c.program.PartAt(p.Address); part != nil {
		in = part.Function
	}
	if in != c.in {
		c.in = in
		c.expandCalls()
		clear(c.nodes)
	}
	context := c.nodes[p.Frame]
	if context == nil {
		c.scratch = c.appendInliners(append(c.scratch[:0], c.callers...), p.Frame)
		context = c.tree.context(shorten(c.scratch, c.recursion, c.contextDepth), c.functionOf(p.Frame))
		c.nodes[p.Frame] = context
		frame := &c.probes.Frames[p.Frame]
		if context.profile().Checksum = frame.Checksum; frame.Parent >= 0 {
			context.symbol.Attributes |= symbolmap.WasInlined
		}
	}
	return context
}

// expandCalls turns the calls of the stack into frames. A call with no probe cuts off all outside it.
func (c *probeCounter) expandCalls() {
	calls := c.calls
	if c.tailCalls != nil {
		calls = c.tailCalls.restore(calls, c.in)
	}
	c.callers = c.callers[:0]
	for _, call := range calls {
		if p := c.callAt(call); p != nil {
			c.callers = append(c.appendInliners(c.callers, p.Frame), frame{c.functionOf(p.Frame), symbolmap.Position{Offset: p.At.Offset}})
		} else {
			c.callers = c.callers[:0]
		}
	}
}
