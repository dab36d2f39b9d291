package contexts

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// thresholds are the smallest counts among the hottest that make up 10% and, by default, 99% and 99.9999% of a profile.
type thresholds struct{ hottest, hot, cold uint64 }

// finish completes the counts and finds the thresholds. It adds up the contexts of each function for that,
// so that splitting a function does not make it look colder.
func (g *generator) finish(ctx context.Context, threads int) (thresholds, error) {
	t, options := g.tree, g.options
	var functions []*function
	t.all = t.nodes()
	for _, n := range t.all {
		if n.symbol != nil {
			if n.contexts = append(n.contexts, n); len(n.contexts) == 1 {
				functions = append(functions, n.function)
			}
		}
	}
	sums := make([]symbolmap.Symbol, len(functions))
	err := parallel.For(ctx, threads, len(functions), func(_, i int) error {
		for _, n := range functions[i].contexts {
			n.fileBlocks(g)
			counts.RaiseToCalls(n.symbol)
			for at, count := range n.symbol.Counts() {
				if count > 0 {
					sums[i].AddCount(at, count)
				}
			}
		}
		return nil
	})
	var builder summary.Builder
	for i := range sums {
		for _, count := range sums[i].Counts() {
			builder.Add(count)
		}
	}
	entries := builder.Entries(summary.Cutoffs)
	at := func(cutoff uint64) uint64 { return entries[summary.RowOf(cutoff)].MinCount }
	threshold := func(heat string) uint64 {
		if options.Has(heat + "-count") {
			return options.Integer(heat + "-count")
		}
		return at(options.Integer(heat + "-cutoff"))
	}
	return thresholds{at(summary.Scale / 10), threshold("hot"), threshold("cold")}, err
}

// mergeCold moves each context whose total is below a threshold to the context of its innermost frames.
func (t *tree) mergeCold(threshold uint64, depth int) {
	type cold struct {
		*node
		taken *symbolmap.Symbol
	}
	var all []cold
	for _, n := range t.nodes() {
		if n.symbol != nil && n.symbol.Total < threshold {
			all, n.symbol = append(all, cold{n, n.symbol}), nil
		}
	}
	for _, c := range all {
		var callers []frame
		for n := c.node; len(callers) < depth-1 && !n.isBase(); n = n.parent {
			callers = append(callers, frame{n.parent.function, n.site})
		}
		slices.Reverse(callers)
		t.context(callers, c.function).absorb(c.taken)
	}
}
