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
}

func (t *table) home(s step) int {
	return int((uint64(s.start)*0x9e3779b97f4a7c15 + uint64(s.from)*0xd6e8feb86659fd93 + uint64(s.to)*0xa0761d6478bd642f) >> (t.shift & 63))
}

// add counts each of the steps n times, where n is not zero.
func (t *table) add(steps []step, n uint64) {
	for t.room < len(steps) {
		t.grow()
	}
	slots := t.slots
	for _, s := range steps {
		for i := t.home(s); ; i = (i + 1) & (len(slots) - 1) {
			at := &slots[i]
			if at.count != 0 && (at.start^s.start)|(at.from^s.from)|(at.to^s.to) == 0 {
				at.count = symbolmap.Add(at.count, n)
				break
			}
			if at.count == 0 {
				*at = slot{s, n}
				t.room--
				break
			}
		}
	}
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), 1<<8))
	t.shift, t.room = uint8(64-bits.TrailingZeros(uint(len(t.slots)))), len(t.slots)/2
	for _, s := range old {
		if s.count != 0 {
			i := t.home(s.step)
			for t.slots[i].count != 0 {
				i = (i + 1) & (len(t.slots) - 1)
			}
			t.slots[i] = s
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
