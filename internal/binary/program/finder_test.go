package program

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
)

func lastBySearch(starts []uint64, address uint64) int {
	return sort.Search(len(starts), func(i int) bool { return starts[i] > address }) - 1
}

func TestFinderAgreesWithASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		starts, spread := make([]uint64, random.IntN(40)), random.IntN(64)
		for i := range starts {
			starts[i] = random.Uint64() >> (spread * min(random.IntN(20), 1))
		}
		slices.Sort(starts)
		f := newFinder(starts)
		for _, near := range append(slices.Clone(starts), 0, random.Uint64()) {
			for _, address := range []uint64{near - 1, near, near + 1} {
				if got, want := f.last(address), lastBySearch(starts, address); got != want {
					t.Fatalf("%#x in %#x: got %d, want %d", address, starts, got, want)
				}
			}
		}
	}
}

// BenchmarkFinder looks up the targets of calls among 100,000 functions.
func BenchmarkFinder(b *testing.B) {
	random, starts := rand.New(rand.NewPCG(1, 2)), make([]uint64, 100_000)
	for i := range starts {
		starts[i] = random.Uint64N(1 << 25)
	}
	slices.Sort(starts)
	f := newFinder(starts)
	b.Run("finder", func(b *testing.B) {
		for b.Loop() {
			f.last(random.Uint64N(1 << 25))
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			_, _ = slices.BinarySearch(starts, random.Uint64N(1<<25))
		}
	})
}
