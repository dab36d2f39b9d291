package symbolmap

// Counters is the profile of an instrumented program.
type Counters struct{}

func (c *Counters) empty() bool               { return true }
func (c *Counters) mixes(*Counters) error     { return nil }
func (c *Counters) merge(*Counters)           {}
func (c *Counters) scale(func(uint64) uint64) {}
func (c *Counters) settle(*Losses)            {}
func (c *Counters) validate() error           { return nil }

// Len returns the number of functions.
func (c *Counters) Len() int { return 0 }

// Total returns the sum of all counters.
func (c *Counters) Total() uint64 { return 0 }
