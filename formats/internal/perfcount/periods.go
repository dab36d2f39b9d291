package perfcount

import (
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// weigh returns the count that stands for n samples of a period, which is zero if it is not known.
func (c *Counter) weigh(period, n uint64) uint64 {
	c.periods = symbolmap.Add(c.periods, symbolmap.Multiply(period, n))
	if period = max(period, 1); period == c.unit {
		return n
	}
	c.setUnit(counts.CommonPeriod(c.unit, period))
	return symbolmap.Multiply(period/c.unit, n)
}

// setUnit expresses the counts in a divisor of their unit. The unit can shrink only 63 times.
func (c *Counter) setUnit(divisor uint64) {
	factor := c.unit / divisor
	if c.unit = divisor; factor <= 1 {
		return
	}
	c.flushMemo()
	c.hits.multiply(factor)
	c.records.multiply(factor)
	c.mispredicted.multiply(factor)
	c.notTaken.multiply(factor)
	for i := range c.stacks {
		c.stacks[i].count = symbolmap.Multiply(c.stacks[i].count, factor)
	}
}

// commonUnit brings the counters of events to one unit, which is the period if they all have one, and returns it.
func commonUnit(events []*Event) (unit uint64) {
	for _, e := range events {
		for _, c := range e.Counters {
			unit = counts.CommonPeriod(unit, c.unit)
		}
	}
	for _, e := range events {
		for _, c := range e.Counters {
			c.setUnit(max(unit, 1))
		}
	}
	return unit
}
