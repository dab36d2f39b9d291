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

var everywhere = span{0, math.MaxUint64}

// area is a span that shows a part of a DSO.
type area struct {
	span
	// bias turns an address into an offset.
	bias uint64
	dso  *dso
}

// node is a treap of areas that do not overlap. It never changes: a change copies one path.
// So every moment of every process has its own tree for little, and threads share them without locks.
type node struct {
	// start is that of the area, which all copies of the node share.
	start uint64
	*rankedArea
	left, right *node
}

type rankedArea struct {
	area
	priority uint32
}

func newNode(a area) *node {
	return &node{start: a.first, rankedArea: &rankedArea{a, rand.Uint32()}}
}

// with returns the tree in which a replaces whatever it overlaps. An area with no DSO only removes.
func (n *node) with(a area) *node {
	cutBelow, gap := n.find(a.first, everywhere)
	if a.dso == nil && cutBelow == nil && gap.last >= a.last {
		return n
	}
	var pieces *node
	if cutBelow != nil && cutBelow.first < a.first {
		pieces = newNode(area{span{cutBelow.first, a.first - 1}, cutBelow.bias, cutBelow.dso})
	}
	if a.dso != nil {
		pieces = join(pieces, newNode(a))
	}
	if cutAbove, _ := n.find(a.last, everywhere); cutAbove != nil && cutAbove.last > a.last {
		pieces = join(pieces, newNode(area{span{a.last + 1, cutAbove.last}, cutAbove.bias, cutAbove.dso}))
	}
	return n.replace(a.span, pieces)
}

// replace puts pieces in the place of the areas that overlap a span. It cuts the tree only below the nodes that stay above them.
func (n *node) replace(s span, pieces *node) *node {
	switch {
	case n == nil:
		return pieces
	case pieces != nil && pieces.priority > n.priority:
	case s.last < n.first:
		return &node{n.start, n.rankedArea, n.left.replace(s, pieces), n.right}
	case s.first > n.last:
		return &node{n.start, n.rankedArea, n.left, n.right.replace(s, pieces)}
	}
	return join(join(n.below(s.first), pieces), n.above(s.last))
}

// below returns the areas that end before an address.
func (n *node) below(address uint64) *node {
	switch {
	case n == nil:
		return nil
	case n.last >= address:
		return n.left.below(address)
	}
	return &node{n.start, n.rankedArea, n.left, n.right.below(address)}
}

// above returns the areas that start after an address.
func (n *node) above(address uint64) *node {
	switch {
	case n == nil:
		return nil
	case n.start <= address:
		return n.right.above(address)
	}
	return &node{n.start, n.rankedArea, n.left.above(address), n.right}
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
	var before *node
	for n != nil {
		if address < n.start {
			within.last, n = min(within.last, n.start-1), n.left
		} else {
			before, n = n, n.right
		}
	}
	switch {
	case before == nil:
		return nil, within
	case address > before.last:
		return nil, span{max(within.first, before.last+1), within.last}
	}
	return &before.area, span{max(within.first, before.first), min(within.last, before.last)}
}

// Space is the address space of one process at one moment. The zero value maps nothing.
type Space struct{ own, fallback, kernel *node }

// Or returns a space that looks in the process of other for what s does not map.
func (s Space) Or(other Space) Space {
	s.fallback = other.own
	return s
}

func (s Space) find(address uint64) (found *area, same span) {
	same = everywhere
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
	return found.dso.Path, address + found.bias, true
}
