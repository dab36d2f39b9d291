package counts

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

func TestSumEqualsCountingEachAddress(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		var ranges []Range
		var want [41]uint64
		for range rapid.IntRange(0, 12).Draw(t, "ranges") {
			first := rapid.Uint64Range(0, 20).Draw(t, "first")
			r := Range{first, first + rapid.Uint64Range(0, 19).Draw(t, "length"), rapid.SampledFrom([]uint64{1, 7, math.MaxUint64 - 3}).Draw(t, "count")}
			for address := r.First; address <= r.Last; address++ {
				want[address] = symbolmap.Add(want[address], r.Count)
			}
			ranges = append(ranges, r)
		}
		disjoint := Sum(ranges)
		for i, n := range want {
			address := uint64(i)
			if disjoint.From(address)[0].Count != n || disjoint.Advance(address)[0].Count != n || disjoint.Between(address/2, address+1).From(address)[0].Count != n {
				t.Fatalf("at %d: want %d in %v", address, n, disjoint)
			}
		}
	})
}

func endsOf(n int, longest uint64) []Boundary {
	random, ends := rand.New(rand.NewPCG(1, 2)), make([]Boundary, n)
	for i := range ends {
		ends[i].Start = 8*uint64(i) + random.Uint64N(longest)
	}
	return ends
}

func byStart(a, b Boundary) int { return cmp.Compare(a.Start, b.Start) }

func TestSortEnds(t *testing.T) {
	for _, longest := range []uint64{1, 100, 1 << 40} {
		ends := endsOf(5000, longest)
		want := slices.SortedFunc(slices.Values(ends), byStart)
		if sortEnds(ends); !slices.Equal(ends, want) {
			t.Errorf("the ends of ranges of up to %d bytes are not sorted", longest)
		}
	}
}

func BenchmarkSortEnds(b *testing.B) {
	ends := endsOf(300_000, 100)
	for name, sort := range map[string]func([]Boundary){"insertion": sortEnds, "slices": func(s []Boundary) { slices.SortFunc(s, byStart) }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sort(slices.Clone(ends))
			}
		})
	}
}
