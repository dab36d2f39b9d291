package samplebinary

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// sums adds up the functions of many files, and makes symbols of them only at the end: see BenchmarkMerge.
type sums struct {
	lock sync.Mutex
	// functions has one for each name in the pool.
	functions []*functionSum
}

// functionSum is the entries of a function as they first came, with the numbers that names have in the pool.
type functionSum struct {
	lock sync.Mutex
	// never is zero. It can be loaded without the lock, to fetch the rest.
	never   uint64
	head    uint64
	entries []entry
	// slots hold indexes of entries. They are made when a file first departs from their order.
	slots []uint32
}

// upTo returns the sums for a pool of n names.
func (s *sums) upTo(n int) []*functionSum {
	s.lock.Lock()
	defer s.lock.Unlock()
	more := make([]functionSum, max(n-len(s.functions), 0))
	for i := range more {
		s.functions = append(s.functions, &more[i])
	}
	return s.functions
}

// batch holds some functions of a file, so that their sums can be fetched together.
type batch struct {
	// sums are those of the pool, and numbers has the index in it of each of the file's names.
	sums      []*functionSum
	numbers   []uint32
	functions []waiting
	entries   []entry
}

type waiting struct {
	head      uint64
	name, end uint32
}

func (b *batch) add(name uint32, head uint64, entries []entry) {
	const enough = 1024
	b.entries = append(b.entries, entries...)
	if b.functions = append(b.functions, waiting{head, name, uint32(len(b.entries))}); len(b.entries) >= enough {
		b.flush()
	}
}

// flush returns a number only so that the compiler keeps its first pass.
func (b *batch) flush() (touched uint64) {
	// Loads that nothing waits for overlap, so these passes take the cache misses of the last all at once.
	for _, f := range b.functions {
		touched += b.sums[b.numbers[f.name]].never
	}
	for i := range b.entries {
		e := &b.entries[i]
		e.name = b.numbers[e.name] & -uint32(min(e.kind(), 1)) // counts have no name
	}
	var start uint32
	for _, f := range b.functions {
		b.sums[b.numbers[f.name]].add(f.head, b.entries[start:f.end])
		start = f.end
	}
	b.functions, b.entries = b.functions[:0], b.entries[:0]
	return touched
}

// add takes a function with the numbers that names have in the pool. It overwrites the entries.
// Profiles of one program have nearly the same ones in the same order, so it first tries the one after the last.
// It returns a number only so that the compiler keeps its first pass, which fetches as in [batch.flush].
func (f *functionSum) add(head uint64, entries []entry) (touched uint32) {
	f.lock.Lock()
	defer f.lock.Unlock()
	for i := 0; i < min(len(f.entries), 2*len(entries)); i += 2 {
		touched += f.entries[i].owner
	}
	if f.entries == nil {
		f.entries = make([]entry, 1, len(entries))
	}
	// Within the first file no search is needed: entries that repeat add up when they are planted.
	first := len(f.entries) == 1
	f.head, f.entries[0].count = symbolmap.Add(f.head, head), symbolmap.Add(f.entries[0].count, entries[0].count)
	entries[0].owner = 0
	at := 0
	for i := 1; i < len(entries); i++ {
		e := &entries[i]
		// Once an entry is added, its field owner says where it went.
		k := key{e.place, entries[e.owner].owner, e.name}
		if at++; first {
			f.entries = append(f.entries, entry{key: k})
		} else if at >= len(f.entries) || f.entries[at].key != k {
			at = f.find(k)
		}
		f.entries[at].count, e.owner = symbolmap.Add(f.entries[at].count, e.count), uint32(at)
	}
	return touched
}

// find returns the index of a key, which it adds if it is new.
func (f *functionSum) find(k key) int {
	if 2*len(f.entries) >= len(f.slots) {
		f.slots = make([]uint32, 2<<bits.Len(uint(len(f.entries))))
		for i, e := range f.entries[1:] {
			*f.slot(e.key) = uint32(i + 1)
		}
	}
	slot := f.slot(k)
	if *slot == 0 {
		if len(f.entries) == cap(f.entries) {
			// Doubling would leave much unused, as most files bring little that is new.
			f.entries = append(make([]entry, 0, len(f.entries)+len(f.entries)/4+4), f.entries...)
		}
		*slot, f.entries = uint32(len(f.entries)), append(f.entries, entry{key: k})
	}
	return int(*slot)
}

var slotSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// slot returns the slot of a key, or else the empty one that it would take.
func (f *functionSum) slot(k key) *uint32 {
	high, low := bits.Mul64(k.place^slotSeeds[0], (uint64(k.owner)<<32|uint64(k.name))^slotSeeds[1])
	for i := int((high ^ low) * 0x9e3779b97f4a7c15 >> 33); ; i++ {
		if slot := &f.slots[i&(len(f.slots)-1)]; *slot == 0 || f.entries[*slot].key == k {
			return slot
		}
	}
}

// plant adds the sums to a profile, and lets go of them.
func (s *sums) plant(ctx context.Context, threads int, names []string, into *symbolmap.Samples) error {
	symbols := make([]*symbolmap.Symbol, len(s.functions))
	for i, f := range s.functions {
		if f.entries != nil {
			symbols[i] = into.Root(names[i])
		}
	}
	planters := make([]planter, threads)
	return parallel.Chunks(ctx, threads, len(symbols), functionsInChunk, func(worker, start, end int) error {
		p := planters[worker]
		for i := start; i < end; i++ {
			if f := s.functions[i]; f.entries != nil {
				p.plant(symbols[i], f.head, f.entries, names)
				f.entries, f.slots = nil, nil
			}
		}
		planters[worker] = p
		return nil
	})
}
