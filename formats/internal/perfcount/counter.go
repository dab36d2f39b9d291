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
	memo memo
	// The counts of tables and stacks are in unit, the greatest common divisor of the periods so far. So with one fixed period a sample counts 1.
	hits, records          tally
	mispredicted, notTaken table
	unit, periods          uint64
	// samples has the number of samples in each region, whatever their periods.
	samples []uint64
	// loneStacks counts the samples with one entry, and deepStacks those with more.
	loneStacks, deepStacks uint64
	// stacks are packed by addStack, and lie in memory in the order in which they came.
	stacks []packedStack
	// stackIndex finds a stack by its hash. Of two with one hash, the later is merely kept many times.
	stackIndex map[uint64]int
	// keys is the room left for those of stacks.
	keys []byte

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
	if len(c.hits.near) > cachedSlots/4 {
		c.hits.touch(hitAt(ip))
	}
	for len(c.samples) <= ip.region() {
		c.samples = append(c.samples, 0)
	}
	c.samples[ip.region()] = symbolmap.Add(c.samples[ip.region()], n)
	path := c.addBranches(sample, n, weight)
	c.hits.add(hitAt(ip), weight)
	if len(path) > 1 {
		c.deepStacks = symbolmap.Add(c.deepStacks, n)
	} else if len(sample.Branches) == BranchSize {
		c.loneStacks = symbolmap.Add(c.loneStacks, n)
	}
	if sample.Branches.endsInPreviousTarget() && len(path) > 0 {
		path = path[:len(path)-1] // it starts a range, and is no sampled branch
	}
	if len(sample.Frames) > 0 {
		c.addStack(sample.Frames, path, weight)
	}
}

func hitAt(ip address) branchRecord { return branchRecord{noAddress, ip, ip} }

// addBranches counts the entries, from the oldest on, and leaves out those that stand for no branch that the program took.
// It returns the branches, newest first. Without a call stack, only their number up to two is right.
func (c *Counter) addBranches(sample *Sample, n, weight uint64) []branchRecord {
	entries := sample.Branches
	if len(entries) == 0 {
		return nil
	}
	c.path = slices.Grow(c.path[:0], len(entries)/BranchSize)
	path := c.path[:len(entries)/BranchSize]
	free, fetch := len(path), len(c.records.near) > cachedSlots
	var start, tag uint64 // as the memo takes them
	for recalls := c.memo.enter(sample.Space, symbolmap.Multiply(weight, uint64(free))); len(entries) > 0; {
		if recalls {
			start, tag = c.memo.before(entries, start, free == len(path))
			left := c.memo.table.add(entries, start, tag, weight, goldenRatio, keptFlags)
			if known := entries[left:]; len(known) > 0 {
				if free -= len(known) / BranchSize; left > 0 || len(sample.Frames) > 0 {
					c.resolveAll(path[free:], known)
				}
				entries, start, tag = entries[:left], known.NewestTarget(), c.memo.tag
			}
			if left == 0 {
				return path[free:]
			}
			recalls = c.memo.hasRoom()
		}
		entry := entries[len(entries)-BranchSize:]
		s, taken := c.resolveBranch((*[BranchSize]byte)(entry), path[free:], n, weight)
		if entries = entries[:len(entries)-BranchSize]; !taken {
			continue
		}
		var r run
		runs := !recalls && r.begin(&c.current, s.to, weight)
		if recalls {
			c.memo.learn(entry, start, tag, s, path[free:])
			start = entry.NewestTarget()
		} else if runs && fetch {
			c.records.touch(s)
			c.records.fetch(&r, entries)
			fetch = false
		}
		if free < len(path) || !sample.Branches.endsInPreviousTarget() {
			c.records.add(s, weight)
		}
		free--
		if path[free] = s; !runs {
			continue
		}
		left := c.records.addRun(&r, entries)
		counted := entries[len(left):]
		if len(sample.Frames) == 0 {
			counted = counted[:min(len(counted), BranchSize)] // all are in one region, so no other is looked at again
		}
		free -= len(counted) / BranchSize
		c.resolveAll(path[free:], counted)
		entries = left
	}
	c.miss()
	return path[free:]
}

func (c *Counter) resolveAll(into []branchRecord, entries BranchStack) {
	for i := 0; len(entries) >= BranchSize; i, entries = i+1, entries[BranchSize:] {
		from, to, _ := decodeBranch((*[BranchSize]byte)(entries))
		if w := &c.current; w.holds(from) && w.holds(to) {
			into[i] = branchRecord{from: w.pack(from), to: w.pack(to)}
		} else {
			into[i] = branchRecord{from: c.resolve(from), to: c.resolve(to)}
		}
	}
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
