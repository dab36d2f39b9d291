package contexts

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// probeCounter counts what happened under one call stack after another.
type probeCounter struct {
	*generator
	tailCalls *tailCalls // nil if frames are not restored
	// functions and nodes are by frame of the probe table.
	functions []*function
	nodes     []*node
	atCall    map[uint64]*probe.Probe
	// counted lists the nodes that have blocks.
	counted []*node

	calls []uint64
	// callers is the stack's frames as seen from the function of part, and folded is the same with recursion folded.
	part            *program.FunctionRange
	callers, folded []frame
	// caller is the node of the last of folded, once it is needed. known lists the frames that have a node.
	caller  *node
	known   []int32
	scratch []frame
}

// countProbes counts blocks from ranges and calls from branches. Entering an inlined function counts as a call too.
func (g *generator) countProbes(ctx context.Context, env *plugins.Env, u *unwinder) error {
	g.probes.Sort()
	frames := len(g.probes.Frames)
	c := probeCounter{
		generator: g, atCall: map[uint64]*probe.Probe{},
		functions: make([]*function, frames), nodes: make([]*node, frames),
	}
	if env.Options.Flag("tail-calls") {
		c.tailCalls = newTailCalls(g.program, u.stacks)
		c.tailCalls.depth = min(g.limit("tail-call-depth"), symbolmap.MaxDepth)
	}
	for calls, s := range u.busy() {
		c.calls, c.part = shorten(calls, g.recursion, min(g.contextDepth, g.stackDepth)), nil
		levels := counts.Sum(s.ranges)
		for i, level := range levels {
			if level.Count > 0 {
				c.countBlocks(g.probes.IndexesIn(level.Start, levels[i+1].Start-1), level.Count)
			}
		}
		for _, branch := range s.branches {
			c.countCall(branch)
		}
	}
	return c.fileBlocks(ctx, env.Threads())
}

func (c *probeCounter) countBlocks(probes []int32, n uint64) {
	for _, i := range probes {
		p := &c.probes.Probes[i]
		if p.Call || c.program.Text.Kind(p.Address) == insn.Invalid {
			continue
		}
		context := c.contextOf(p)
		count := c.countOf(context, p, i)
		*count = symbolmap.Add(*count, n)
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

// blockCounts is the counts of one frame of the probe table in one context, by probe.
type blockCounts struct {
	frame  int32
	counts []uint64
}

// countOf returns where the count of a probe is in a context.
func (c *probeCounter) countOf(context *node, p *probe.Probe, index int32) *uint64 {
	frame := &c.probes.Frames[p.Frame]
	i := slices.IndexFunc(context.blocks, func(b blockCounts) bool { return b.frame == p.Frame })
	if i < 0 {
		if i = len(context.blocks); i == 0 {
			c.counted = append(c.counted, context)
		}
		context.blocks = append(context.blocks, blockCounts{p.Frame, make([]uint64, frame.End-frame.First)})
	}
	return &context.blocks[i].counts[index-frame.First]
}

// fileBlocks moves the counts of blocks into the profiles. The zeros among them tell the probes that did not run
// from those that the compiler removed, whose counts it must infer.
func (c *probeCounter) fileBlocks(ctx context.Context, threads int) error {
	return parallel.For(ctx, threads, len(c.counted), func(_, i int) error {
		n := c.counted[i]
		for _, b := range n.blocks {
			probes := c.probes.Probes[c.probes.Frames[b.frame].First:]
			if positions, _, _ := n.symbol.Len(); positions < len(b.counts) {
				n.symbol.Grow(len(b.counts)-positions, 0, 0)
			}
			for j, count := range b.counts {
				add(n.symbol, probes[j].At, count)
			}
		}
		n.blocks = nil
		return nil
	})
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
	if c.part == nil || p.Address < c.part.Start || p.Address >= c.part.End {
		c.part = c.program.RangeAt(p.Address)
		c.expandCalls()
		for _, index := range c.known {
			c.nodes[index] = nil
		}
		c.known = c.known[:0]
	}
	context := c.nodes[p.Frame]
	if context == nil {
		context = c.newContext(p.Frame)
		c.nodes[p.Frame], c.known = context, append(c.known, p.Frame)
		frame := &c.probes.Frames[p.Frame]
		if context.profile().Checksum = frame.Checksum; frame.Parent >= 0 {
			context.symbol.Attributes |= symbolmap.WasInlined
		}
	}
	return context
}

func (c *probeCounter) newContext(index int32) *node {
	c.scratch = append(c.scratch[:0], frame{}) // shows whether the callers are cut off
	c.scratch = c.appendInliners(c.scratch, index)
	if len(c.scratch) == 0 || c.scratch[0].function != nil || len(c.callers) == 0 || c.mayFold(c.scratch[1:]) {
		c.scratch = c.appendInliners(append(c.scratch[:0], c.callers...), index)
		return c.tree.context(shorten(c.scratch, c.recursion, c.contextDepth), c.functionOf(index))
	}
	// Most contexts of one stack start alike, and that start is folded and looked up once.
	if c.caller == nil {
		c.folded = shorten(append(c.folded[:0], c.callers...), c.recursion, c.contextDepth)
		c.caller = c.tree.context(c.folded[:len(c.folded)-1], c.folded[len(c.folded)-1].function)
	}
	return c.caller.descend(c.folded[len(c.folded)-1].at, c.scratch[1:], c.functionOf(index))
}

// mayFold reports whether the frames of inliners may be part of a repeat, or make the context too deep.
func (c *probeCounter) mayFold(inliners []frame) bool {
	for i, f := range inliners {
		if slices.Contains(c.callers, f) || slices.Contains(inliners[:i], f) {
			return true
		}
	}
	return len(c.callers)+len(inliners) > c.contextDepth
}

// expandCalls turns the calls of the stack into frames. A call with no probe cuts off all outside it.
func (c *probeCounter) expandCalls() {
	calls := c.calls
	if c.tailCalls != nil && c.part != nil {
		calls = c.tailCalls.restore(calls, c.part.Function)
	}
	c.callers, c.caller = c.callers[:0], nil
	for _, call := range calls {
		if p := c.callAt(call); p != nil {
			c.callers = append(c.appendInliners(c.callers, p.Frame), frame{c.functionOf(p.Frame), symbolmap.Position{Offset: p.At.Offset}})
		} else {
			c.callers = c.callers[:0]
		}
	}
}
