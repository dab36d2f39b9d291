package sample

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/list"
)

// Interner keeps one copy of each name, and numbers them as they come. The zero value is ready.
// Unlike a Go map, it grows without reading the names again: see BenchmarkInterner.
type Interner struct {
	names []string
	// slots have half of a name's hash above its number plus one.
	slots []uint64
	// storage holds many names in one allocation.
	storage strings.Builder
}

var internerSeed = maphash.MakeSeed()

// Names returns the names by number.
func (t *Interner) Names() []string { return t.names }

// Forget starts the numbers again. The copies stay as they are.
func (t *Interner) Forget() {
	t.names = t.names[:0]
	clear(t.slots)
}

// Intern returns the copy of a name.
func (t *Interner) Intern(name []byte) string {
	number := t.Number(name)
	return t.names[number]
}

// Number returns the number of a name, and copies it if it is new.
func (t *Interner) Number(name []byte) uint32 {
	t.makeRoom()
	hash := uint32(maphash.Bytes(internerSeed, name) >> 32)
	slot := findSlot(t, name, hash)
	if *slot == 0 {
		t.fill(slot, hash, t.Copy(name))
	}
	return uint32(*slot) - 1
}

// Copy returns a name as a string, without looking for it.
func (t *Interner) Copy(name []byte) string {
	if t.storage.Cap()-t.storage.Len() < len(name) {
		size := max(len(name), min(2*t.storage.Cap(), 64<<10), 256)
		t.storage.Reset()
		t.storage.Grow(size)
	}
	t.storage.Write(name)
	return t.storage.String()[t.storage.Len()-len(name):]
}

// add passes over a name that is in unless, which may be nil.
func (t *Interner) add(name string, unless *Interner) {
	hash := uint32(maphash.String(internerSeed, name) >> 32)
	if unless != nil && *findSlot(unless, name, hash) != 0 {
		return
	}
	t.makeRoom()
	if slot := findSlot(t, name, hash); *slot == 0 {
		t.fill(slot, hash, name)
	}
}

// known returns the number of a name that was added. It changes nothing.
func (t *Interner) known(name string) uint32 {
	return uint32(*findSlot(t, name, uint32(maphash.String(internerSeed, name)>>32))) - 1
}

// outgrowsCache is the number of names from which fetching them ahead pays.
const outgrowsCache = 1 << 16

// fetch takes the cache misses of looking some names up all at once, as loads that nothing waits for overlap.
// It reads places too, if they are given. It returns a number only so that the compiler keeps the loads.
func (t *Interner) fetch(names []string, places []uint32) (touched uint64) {
	if len(t.slots) < 2*outgrowsCache {
		return 0
	}
	var slots [256]uint64
	for part := range slices.Chunk(names, len(slots)) {
		touched += touch(part)
		for i, name := range part {
			slots[i] = maphash.String(internerSeed, name) >> 32
		}
		for i := range part {
			slots[i] = t.slots[int(slots[i])&(len(t.slots)-1)]
		}
		var found [len(slots)]string
		for i, slot := range slots[:len(part)] {
			if number := int(uint32(slot)) - 1; number >= 0 {
				if found[i] = t.names[number]; number < len(places) {
					touched += uint64(places[number])
				}
			}
		}
		touched += touch(found[:len(part)])
	}
	return touched
}

func touch(names []string) (touched uint64) {
	for _, name := range names {
		if name != "" {
			touched += uint64(name[0]) + uint64(name[len(name)-1])
		}
	}
	return touched
}

func (t *Interner) fill(slot *uint64, hash uint32, name string) {
	t.names = append(t.names, name)
	*slot = uint64(hash)<<32 | uint64(len(t.names))
}

// findSlot returns the slot of a name, or else the empty one that it would take.
func findSlot[T string | []byte](t *Interner, name T, hash uint32) *uint64 {
	for i := int(hash); ; i++ {
		slot := &t.slots[i&(len(t.slots)-1)]
		if *slot == 0 || uint32(*slot>>32) == hash && t.names[uint32(*slot)-1] == string(name) {
			return slot
		}
	}
}

func (t *Interner) makeRoom() {
	if 2*len(t.names) >= len(t.slots) {
		t.grow(max(2*len(t.slots), 64))
	}
}

func (t *Interner) grow(size int) {
	old := t.slots
	t.slots, t.names = list.Zeros[uint64](size), append(make([]string, 0, size/2), t.names...)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := int(slot >> 32)
		for t.slots[i&(size-1)] != 0 {
			i++
		}
		t.slots[i&(size-1)] = slot
	}
}
