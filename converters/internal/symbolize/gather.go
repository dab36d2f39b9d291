package symbolize

import (
	"iter"

	"github.com/profconv/profconv/converters/internal/counts"
	"github.com/profconv/profconv/symbolmap"
)

// gather turns the offsets of a target into addresses.
func (c *conversion) gather(t *target, withBranches bool) error {
	c.addressers = map[*symbolmap.Binary]func(uint64) (uint64, bool){}
	for _, b := range t.recorded {
		addresser, err := c.program.Code.Addresser(b.ID().Origin, c.program.SymbolFile())
		if err != nil {
			return err
		}
		c.addressers[b] = addresser
		if !withBranches {
			for offset, n := range b.Hits() {
				c.hits = append(c.hits, counts.Hit{Address: place(addresser, offset), Count: n})
			}
			continue
		}
		for r, n := range b.Ranges() {
			c.ranges = append(c.ranges, counts.Range{First: place(addresser, r.First), Last: place(addresser, r.Last), Count: n})
		}
		for branch, n := range b.Branches() {
			c.branches = append(c.branches, counts.Branch{From: place(addresser, branch.From), To: place(addresser, branch.To), Count: n})
		}
	}
	return nil
}

func place(addresser func(uint64) (uint64, bool), offset uint64) uint64 {
	if address, found := addresser(offset); found {
		return address
	}
	return counts.External
}

// stacks yields the recording's stacks with addresses of this program. It reuses the slices.
func (c *conversion) stacks() iter.Seq[counts.Stack] {
	return func(yield func(counts.Stack) bool) {
		var (
			stack     counts.Stack
			recent    *symbolmap.Binary
			addresser func(uint64) (uint64, bool)
		)
		address := func(a symbolmap.Address) uint64 {
			if a.Binary != recent {
				recent, addresser = a.Binary, c.addressers[a.Binary]
			}
			if addresser == nil {
				return counts.External
			}
			return place(addresser, a.Offset)
		}
		for recorded, n := range c.recording.Stacks() {
			stack = counts.Stack{Frames: stack.Frames[:0], Jumps: stack.Jumps[:0], Count: n}
			for _, frame := range recorded.Frames {
				stack.Frames = append(stack.Frames, address(frame))
			}
			for _, jump := range recorded.Jumps {
				stack.Jumps = append(stack.Jumps, counts.Branch{From: address(jump.From), To: address(jump.To)})
			}
			if !yield(stack) {
				return
			}
		}
	}
}

// want marks the code of all hits, ranges and branches.
func (c *conversion) want() {
	p := c.program
	for _, hit := range c.hits {
		p.Want(hit.Address)
	}
	for _, r := range c.ranges {
		p.Want(r.First)
		p.Want(r.Last)
	}
	for _, branch := range c.branches {
		p.Want(branch.From)
		p.Want(branch.To)
	}
}

// wantStacks marks the code of all call stacks, and returns how many of the recording's branches come with one.
func (c *conversion) wantStacks() (branches uint64) {
	var last []symbolmap.Address
	for stack, n := range c.recording.Stacks() {
		for i, frame := range stack.Frames {
			// Neighbouring stacks share most of their outer frames.
			if j := i + len(last) - len(stack.Frames); j > 0 && i > 0 && last[j] == frame {
				continue
			}
			if addresser := c.addressers[frame.Binary]; addresser != nil {
				address := place(addresser, frame.Offset)
				if c.program.Want(address); i > 0 {
					c.program.Want(address - 1) // a call may be the last instruction of its function
				}
			}
		}
		last = append(last[:0], stack.Frames...)
		var jumps uint64
		for _, jump := range stack.Jumps {
			if jump.To.Binary != nil {
				jumps++
			}
		}
		branches = symbolmap.Add(branches, symbolmap.Multiply(jumps, n))
	}
	return branches
}

// allowContexts reports whether that many branches with call stacks are nearly all. If only some recordings
// of a merge have call stacks, contexts would leave out the others.
func (c *conversion) allowContexts(inStacks uint64) bool {
	var all uint64
	for b := range c.recording.Binaries() {
		_, _, branches := b.Totals()
		all = symbolmap.Add(all, branches)
	}
	// Hardware gives a few samples with an empty call stack.
	const tolerance = 20
	if inStacks > 0 && inStacks < all-all/tolerance {
		c.env.Notef("some samples have call stacks and some do not, so the profile has no calling contexts")
		return false
	}
	return inStacks > 0
}
