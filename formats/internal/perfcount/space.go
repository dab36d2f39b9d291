// Package perfcount turns the samples of a recording into counts of places in binaries.
// The readers of perf.data and of perf script's text share it.
//
// [Processes] follows the mappings, a [Counter] for each thread counts the samples of an event,
// and [Fill] chooses among the events and fills the map.
package perfcount

import (
	"math"
	"math/rand/v2"
)

// span is a run of addresses. It names its last one, so it can reach the end of memory.
type span struct{ first, last uint64 }

func (s span) holds(address uint64) bool { return address-s.first <= s.last-s.first }

// area is a span that shows a part of an image.
type area struct {
	span
	// bias turns an address into an offset.
	bias  uint64
	image *image
}

// node is a treap of areas that do not overlap. It never changes: a change copies one path.
// So every moment of every process has its own tree for little, and threads share them without locks.
type node struct {
	area
	priority    uint32
	left, right *node
}

// with returns the tree in which a replaces whatever it overlaps. An area with no image only removes.
func (n *node) with(a area) *node {
	var leaf, above *node
	if a.image != nil {
		leaf = &node{area: a, priority: rand.Uint32()}
	} else if found, gap := n.find(a.first, span{0, math.MaxUint64}); found == nil && gap.last >= a.last {
		return n
	}
	if a.last < math.MaxUint64 {
		above = n.from(a.last + 1)
	}
	return join(join(n.below(a.first), leaf), above)
}

func (n *node) below(address uint64) *node {
	switch {
	case n == nil:
		return nil
	case n.first >= address:
		return n.left.below(address)
	}
	cut := *n
	cut.last, cut.right = min(n.last, address-1), n.right.below(address)
	return &cut
}

func (n *node) from(address uint64) *node {
	switch {
	case n == nil:
		return nil
	case n.last < address:
		return n.right.from(address)
	}
	cut := *n
	if cut.left = n.left.from(address); n.first < address {
		// An area that is split again and again must not leave a chain of equal priorities.
		cut.first, cut.right, cut.priority = address, nil, min(n.priority, rand.Uint32())
		return join(&cut, n.right)
	}
	return &cut
}

func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		top := *low
		top.right = join(low.right, high)
		return &top
	}
	top := *high
	top.left = join(low, high.left)
	return &top
}

// find returns the area at an address, if any, and the part of within around it that has the same answer.
func (n *node) find(address uint64, within span) (*area, span) {
	for n != nil {
		switch {
		case address < n.first:
			within.last, n = min(within.last, n.first-1), n.left
		case address > n.last:
			within.first, n = max(within.first, n.last+1), n.right
		default:
			return &n.area, span{max(within.first, n.first), min(within.last, n.last)}
		}
	}
	return nil, within
}

// Space is the address space of one process at one moment. The zero value maps nothing.
type Space struct{ own, fallback, kernel *node }

// Or returns a space that looks in the process of other for what s does not map.
func (s Space) Or(other Space) Space {
	s.fallback = other.own
	return s
}

func (s Space) find(address uint64) (found *area, same span) {
	same = span{0, math.MaxUint64}
	for _, tree := range [...]*node{s.own, s.fallback, s.kernel} {
		if found, same = tree.find(address, same); found != nil {
			break
		}
	}
	return found, same
}

// Find returns the file that is mapped at an address, and the offset in it.
func (s Space) Find(address uint64) (path string, offset uint64, mapped bool) {
	found, _ := s.find(address)
	if found == nil {
		return "", 0, false
	}
	return found.image.Path, address + found.bias, true
}
