package perfcount

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Sample is what a reader decoded. Its addresses are those of the running process.
type Sample struct {
	Space Space
	IP    uint64
	// Period is zero if it is not known, or is not to count.
	Period uint64
	// Frames is the call stack from IP outwards, or empty.
	Frames []uint64
	// Branches must hold every taken branch of its time, or be empty.
	Branches BranchStack
}

// Counter counts the samples of one event that one goroutine sees. The zero value is ready to use.
type Counter struct {
	resolver
	// The counts of tables and stacks are in unit, the greatest common divisor of the periods so far. So with one fixed period a sample counts 1.
	hits, records, mispredicted, notTaken table
	unit, periods                         uint64
	// samples has the number of samples in each region, whatever their periods.
	samples []uint64
	// loneStacks counts the samples with one entry, and deepStacks those with more.
	loneStacks, deepStacks uint64
	// stacks are packed by addStack, and lie in memory in the order in which they came.
	stacks     []packedStack
	stackIndex map[string]int

	zeroEntries, repeatedEntries, wrongPathEntries uint64

	// Scratch space for one sample.
	path []branchRecord
	key  []byte
}

// Add counts a sample n times. It keeps no reference to it.
func (c *Counter) Add(sample *Sample, n uint64) {
	if n == 0 {
		return
	}
	c.enter(sample.Space)
	ip, weight := c.resolve(sample.IP), c.weigh(sample.Period, n)
	c.hits.add([]branchRecord{{to: ip}}, weight)
	for len(c.samples) <= ip.region() {
		c.samples = append(c.samples, 0)
	}
	c.samples[ip.region()] = symbolmap.Add(c.samples[ip.region()], n)
	path := c.resolveBranches(sample.Branches, n, weight)
	if len(path) > 1 {
		c.deepStacks = symbolmap.Add(c.deepStacks, n)
	} else if len(sample.Branches) == BranchSize {
		c.loneStacks = symbolmap.Add(c.loneStacks, n)
	}
	if sample.Branches.endsInPreviousTarget() && len(path) > 0 {
		path = path[:len(path)-1] // it starts a range, and is no sampled branch
	}
	if len(path) > 0 {
		c.records.add(path, weight)
	}
	if len(sample.Frames) > 0 {
		c.addStack(sample.Frames, path, weight)
	}
}

// resolveBranches makes records of the entries, from the oldest on, and leaves out those that
// stand for no branch that the program took.
func (c *Counter) resolveBranches(entries BranchStack, n, weight uint64) []branchRecord {
	c.path = slices.Grow(c.path[:0], len(entries)/BranchSize)
	path := c.path[:len(entries)/BranchSize]
	free := len(path)
	for len(entries) > 0 {
		last := len(entries) - BranchSize
		if s, taken := c.resolveBranch((*[BranchSize]byte)(entries[last:]), path[free:], n, weight); taken {
			path[free-1] = s
			plain := c.current.resolvePlain(path[:free-1], entries[:last], s.to)
			free, last = free-1-plain, last-plain*BranchSize
		}
		entries = entries[:last]
	}
	return path[free:]
}

// resolveBranch takes any entry. Older is the records before it, newest first.
func (c *Counter) resolveBranch(entry *[BranchSize]byte, older []branchRecord, n, weight uint64) (s branchRecord, taken bool) {
	from, to, flags := decodeBranch(entry)
	s = branchRecord{start: noAddress, from: c.resolve(from), to: c.resolve(to)}
	var dropped *uint64
	switch {
	case from|to == 0:
		dropped = &c.zeroEntries
	case onWrongPath(flags):
		dropped = &c.wrongPathEntries
	case flags&NotTaken != 0:
		s.to = noAddress
		c.notTaken.add([]branchRecord{s}, weight)
	case len(older) == 0:
	case s.from == older[0].from && s.to == older[0].to && !runsForwards(s.to, s.from):
		dropped = &c.repeatedEntries // only a loop takes one branch twice in a row
	default:
		s.start = rangeStart(older, s.from.region())
	}
	if dropped != nil {
		*dropped = symbolmap.Add(*dropped, n)
		return s, false
	}
	if flags&Mispredicted != 0 {
		c.mispredicted.add([]branchRecord{{from: s.from, to: s.to}}, weight)
	}
	return s, flags&NotTaken == 0
}

// resolvePlain does what resolveBranch does for the oldest entries, as long as the program runs forwards, as predicted,
// within w, which holds start. It fills path from its end, and returns the number of records. It is the
// hottest loop of a conversion.
func (w *window) resolvePlain(path []branchRecord, entries BranchStack, start address) int {
	if w.keep == 0 {
		return 0
	}
	low, bias, free := w.pack(w.first), w.bias, len(path)
	high := low + address(w.extent)
	for ; len(entries) >= BranchSize && free > 0; entries = entries[:len(entries)-BranchSize] {
		source, target, flags := decodeBranch((*[BranchSize]byte)(entries[len(entries)-BranchSize:]))
		from, to := address(source+bias), address(target+bias)
		if flags&(Mispredicted|NotTaken) != 0 || onWrongPath(flags) || from < start || from > high || to > high || to < low {
			break
		}
		free--
		path[free], start = branchRecord{start, from, to}, to
	}
	return len(path) - free
}

func runsForwards(first, last address) bool { return first <= last && first.region() == last.region() }

// rangeStart returns the target of the branch before a range that ends in a region. It passes over branches that
// have nothing to do with the region, as those of an interrupt handler whose entry and return went unrecorded.
func rangeStart(older []branchRecord, region int) address {
	for _, s := range older {
		if s.to.region() == region {
			return s.to
		}
		if s.from.region() == region {
			break
		}
	}
	return older[0].to
}
