// Package infer estimates how often each block of machine code ran, from samples of the instruction pointer.
//
// The estimate is the most likely flow through the program that enters each block as often as it leaves it.
// docs/plain-samples.md gives the reasons. Only exactly rounded operations are used, and never fused,
// so the result is the same on every processor.
package infer

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// Program is the code to estimate: the functions that have samples, and those that they call.
type Program struct {
	Arch      objfile.Arch
	Functions []Function
	// Data returns the bytes from an address to the end of its section, or nil. Goroutines share it.
	Data func(address uint64) []byte
}

// Function is code with one entry.
type Function struct {
	Entry uint64
	// Parts are in order of address, and overlap no others.
	Parts []Part
}

// Part is a contiguous piece of a function.
type Part struct {
	Start uint64
	Code  []byte
}

// Scale is the count of code in which each instruction drew one sample. It leaves room below for a long path
// with a single sample, and room above within the 32 bits of a compiler's branch weights.
const Scale = 1000

const (
	// The first rounds only bring the flow near the samples; judging the samples by it must wait until then.
	roughRounds = 5
	// Functions hear of each other when their own flow has settled.
	loneRounds = 10
	rounds     = 25
)

// Estimate returns the blocks that ran, and the calls of functions. Entries that no known call explains come from
// [counts.External]. The stacks name the targets of indirect calls. It sorts the hits.
func Estimate(ctx context.Context, threads int, p Program, hits []counts.Hit, stacks iter.Seq[counts.Stack]) ([]counts.Range, []counts.Branch, error) {
	slices.SortFunc(hits, func(a, b counts.Hit) int { return cmp.Compare(a.Address, b.Address) })
	unit := commonFactor(hits)
	graphs, builders := make([]*graph, len(p.Functions)), make([]builder, max(threads, 1))
	err := parallel.For(ctx, threads, len(graphs), func(worker, i int) error {
		graphs[i] = builders[worker].build(&p, p.Functions[i], hits, unit)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	graphs = slices.DeleteFunc(graphs, func(g *graph) bool { return g == nil })
	readStacks(graphs, stacks)
	graphs = link(graphs)
	if err := solve(ctx, threads, graphs); err != nil {
		return nil, nil, err
	}
	r := result{scale: Scale * float64(unit)}
	r.collect(graphs)
	return r.ranges, r.calls, nil
}

// commonFactor finds the weight of an input. A sample that counts tenfold is no better evidence for that.
func commonFactor(hits []counts.Hit) uint64 {
	var factor uint64
	for _, hit := range hits {
		for n := hit.Count; n != 0; {
			factor, n = n, factor%n
		}
	}
	return max(factor, 1)
}

func solve(ctx context.Context, threads int, graphs []*graph) error {
	for round := range rounds {
		err := parallel.For(ctx, threads, len(graphs), func(_, i int) error {
			g := graphs[i]
			if round == 0 {
				g.start()
			}
			if g.network == nil {
				return nil
			}
			if round >= roughRounds {
				g.weigh()
			}
			g.step()
			return nil
		})
		if err != nil {
			return err
		}
		if round+1 >= loneRounds {
			exchange(graphs)
		}
	}
	return nil
}

// result turns flows into counts.
type result struct {
	scale  float64
	ranges []counts.Range
	calls  []counts.Branch
}

func (r *result) count(flow float64) uint64 {
	if n := math.Round(flow * r.scale); n < math.MaxUint64 {
		return uint64(n)
	}
	return math.MaxUint64
}

func (r *result) collect(graphs []*graph) {
	ran := spreadRan(graphs)
	for _, g := range ran {
		g.followCallers()
	}
	shareIndirectCalls(ran)
	for _, g := range ran {
		for i, b := range g.blocks {
			n := r.count(g.arcs[i].flow)
			if b.ran {
				n = max(n, 1)
			}
			if n > 0 {
				r.ranges = append(r.ranges, counts.Range{First: b.first, Last: b.last, Count: n})
			}
		}
		r.addCalls(g)
	}
}

func (r *result) addCalls(g *graph) {
	rest := max(r.count(g.entry().flow), 1)
	add := func(from uint64, flow float64) {
		if n := r.count(flow); n > 0 {
			r.calls, rest = append(r.calls, counts.Branch{From: from, To: g.address, Count: n}), rest-min(rest, n)
		}
	}
	for _, s := range g.callers {
		if s.caller.ran {
			add(s.address, s.arc().flow)
		}
	}
	for _, c := range g.indirectCallers {
		add(c.site.address, c.flow)
	}
	if rest > 0 {
		r.calls = append(r.calls, counts.Branch{From: counts.External, To: g.address, Count: rest})
	}
}
