package symbolize

import (
	"context"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/infer"
	"github.com/profconv/profconv/internal/textio"
)

// estimate makes ranges and branches out of plain samples.
func (c *conversion) estimate(ctx context.Context) error {
	if !c.env.Options.Flag("infer") {
		for _, hit := range c.Hits {
			c.Ranges = append(c.Ranges, counts.Range{First: hit.Address, Last: hit.Address, Count: hit.Count})
		}
		return nil
	}
	estimate, err := infer.Estimate(ctx, c.env.Threads(), infer.Loaded(c.program), c.Hits, c.Stacks(c.recording))
	if err != nil {
		return err
	}
	if len(estimate.Refuted) > 0 {
		c.env.Warnf("implausible-counts", uint64(len(estimate.Refuted)), "in %s, the calls and branches imply far more work in %s than the samples show, so the counts there follow the samples alone; record a longer run",
			c.program.Code.Path, textio.Some(estimate.Refuted))
	}
	c.Ranges, c.Branches = estimate.Blocks, estimate.Calls
	return nil
}
