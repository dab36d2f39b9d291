package symbolmap

import (
	"hash/maphash"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// storedRoot is a root with its key, in one allocation.
type storedRoot struct {
	key     string
	callers []Frame
	hash    uint32
	deleted bool
	Symbol
}

func (r *storedRoot) root() Root { return Root{r.callers, &r.Symbol} }

// rootSet keeps the roots as they came, until Settle sorts them, and finds them by key. Nil is empty.
type rootSet struct {
	// list is only appended to or replaced, as iterators may hold it.
	list     []*storedRoot
	unsorted bool
	// slots have the hash of a key above its place in list plus one. Unlike a Go map, they grow
	// without reading the keys again, and the collector need not scan them: see BenchmarkRoots.
	slots []uint64
}

var rootSeed = maphash.MakeSeed()

func hashKey(key string) uint32 { return uint32(maphash.String(rootSeed, key)) }

func (s *rootSet) all() []*storedRoot {
	if s == nil {
		return nil
	}
	return s.list
}

func (s *rootSet) find(key string, hash uint32) *storedRoot {
	if s == nil {
		return nil
	}
	for i := int(hash); ; i++ {
		slot := s.slots[i&(len(s.slots)-1)]
		if slot == 0 {
			return nil
		}
		if uint32(slot>>32) == hash {
			if root := s.list[uint32(slot)-1]; root.key == key && !root.deleted {
				return root
			}
		}
	}
}

// add takes a root whose key is new, and returns the set.
func (s *rootSet) add(root *storedRoot, hash uint32) *rootSet {
	if s == nil {
		s = &rootSet{}
	}
	s.unsorted = s.unsorted || len(s.list) > 0 && s.list[len(s.list)-1].key > root.key
	if root.hash, s.list = hash, appendDoubling(s.list, root); 2*len(s.list) >= len(s.slots) {
		s.index()
	} else {
		s.place(len(s.list) - 1)
	}
	return s
}

func (s *rootSet) index() {
	s.slots = make([]uint64, 2<<bits.Len(uint(len(s.list))))
	clear(s.slots) // a fresh page that is read before it is written faults twice
	for i := range s.list {
		s.place(i)
	}
}

func (s *rootSet) place(at int) {
	hash := s.list[at].hash
	i := int(hash)
	for s.slots[i&(len(s.slots)-1)] != 0 {
		i++
	}
	s.slots[i&(len(s.slots)-1)] = uint64(hash)<<32 | uint64(at+1)
}

func (s *rootSet) delete(drop func(Root) bool) {
	found := false
	for _, root := range s.all() {
		if !root.deleted && drop(root.root()) {
			root.deleted, found = true, true
		}
	}
	if found {
		s.list = slices.DeleteFunc(slices.Clone(s.list), func(root *storedRoot) bool { return root.deleted })
		s.index()
	}
}

func (s *rootSet) sorted() []*storedRoot {
	if s == nil || !s.unsorted {
		return s.all()
	}
	sorted := slices.Clone(s.list)
	sortByWords(sorted, func(root *storedRoot, n int) (uint64, bool) { return wordOf(root.key, n) },
		func(a, b *storedRoot) int { return strings.Compare(a.key, b.key) })
	return sorted
}

// settle leaves equal sets equal in every field.
func (s *rootSet) settle() {
	if s != nil && s.unsorted {
		s.list, s.unsorted = s.sorted(), false
		s.index()
	}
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
