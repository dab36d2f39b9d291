package perfcount

import "github.com/profconv/profconv/symbolmap"

// Taken is the flag of an operation that is a taken branch. The others are [NotTaken] and [Mispredicted].
const Taken uint64 = 1 << 63

// Operations counts samples of single operations, as Arm SPE takes them, for one goroutine. It looks each
// up once, where a [Counter] would for the instruction, the branch and its prediction. The zero value is ready to use.
type Operations struct {
	resolver
	// The records have the flags in place of a start.
	counts table
	batch  [64]branchRecord
	filled int
}

// Enter sets the space of the operations that follow.
func (o *Operations) Enter(space Space) { o.enter(space) }

// Add counts an operation. Target is that of a taken branch.
func (o *Operations) Add(ip, target, flags uint64) {
	s := branchRecord{start: address(flags), from: o.resolve(ip), to: noAddress}
	if flags&Taken != 0 {
		s.to = o.resolve(target)
	}
	o.batch[o.filled] = s
	if o.filled++; o.filled == len(o.batch) {
		o.counts.add(o.batch[:], 1)
		o.filled = 0
	}
}

// Counter uses up the counts. Dropped is the number of further samples, whose periods passed too.
func (o *Operations) Counter(period, dropped uint64) *Counter {
	o.counts.add(o.batch[:o.filled], 1)
	c := &Counter{resolver: o.resolver, samples: make([]uint64, 1+len(o.regions))}
	c.weigh(period, dropped)
	for s, n := range o.counts.all {
		flags, weight := uint64(s.start), c.weigh(period, n)
		c.hits.add(hitAt(s.from), weight)
		c.samples[s.from.region()] = symbolmap.Add(c.samples[s.from.region()], n)
		switch s.start = noAddress; {
		case flags&Taken != 0:
			c.records.add(s, weight)
		case flags&NotTaken != 0:
			c.notTaken.add([]branchRecord{s}, weight)
		default:
			continue
		}
		if c.loneStacks = symbolmap.Add(c.loneStacks, n); flags&Mispredicted != 0 {
			c.mispredicted.add([]branchRecord{{from: s.from, to: s.to}}, weight)
		}
	}
	*o = Operations{}
	return c
}
