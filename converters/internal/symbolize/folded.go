package symbolize

import (
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// countFolded gives each function that the linker folded the counts of the code that it shares.
// Nothing says which of them ran, and one without a profile would be compiled as cold.
func (c *conversion) countFolded(samples *symbolmap.Samples) error {
	if len(c.folded) == 0 {
		return nil
	}
	if c.probes == nil {
		c.countFoldedLines(samples)
	} else if err := c.copyFoldedProbes(samples); err != nil {
		return err
	}
	var names []string
	for _, f := range c.folded {
		if samples.Find(f.Name) != nil {
			names = append(names, textio.Printable(f.Name))
		}
	}
	if len(names) > 0 {
		c.env.Notef("the linker folded %s into identical code, so each gets the counts of all that share it; link without --icf to tell them apart", textio.Some(names))
	}
	return nil
}

func (c *conversion) countFoldedLines(samples *symbolmap.Samples) {
	activities, entered := c.activities(), map[uint64]uint64{}
	for _, branch := range c.Branches {
		entered[branch.To] = symbolmap.Add(entered[branch.To], branch.Count)
	}
	counter := lineCounter{program: c.program, disjoint: counts.Sum(c.Ranges)}
	for _, f := range c.folded {
		if shared := activities[f.Into.Function.Index]; shared.touched {
			var own symbolmap.Symbol
			shared.entered = entered[f.Into.Start]
			counter.count(f.Function, &shared, &own)
			samples.Root(f.Name).Merge(&own)
		}
	}
}

// copyFoldedProbes serves lld, which discards the probes of a folded function. Those of the other fit it if the checksums are equal.
func (c *conversion) copyFoldedProbes(samples *symbolmap.Samples) error {
	descriptors, err := c.program.Descriptors()
	for _, f := range c.folded {
		kept, own := samples.Find(f.Into.Function.Name), descriptors[symbolmap.GUID(f.Name)]
		if kept != nil && own != nil && own.Checksum == kept.Checksum && samples.Find(f.Name) == nil {
			samples.Root(f.Name).Merge(kept.Clone())
		}
	}
	return err
}
