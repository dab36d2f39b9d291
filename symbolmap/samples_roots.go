package symbolmap

import (
	"hash/maphash"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// storedRoot is a root with its key, in one allocation.
type storedRoot struct {
	key     string
	callers []Frame
	deleted bool
	Symbol
}

func (r *storedRoot) root() Root { return Root{r.callers, &r.Symbol} }

// rootSet keeps the roots as they came, which is how they lie in memory, and finds them by key. Nil is empty.
type rootSet struct {
	list []*storedRoot
	// slots have half of a key's hash above its place in list plus one. Unlike a Go map, they grow
	// without reading the keys again, and the collector need not scan them: see BenchmarkRoots.
	slots []uint64
	// order is list by key, from Settle until a root is added. Some may have been deleted since.
	order []*storedRoot
}

var rootSeed = maphash.MakeSeed()

const placeMask = 1<<32 - 1

func hashKey(key string) uint64 { return maphash.String(rootSeed, key) &^ placeMask }

func (s *rootSet) all() []*storedRoot {
	if s == nil {
		return nil
	}
	return s.list
}

func (s *rootSet) find(key string, hash uint64) *storedRoot {
	if s == nil {
		return nil
	}
	for i := int(hash >> 32); ; i++ {
		slot := s.slots[i&(len(s.slots)-1)]
		if slot == 0 {
			return nil
		}
		if slot&^placeMask == hash {
			if root := s.list[slot&placeMask-1]; root.key == key && !root.deleted {
				return root
			}
		}
	}
}

// add takes a root whose key is new, and returns the set.
func (s *rootSet) add(root *storedRoot, hash uint64) *rootSet {
	if s == nil {
		s = &rootSet{}
	}
	s.list, s.order = append(s.list, root), nil
	if 2*len(s.list) > len(s.slots) {
		s.resize(func(slot uint64) uint64 { return slot })
	}
	s.place(hash | uint64(len(s.list)))
	return s
}

func (s *rootSet) place(slot uint64) {
	i := int(slot >> 32)
	for s.slots[i&(len(s.slots)-1)] != 0 {
		i++
	}
	s.slots[i&(len(s.slots)-1)] = slot
}

// resize fits the slots to the list. It keeps what change makes of each, unless that has no place.
func (s *rootSet) resize(change func(slot uint64) uint64) {
	old := s.slots
	s.slots = make([]uint64, 2<<bits.Len(uint(len(s.list))))
	for _, slot := range old {
		if slot != 0 {
			if slot = change(slot); slot&placeMask != 0 {
				s.place(slot)
			}
		}
	}
}

func (s *rootSet) delete(drop func(Root) bool) {
	found := false
	for _, root := range s.all() {
		if !root.deleted && drop(root.root()) {
			root.deleted, found = true, true
		}
	}
	if !found {
		return
	}
	var kept []*storedRoot
	places := make([]uint32, len(s.list))
	for i, root := range s.list {
		if !root.deleted {
			kept = append(kept, root)
			places[i] = uint32(len(kept))
		}
	}
	s.list = kept
	s.resize(func(slot uint64) uint64 { return slot&^placeMask | uint64(places[slot&placeMask-1]) })
}

func (s *rootSet) sorted() []*storedRoot {
	if s != nil && s.order != nil {
		return s.order
	}
	sorted := slices.Clone(s.all())
	sortByName(sorted, func(root *storedRoot) string { return root.key }, nil)
	return sorted
}

func (s *rootSet) settle() {
	if s == nil {
		return
	}
	if len(s.order) > len(s.list) {
		s.order = slices.DeleteFunc(slices.Clone(s.order), func(root *storedRoot) bool { return root.deleted })
	}
	s.order = s.sorted()
}

// surveyRoots calls look for runs of roots, on all processors, and returns the results in the order of the runs.
func surveyRoots[T any](s *rootSet, look func([]*storedRoot) T) []T {
	const runLength = 256
	results := make([]T, (len(s.all())+runLength-1)/runLength)
	var (
		next  atomic.Int64
		group sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1) - 1); i < len(results); i = int(next.Add(1) - 1) {
			results[i] = look(s.list[i*runLength : min((i+1)*runLength, len(s.list))])
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(results)) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return results
}
