package symbolize

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// countProbes gives each probe the count of its instruction. Copies of a probe add up, and so do totals.
func (c *conversion) countProbes(ctx context.Context, samples *symbolmap.Samples) error {
	frames := c.probes.Frames
	p := probeCounter{
		program: c.program, table: c.probes, activities: c.activities(), disjoint: counts.Sum(c.Ranges),
		symbols: list.Zeros[*symbolmap.Symbol](len(frames)), totals: list.Zeros[uint64](len(frames)),
	}
	p.assignCalls()
	trees := treesOf(frames)
	roots := make([]*symbolmap.Symbol, len(trees))
	err := parallel.For(ctx, c.env.Threads(), len(trees), func(_, i int) error {
		roots[i] = p.count(trees[i])
		return nil
	})
	for i, root := range roots {
		if root != nil {
			samples.Root(frames[trees[i][0]].Name).Merge(root)
		}
	}
	return err
}

// treesOf groups frames by the function at the top of their inline tree. Each part of a split function has its own top.
func treesOf(frames []probe.Frame) (trees [][]int32) {
	byTop, treeOf := map[*probe.Descriptor]int{}, make([]int, len(frames))
	for i, frame := range frames {
		if frame.Caller() >= 0 {
			treeOf[i] = treeOf[frame.Caller()]
		} else if tree, found := byTop[frame.Descriptor]; found {
			treeOf[i] = tree
		} else {
			treeOf[i], byTop[frame.Descriptor], trees = len(trees), len(trees), append(trees, nil)
		}
		trees[treeOf[i]] = append(trees[treeOf[i]], int32(i))
	}
	return trees
}

// probeCounter is shared by goroutines that work on different frames.
type probeCounter struct {
	program    *program.Program
	table      *probe.Table
	activities []activity
	disjoint   counts.DisjointRanges
	calls      map[*probe.Probe][]call
	// symbols and totals are by frame. A symbol is made when its frame first gets a count.
	symbols []*symbolmap.Symbol
	totals  []uint64
}

// assignCalls gives the calls of an instruction to its first probe; calls that the compiler merged leave several.
func (p *probeCounter) assignCalls() {
	unassigned := map[uint64][]call{}
	for _, a := range p.activities {
		for _, call := range a.calls {
			unassigned[call.from] = append(unassigned[call.from], call)
		}
	}
	p.calls = map[*probe.Probe][]call{}
	for i := range p.table.Probes {
		if probe := &p.table.Probes[i]; probe.Call && unassigned[probe.Address] != nil {
			p.calls[probe] = unassigned[probe.Address]
			delete(unassigned, probe.Address)
		}
	}
}

// count returns the profile of a tree, or nil if it has none.
func (p *probeCounter) count(tree []int32) *symbolmap.Symbol {
	root := &symbolmap.Symbol{}
	var part *program.FunctionRange
	var disjoint counts.DisjointRanges
	for _, index := range tree {
		frame := &p.table.Frames[index]
		for i := frame.First; i < frame.End; i++ {
			probe := &p.table.Probes[i]
			if part == nil || probe.Address < part.Start || probe.Address >= part.End {
				if part = p.program.RangeAt(probe.Address); part == nil {
					continue
				}
				disjoint = p.disjoint.Between(part.Start, part.End)
			}
			p.countProbe(probe, disjoint.From(probe.Address)[0].Count, p.activities[part.Function.Index].ran, root)
		}
	}
	found := false
	for _, index := range slices.Backward(tree) {
		if s := p.symbols[index]; s != nil {
			s.Total, found = symbolmap.Add(s.Total, p.totals[index]), true
			if caller := p.table.Frames[index].Caller(); caller >= 0 {
				p.totals[caller] = symbolmap.Add(p.totals[caller], p.totals[index])
			}
		}
	}
	if !found {
		return nil
	}
	counts.RaiseToCalls(root)
	return root
}

func (p *probeCounter) countProbe(probe *probe.Probe, n uint64, ran bool, root *symbolmap.Symbol) {
	if (n > 0 || ran) && p.program.Text.Kind(probe.Address) != insn.Invalid {
		s := p.symbol(probe.Frame, root)
		s.AddCount(probe.At, n)
		p.totals[probe.Frame] = symbolmap.Add(p.totals[probe.Frame], n)
		if probe.IsEntry() && s == root { // no format holds the head count of an inlined function
			s.Head = symbolmap.Add(s.Head, n)
		}
	}
	if probe.Call {
		for _, call := range p.calls[probe] {
			p.symbol(probe.Frame, root).AddTarget(probe.At, call.callee, call.count)
		}
	}
}

func (p *probeCounter) symbol(index int32, root *symbolmap.Symbol) *symbolmap.Symbol {
	if p.symbols[index] == nil {
		frame, s := &p.table.Frames[index], root
		if frame.Caller() >= 0 {
			s = p.symbol(frame.Caller(), root).Inline(symbolmap.Position{Offset: frame.Site}, frame.Name)
		}
		s.Checksum, p.symbols[index] = frame.Checksum, s
		s.Grow(int(frame.End-frame.First), 0, 0)
	}
	return p.symbols[index]
}
