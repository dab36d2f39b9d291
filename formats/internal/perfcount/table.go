package perfcount

import (
	"math/bits"

	"github.com/profconv/profconv/symbolmap"
)

// step is a taken branch, and the start of the straight run that led to it.
// Counting the two together halves the look-ups, and there are hardly more steps than ranges.
type step struct{ start, from, to place }

type slot struct {
	step
	count uint64 // zero if the slot is free
}

// table counts steps by open addressing, several times faster than a Go map.
type table struct {
	slots []slot // a power of two
	shift uint8
	room  int // for new steps, until it has to grow
	// fetched keeps the compiler from removing loads that only fetch.
	fetched uint64
}

// cachedSlots is about as many as a core's own cache holds the busy ones of.
const cachedSlots = 1 << 16

func (s step) home(shift uint8) int {
	folded := uint64(s.start) + bits.RotateLeft64(uint64(s.from), 21) + bits.RotateLeft64(uint64(s.to), 42)
	return int(folded * 0x9e3779b97f4a7c15 >> (shift & 63))
}

// add counts each of the steps n times, where n is not zero.
func (t *table) add(steps []step, n uint64) {
	for t.room < len(steps) {
		t.grow()
	}
	if len(t.slots) > cachedSlots {
		t.fetched = fetch(t.slots, t.shift, steps)
	}
	for i := addAtHome(t.slots, t.shift, steps, n); i < len(steps); i = addAtHome(t.slots, t.shift, steps, n) {
		at := t.slotOf(steps[i])
		if at.count == 0 {
			at.step = steps[i]
			t.room--
		}
		at.count, steps = symbolmap.Add(at.count, n), steps[i+1:]
	}
}

// fetch brings slots into the cache. Its misses overlap, where those of counting would wait for each other.
func fetch(slots []slot, shift uint8, steps []step) (sum uint64) {
	for _, s := range steps {
		sum += slots[s.home(shift)].count
	}
	return sum
}

// addAtHome counts steps for as long as they are where it looks first, and returns how many. It is
// apart from the rare cases so that all it needs stays in registers.
//
//go:noinline
func addAtHome(slots []slot, shift uint8, steps []step, n uint64) int {
	for i, s := range steps {
		at := &slots[s.home(shift)]
		if at.from != s.from || at.to != s.to || at.start != s.start || at.count == 0 || at.count+n < n {
			return i
		}
		at.count += n
	}
	return len(steps)
}

// slotOf returns the slot that has a step, or else the free one that it belongs in.
func (t *table) slotOf(s step) *slot {
	for i := s.home(t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		if at := &t.slots[i]; at.count == 0 || at.from == s.from && at.to == s.to && at.start == s.start {
			return at
		}
	}
}

func (t *table) grow() {
	old := t.slots
	size := 2 * len(old)
	if size < cachedSlots { // every step touches new pages
		size = max(2*size, 1<<4)
	}
	t.slots = make([]slot, size)
	clear(t.slots) // a new page that is read before it is written faults twice
	// Collisions cost most in a small table, and memory in a large one.
	t.shift, t.room = uint8(64-bits.TrailingZeros(uint(len(t.slots)))), len(t.slots)/4
	if len(t.slots) > cachedSlots {
		t.room = len(t.slots) / 4 * 3
	}
	for _, s := range old {
		if s.count != 0 {
			*t.slotOf(s.step) = s
			t.room--
		}
	}
}

func (t *table) all(yield func(step, uint64) bool) {
	for _, s := range t.slots {
		if s.count != 0 && !yield(s.step, s.count) {
			return
		}
	}
}
