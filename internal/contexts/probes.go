package contexts

import (
	"context"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// probeCounter counts what happened under one call stack after another, for one goroutine.
type probeCounter struct {
	*generator
	tailCalls *tailCalls // nil if frames are not restored
	// functions and nodes are by frame of the probe table.
	functions []*function
	nodes     []*node
	// counts are by probe, and move to the nodes when the function of the stack changes.
	counts []uint64
	atCall map[uint64]*probe.Probe

	calls, restored []uint64
	// callers is the stack's frames as seen from the function of part, and folded is the same with recursion folded.
	part            *program.FunctionRange
	callers, folded []frame
	// caller is the node of the last of folded, once it is needed. known lists the frames that have a node.
	caller  *node
	known   []int32
	scratch []frame
	// path leads to the context that was last looked up from the root.
	path []*node
}

// countProbes counts blocks from ranges and calls from branches. Entering an inlined function counts as a call too.
// It does some other work beside that.
func (g *generator) countProbes(ctx context.Context, env *plugins.Env, u *unwinder, beside func()) error {
	g.orders, g.ordering = make([]int32, len(g.probes.Probes)), make([]sync.Once, len(g.probes.Frames))
	var tails *tailCalls
	parallel.Do(func() { g.probes.Sort(); g.functions() }, func() {
		if env.Options.Flag("tail-calls") {
			tails = g.findTailCalls(u)
		}
	})
	const stacksInRun = 64
	counters := make([]*probeCounter, min(env.Threads(), 8)) // more would only wait for the locks of the tree's top
	return parallel.For(ctx, len(counters), 1+(len(u.stacks)+stacksInRun-1)/stacksInRun, func(worker, task int) error {
		if task == 0 {
			beside()
			return nil
		}
		if counters[worker] == nil {
			counters[worker] = &probeCounter{
				generator: g, tailCalls: tails, atCall: map[uint64]*probe.Probe{}, functions: g.functions(),
				nodes: list.Zeros[*node](len(g.probes.Frames)), counts: list.Zeros[uint64](len(g.probes.Probes)),
			}
		}
		for calls, s := range u.busy((task-1)*stacksInRun, min(task*stacksInRun, len(u.stacks))) {
			counters[worker].count(calls, s)
		}
		return nil
	})
}

func (g *generator) shortenCalls(calls []uint64) []uint64 {
	return shorten(calls, g.recursion, min(g.contextDepth, g.stackDepth))
}

func (c *probeCounter) count(calls []uint64, s *stack) {
	c.calls, c.part = c.shortenCalls(calls), nil
	levels := counts.Sum(s.ranges)
	for i, level := range levels {
		if level.Count == 0 {
			continue
		}
		for _, index := range c.probes.IndexesIn(level.Start, levels[i+1].Start-1) {
			if p := &c.probes.Probes[index]; !p.Call && c.program.Text.Kind(p.Address) != insn.Invalid {
				c.contextOf(p)
				c.counts[index] = symbolmap.Add(c.counts[index], level.Count)
			}
		}
	}
	for _, branch := range s.branches {
		c.countCall(branch)
	}
	c.fileFrames()
}

// fileFrames moves the counts of the known frames to their nodes, and forgets those.
func (c *probeCounter) fileFrames() {
	for _, index := range c.known {
		frame, context := &c.probes.Frames[index], c.nodes[index]
		counts, ran, entries := c.counts[frame.First:frame.End], false, uint64(0)
		for i, n := range counts {
			if n > 0 {
				if ran = true; c.probes.Probes[int(frame.First)+i].IsEntry() {
					entries = symbolmap.Add(entries, n)
				}
			}
		}
		context.change(func(s *symbolmap.Symbol) {
			if s.Checksum, s.Head = max(s.Checksum, frame.Checksum), symbolmap.Add(s.Head, entries); frame.Parent >= 0 {
				s.Attributes |= symbolmap.WasInlined
			}
			// The counts of a large function come from many stacks, and add up faster by probe.
			const few = 16
			if ran && len(counts) > few {
				context.addBlocks(index, counts)
			} else if ran {
				c.addToSymbol(s, index, counts)
			}
		})
		if inliner := frame.Caller(); entries > 0 && inliner >= 0 && !context.isBase() {
			context.parent.change(func(s *symbolmap.Symbol) {
				if context.parent.function == c.functions[inliner] {
					s.Checksum = max(s.Checksum, c.probes.Frames[inliner].Checksum)
				}
				add(s, context.site, entries)
				s.AddTarget(context.site, context.name, entries)
			})
		}
		clear(counts)
		c.nodes[index] = nil
	}
	c.known = c.known[:0]
}

// change gives the node's counts to one goroutine at a time.
func (n *node) change(change func(*symbolmap.Symbol)) {
	n.lock.Lock()
	defer n.lock.Unlock()
	change(n.profile())
}

func add(s *symbolmap.Symbol, at symbolmap.Position, n uint64) {
	s.AddCount(at, n)
	s.Total = symbolmap.Add(s.Total, n)
}

func (c *probeCounter) countCall(branch counts.Branch) {
	if p := c.callAt(branch.From); p != nil {
		callee := c.program.Callee(branch.To)
		c.contextOf(p).change(func(s *symbolmap.Symbol) {
			if add(s, symbolmap.Position{Offset: p.At.Offset}, branch.Count); callee != nil {
				s.AddTarget(p.At, callee.Name, branch.Count)
			}
		})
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

// appendInliners appends the frames that a frame of the probe table is inlined in, outermost first.
// Where the chain of inliners breaks off, all that lies outside the break is dropped.
func (c *probeCounter) appendInliners(frames []frame, index int32) []frame {
	first, f := len(frames), &c.probes.Frames[index]
	for ; f.Caller() >= 0; f = &c.probes.Frames[f.Caller()] {
		frames = append(frames, frame{c.functions[f.Caller()], symbolmap.Position{Offset: f.Site}})
	}
	slices.Reverse(frames[first:])
	if f.Parent >= 0 {
		return slices.Delete(frames, 0, first)
	}
	return frames
}

// contextOf returns the node of a probe under the current stack.
func (c *probeCounter) contextOf(p *probe.Probe) *node {
	if c.part == nil || p.Address < c.part.Start || p.Address >= c.part.End {
		c.fileFrames()
		c.part = c.program.RangeAt(p.Address)
		c.expandCalls()
	}
	if c.nodes[p.Frame] == nil {
		c.nodes[p.Frame], c.known = c.newContext(p.Frame), append(c.known, p.Frame)
	}
	return c.nodes[p.Frame]
}

// lookUp is [tree.context] along the last path, which neighbouring stacks mostly share.
func (c *probeCounter) lookUp(callers []frame, f *function) *node {
	n, site := c.tree.root, symbolmap.Position{}
	for i := range len(callers) + 1 {
		next := frame{function: f}
		if i < len(callers) {
			next = callers[i]
		}
		if i == len(c.path) || c.path[i].function != next.function || c.path[i].site != site {
			c.path = append(c.path[:i], n.sharedChild(site, next.function))
		}
		n, site = c.path[i], next.at
	}
	return n
}

func (c *probeCounter) newContext(index int32) *node {
	c.scratch = append(c.scratch[:0], frame{}) // shows whether the callers are cut off
	c.scratch = c.appendInliners(c.scratch, index)
	if len(c.scratch) == 0 || c.scratch[0].function != nil || len(c.callers) == 0 || c.mayFold(c.scratch[1:]) {
		c.scratch = c.appendInliners(append(c.scratch[:0], c.callers...), index)
		return c.lookUp(shorten(c.scratch, c.recursion, c.contextDepth), c.functions[index])
	}
	// Most contexts of one stack start alike, and that start is folded and looked up once.
	if c.caller == nil {
		c.folded = shorten(append(c.folded[:0], c.callers...), c.recursion, c.contextDepth)
		c.caller = c.lookUp(c.folded[:len(c.folded)-1], c.folded[len(c.folded)-1].function)
	}
	return c.caller.descend(c.folded[len(c.folded)-1].at, c.scratch[1:], c.functions[index])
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
		c.restored = c.tailCalls.restore(c.restored[:0], calls, c.part.Function)
		calls = c.restored
	}
	c.callers, c.caller = c.callers[:0], nil
	for _, call := range calls {
		if p := c.callAt(call); p != nil {
			c.callers = append(c.appendInliners(c.callers, p.Frame), frame{c.functions[p.Frame], symbolmap.Position{Offset: p.At.Offset}})
		} else {
			c.callers = c.callers[:0]
		}
	}
}
