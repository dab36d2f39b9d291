package instrraw

import (
	"math/bits"

	"github.com/profconv/profconv/symbolmap"
)

// table is a hash table from Value to a Count that is never zero. A fleet's merge spends most of its
// time on these look-ups, which cost three times as much in a Go map.
type table struct {
	slots []symbolmap.Value // a power of two of them
	used  int
}

// home returns the slot at which the search for a key starts.
func (t *table) home(key uint64) int {
	slot, _ := bits.Mul64(key*0x9e3779b97f4a7c15, uint64(len(t.slots)))
	return int(slot)
}

// find returns the slot that has a key, or else the empty one that it would take.
func (t *table) find(key uint64) *symbolmap.Value {
	for i := t.home(key); ; i = (i + 1) & (len(t.slots) - 1) {
		if slot := &t.slots[i]; slot.Value == key || slot.Count == 0 {
			return slot
		}
	}
}

// reserve makes room for n more keys.
func (t *table) reserve(n int) {
	if 4*(t.used+n) >= 3*len(t.slots) {
		t.grow(1 << bits.Len(uint((t.used+n)*4/3)))
	}
}

func (t *table) grow(size int) {
	old := t.slots
	t.slots = make([]symbolmap.Value, size)
	for _, slot := range old {
		if slot.Count != 0 {
			*t.find(slot.Value) = slot
		}
	}
}
