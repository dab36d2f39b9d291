package symbolize

import (
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// countFolded gives each function that the linker folded the counts of the code that it shares, by its own lines.
// Nothing says which of them ran, and one without a profile would be compiled as cold.
func (c *conversion) countFolded(samples *symbolmap.Samples) {
	if len(c.folded) == 0 {
		return
	}
	activities, entered := c.activities(), map[uint64]uint64{}
	for _, branch := range c.Branches {
		entered[branch.To] = symbolmap.Add(entered[branch.To], branch.Count)
	}
	counter := lineCounter{program: c.program, disjoint: counts.Sum(c.Ranges)}
	var names []string
	for _, f := range c.folded {
		shared := activities[f.Into.Function.Index]
		if !shared.touched {
			continue
		}
		names = append(names, textio.Printable(f.Name))
		if c.probes == nil { // probes are placed by symbol, and so are counted already
			var own symbolmap.Symbol
			shared.entered = entered[f.Into.Start]
			counter.count(f.Function, &shared, &own)
			samples.Root(f.Name).Merge(&own)
		}
	}
	if len(names) > 0 {
		c.env.Notef("the linker folded %s into identical code, so each gets the counts of all that share it; link without --icf to tell them apart", textio.Some(names))
	}
}
