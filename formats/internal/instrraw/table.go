package instrraw

import (
	"math/bits"

	"github.com/profconv/profconv/internal/list"
)

// table is a hash table whose values are never zero. A fleet's merge spends most of its
// time on these look-ups, and a Go map for each site would be larger and slower: see BenchmarkSiteSums.
type table[T uint32 | uint64] struct {
	slots []slot[T] // a power of two of them
	used  int
}

type slot[T uint32 | uint64] struct{ key, value T }

// home returns the slot at which the search for a key starts.
func (t *table[T]) home(key T) int {
	i, _ := bits.Mul64(uint64(key)*0x9e3779b97f4a7c15, uint64(len(t.slots)))
	return int(i)
}

// find returns the slot that has a key, or else the empty one that it would take.
func (t *table[T]) find(key T) *slot[T] {
	for i := t.home(key); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.key == key || s.value == 0 {
			return s
		}
	}
}

// grow makes room for n keys in all, in at most three quarters of the slots.
func (t *table[T]) grow(n int) {
	old := t.slots
	t.slots = list.Zeros[slot[T]](1 << bits.Len(uint(n*4/3)))
	for _, s := range old {
		if s.value != 0 {
			*t.find(s.key) = s
		}
	}
}
