package counts

import (
	"math"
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
