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
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
)

const (
	// The first rounds only bring the flow near the samples; judging the samples by it must wait until then.
	roughRounds = 3
	// Functions hear of each other when their own flow has settled.
	loneRounds = 7
	// The costs of instructions are learnt in every other round, and then the flow has time to follow.
	learningRounds = 13
	rounds         = 16
)

// Estimate finds how often blocks, edges and calls ran. The stacks name the targets of indirect calls. It sorts the hits.
func Estimate(ctx context.Context, threads int, p Program, hits []counts.Hit, stacks iter.Seq[counts.Stack]) (*Result, error) {
	slices.SortFunc(hits, func(a, b counts.Hit) int { return cmp.Compare(a.Address, b.Address) })
	unit := commonFactor(hits)
	graphs, builders := make([]*graph, len(p.Functions)), make([]builder, max(threads, 1))
	err := parallel.For(ctx, threads, len(graphs), func(worker, i int) error {
		graphs[i] = builders[worker].build(&p, p.Functions[i], hits, unit)
		return nil
	})
	if err != nil {
		return nil, err
	}
	graphs = slices.DeleteFunc(graphs, func(g *graph) bool { return g == nil })
	readStacks(graphs, stacks)
	graphs = link(graphs)
	if err := solve(ctx, threads, graphs); err != nil {
		return nil, err
	}
	r := &Result{scale: countScale * float64(unit), ran: spreadRan(graphs)}
	r.Refuted = checkAll(r.ran)
	shareIndirectCalls(r.ran)
	r.collect()
	return r, nil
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
	exits, c := findExits(graphs), newCosts(graphs)
	for round := range rounds {
		learns := !c.even && round > roughRounds && round < learningRounds && round%2 == 0
		talks := round+1 >= loneRounds
		if learns {
			c.learn(graphs)
		}
		err := parallel.For(ctx, threads, len(graphs), func(_, i int) error {
			g := graphs[i]
			if round == 0 {
				g.start(exits, c)
			}
			if g.network == nil {
				return nil
			}
			if learns {
				g.price(c)
			}
			if round >= roughRounds {
				g.weigh(c)
			}
			g.step(talks)
			return nil
		})
		if err != nil {
			return err
		}
		if talks {
			exchange(graphs)
		}
	}
	return nil
}
