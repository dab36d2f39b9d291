package symbolize

import (
	"context"

	"github.com/profconv/profconv/converters/internal/counts"
	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/probe"
	"github.com/profconv/profconv/internal/program"
	"github.com/profconv/profconv/symbolmap"
)

// countProbes gives each probe the count of its instruction. Copies of a probe add up, and so do totals.
func (c *conversion) countProbes(ctx context.Context, samples *symbolmap.Samples) error {
	frames := c.probes.Frames
	p := probeCounter{
		program: c.program, table: c.probes, activities: c.activities(), levels: counts.Sum(c.ranges),
		calls:   map[uint64][]call{},
		symbols: make([]*symbolmap.Symbol, len(frames)), totals: make([]uint64, len(frames)),
	}
	for _, a := range p.activities {
		for _, call := range a.calls {
			p.calls[call.from] = append(p.calls[call.from], call)
		}
	}
	// The parts of a split function have a tree each, and must go to one goroutine.
	var names []string
	trees := map[string][]int32{}
	for i, frame := range frames {
		if frame.Caller < 0 {
			if trees[frame.Name] == nil {
				names = append(names, frame.Name)
			}
			trees[frame.Name] = append(trees[frame.Name], int32(i))
		}
	}
	roots := make([]*symbolmap.Symbol, len(names))
	err := parallel.For(ctx, c.env.Threads(), len(names), func(_, i int) error {
		roots[i] = p.count(trees[names[i]])
		return nil
	})
	for i, root := range roots {
		if root != nil {
			samples.Root(names[i]).Merge(root)
		}
	}
	return err
}

// probeCounter is shared by goroutines that work on different frames.
type probeCounter struct {
	program    *program.Program
	table      *probe.Table
	activities []activity
	levels     counts.Levels
	calls      map[uint64][]call
	// symbols and totals are by frame. A symbol is made when its frame first gets a count.
	symbols []*symbolmap.Symbol
	totals  []uint64
}

// count returns the profile of the trees that start at the given frames, or nil if they have none.
func (p *probeCounter) count(tops []int32) *symbolmap.Symbol {
	frames := p.table.Frames
	root := &symbolmap.Symbol{}
	var part *program.Part
	var levels counts.Levels
	called, found := map[uint64]bool{}, false
	for _, top := range tops {
		end := top + 1
		for int(end) < len(frames) && frames[end].Caller >= 0 {
			end++
		}
		probes := p.table.Probes[frames[top].First:frames[end-1].End]
		for i := range probes {
			probe := &probes[i]
			if part == nil || probe.Address < part.Start || probe.Address >= part.End {
				if part = p.program.PartAt(probe.Address); part == nil {
					continue
				}
				levels = p.levels.Between(part.Start, part.End)
			}
			n := levels.From(probe.Address)[0].Count
			if (n > 0 || p.activities[part.Function.Index].ran) && p.program.Text.Kind(probe.Address) != insn.Invalid {
				s := p.symbol(probe.Frame, root)
				s.AddCount(probe.At, n)
				p.totals[probe.Frame] = symbolmap.Add(p.totals[probe.Frame], n)
				if probe.IsEntry() {
					s.Head = symbolmap.Add(s.Head, n)
				}
			}
			// Calls that were merged leave several probes at one instruction; the first gets the targets.
			if probe.Call && p.calls[probe.Address] != nil && !called[probe.Address] {
				called[probe.Address] = true
				for _, call := range p.calls[probe.Address] {
					p.symbol(probe.Frame, root).AddTarget(probe.At, call.callee, call.count)
				}
			}
		}
		found = found || p.symbols[top] != nil
		p.addTotals(top, end)
	}
	if !found {
		return nil
	}
	counts.RaiseToCalls(root)
	return root
}

func (p *probeCounter) addTotals(top, end int32) {
	for i := end - 1; i >= top; i-- {
		if s := p.symbols[i]; s != nil {
			s.Total = symbolmap.Add(s.Total, p.totals[i])
			if caller := p.table.Frames[i].Caller; caller >= 0 {
				p.totals[caller] = symbolmap.Add(p.totals[caller], p.totals[i])
				s.Head = 0 // no format holds the head count of an inlined function
			}
		}
	}
}

func (p *probeCounter) symbol(index int32, root *symbolmap.Symbol) *symbolmap.Symbol {
	if p.symbols[index] == nil {
		frame, s := &p.table.Frames[index], root
		if frame.Caller >= 0 {
			s = p.symbol(frame.Caller, root).Inline(symbolmap.Position{Offset: frame.Site}, frame.Name)
		}
		s.Checksum, p.symbols[index] = frame.Checksum, s
	}
	return p.symbols[index]
}
