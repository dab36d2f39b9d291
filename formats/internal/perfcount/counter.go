package perfcount

import (
	"encoding/binary"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Branch is an entry of a branch stack.
type Branch struct {
	From, To uint64
	// WrongPath says that the processor ran it only by mistaken speculation.
	WrongPath bool
}

// Sample is what a reader decoded. Its addresses are those of the running process.
type Sample struct {
	Space Space
	IP    uint64
	// Frames is the call stack from IP outwards, or empty.
	Frames []uint64
	// Branches is the branch stack, newest first. It must hold every taken branch of its time.
	Branches []Branch
}

// Counter counts the samples of one event that one goroutine sees. The zero value is ready to use.
type Counter struct {
	resolver
	hits, steps table
	stacks      map[string]uint64 // packed by addStack

	zeroEntries, repeatedEntries, wrongPathEntries uint64

	// Scratch space for one sample.
	path []step
	key  []byte
}

// Add counts a sample n times. It keeps no reference to it.
func (c *Counter) Add(sample *Sample, n uint64) {
	if n == 0 {
		return
	}
	c.enter(sample.Space)
	c.hits.add([]step{{to: c.resolve(sample.IP)}}, n)
	path := c.resolveBranches(sample.Branches, n)
	if len(path) > 0 {
		linkRanges(path)
		c.steps.add(path, n)
	}
	if len(sample.Frames) > 0 {
		c.addStack(sample.Frames, path, n)
	}
}

// resolveBranches leaves out the entries that stand for no branch that the program took.
func (c *Counter) resolveBranches(branches []Branch, n uint64) []step {
	c.path = slices.Grow(c.path[:0], len(branches))
	path, kept := c.path[:len(branches)], 0
	var newer step
	for _, b := range branches {
		s := step{from: c.resolve(b.From), to: c.resolve(b.To)}
		switch {
		case b.From|b.To == 0:
			c.zeroEntries = symbolmap.Add(c.zeroEntries, n)
		case b.WrongPath:
			c.wrongPathEntries = symbolmap.Add(c.wrongPathEntries, n)
		case s == newer && !runsForwards(s.to, s.from):
			// Only a loop can take one branch twice in a row.
			c.repeatedEntries = symbolmap.Add(c.repeatedEntries, n)
		default:
			path[kept], newer = s, s
			kept++
		}
	}
	return path[:kept]
}

func runsForwards(first, last place) bool { return first.region() == last.region() && first <= last }

// linkRanges gives each step but the oldest the start of its range.
func linkRanges(path []step) {
	for i := range len(path) - 1 {
		s := &path[i]
		if s.start = path[i+1].to; s.start.region() != s.from.region() {
			s.start = startBeforeInterruption(path[i+1:], s.from.region())
		}
	}
	path[len(path)-1].start = noPlace
}

// startBeforeInterruption passes over branches that have nothing to do with a region, as those of an
// interrupt handler, whose entry and return the hardware may not record.
func startBeforeInterruption(older []step, region int) place {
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

func (c *Counter) addStack(frames []uint64, path []step, n uint64) {
	key := binary.AppendUvarint(c.key[:0], uint64(len(frames)))
	var previous place
	pack := func(p place) {
		key, previous = binary.AppendVarint(key, int64(p-previous)), p
	}
	for _, frame := range frames {
		pack(c.resolve(frame))
	}
	for _, s := range path {
		pack(s.to)
		pack(s.from)
	}
	if c.key = key; c.stacks == nil {
		c.stacks = map[string]uint64{}
	}
	c.stacks[string(key)] = symbolmap.Add(c.stacks[string(key)], n)
}

// unpackStack undoes addStack.
func unpackStack(key []byte, address func(place) symbolmap.Address, stack *symbolmap.Stack) {
	frames, size := binary.Uvarint(key)
	key = key[size:]
	var previous place
	next := func() symbolmap.Address {
		difference, size := binary.Varint(key)
		key, previous = key[size:], previous+place(difference)
		return address(previous)
	}
	stack.Frames, stack.Jumps = stack.Frames[:0], stack.Jumps[:0]
	for range frames {
		stack.Frames = append(stack.Frames, next())
	}
	for len(key) > 0 {
		to := next()
		stack.Jumps = append(stack.Jumps, symbolmap.Jump{From: next(), To: to})
	}
}
