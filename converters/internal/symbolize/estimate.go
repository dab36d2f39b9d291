package symbolize

import (
	"context"

	"github.com/profconv/profconv/converters/internal/counts"
)

// estimate makes ranges and branches out of plain samples.
func (c *conversion) estimate(_ context.Context) error {
	for _, hit := range c.hits {
		c.ranges = append(c.ranges, counts.Range{First: hit.Address, Last: hit.Address, Count: hit.Count})
	}
	return nil
}
