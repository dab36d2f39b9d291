package symbolize

import (
	"context"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/infer"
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
	c.Ranges, c.Branches = estimate.Blocks, estimate.Calls
	return nil
}
