package perfcount

import (
	"math/bits"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/symbolmap"
)

// branchRecord is a taken branch, and the start of the straight run that led to it.
// Counting the two together halves the look-ups, and there are hardly more records than ranges.
type branchRecord struct{ start, from, to address }

type slot struct {
	branchRecord
	count uint64 // zero if the slot is free
}

// table counts records by open addressing, several times faster than a Go map: see BenchmarkTable.
type table struct {
	slots []slot // a power of two
	shift uint8
	room  int // for new records, until it has to grow
	// fetched keeps the compiler from removing loads that only fetch.
	fetched uint64
}

// cachedSlots is about as many as a core's own cache holds the busy ones of.
const cachedSlots = 1 << 16

const goldenRatio = 0x9e3779b97f4a7c15

func (s branchRecord) home(shift uint8) int {
	folded := uint64(s.start) + bits.RotateLeft64(uint64(s.from), 21) + bits.RotateLeft64(uint64(s.to), 42)
	return int(folded * goldenRatio >> (shift & 63))
}

// add counts each of the records n times, where n is not zero.
func (t *table) add(records []branchRecord, n uint64) {
	for t.room < len(records) {
		t.grow()
	}
	if len(t.slots) > cachedSlots {
		t.fetched = fetch(t.slots, t.shift, records)
	}
	for i := addAtHome(t.slots, t.shift, records, n); i < len(records); i = addAtHome(t.slots, t.shift, records, n) {
		at := t.slotOf(records[i])
		if at.count == 0 {
			at.branchRecord = records[i]
			t.room--
		}
		at.count, records = symbolmap.Add(at.count, n), records[i+1:]
	}
}

// fetch brings slots into the cache. Its misses overlap, where those of counting would wait for each other.
func fetch(slots []slot, shift uint8, records []branchRecord) (sum uint64) {
	for _, s := range records {
		sum += slots[s.home(shift)].count
	}
	return sum
}

// addAtHome counts records for as long as they are where it looks first, and returns how many. It is
// apart from the rare cases so that all it needs stays in registers.
//
//go:noinline
func addAtHome(slots []slot, shift uint8, records []branchRecord, n uint64) int {
	for i, s := range records {
		at := &slots[s.home(shift)]
		if at.from != s.from || at.to != s.to || at.start != s.start || at.count == 0 || at.count+n < n {
			return i
		}
		at.count += n
	}
	return len(records)
}

// slotOf returns the slot that has a record, or else the free one that it belongs in.
func (t *table) slotOf(s branchRecord) *slot {
	for i := s.home(t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		if at := &t.slots[i]; at.count == 0 || at.from == s.from && at.to == s.to && at.start == s.start {
			return at
		}
	}
}

func (t *table) grow() {
	old := t.slots
	size := 2 * len(old)
	if size < cachedSlots { // each growth touches new pages
		size = max(2*size, 1<<4)
	}
	t.slots = list.Zeros[slot](size)
	// Collisions cost most in a small table, and memory in a large one.
	t.shift, t.room = uint8(64-bits.TrailingZeros(uint(len(t.slots)))), len(t.slots)/4
	if len(t.slots) > cachedSlots {
		t.room = len(t.slots) / 4 * 3
	}
	for _, s := range old {
		if s.count != 0 {
			*t.slotOf(s.branchRecord) = s
			t.room--
		}
	}
}

func (t *table) multiply(factor uint64) {
	for i := range t.slots {
		t.slots[i].count = symbolmap.Multiply(t.slots[i].count, factor)
	}
}

func (t *table) all(yield func(branchRecord, uint64) bool) {
	for _, s := range t.slots {
		if s.count != 0 && !yield(s.branchRecord, s.count) {
			return
		}
	}
}
