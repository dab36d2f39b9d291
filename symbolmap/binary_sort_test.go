package symbolmap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkSortPairs sorts as many ranges as are compacted at once, in 60 MB of code.
func BenchmarkSortPairs(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	ranges := make([]pairCount, 1<<18)
	for i := range ranges {
		first := random.Uint64N(60 << 20)
		ranges[i] = pairCount{first, first + random.Uint64N(200), 1}
	}
	items, scratch := slices.Clone(ranges), slices.Clone(ranges)
	b.Run("radix", func(b *testing.B) {
		for b.Loop() {
			copy(items, ranges)
			sortPairs(items, scratch)
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			copy(items, ranges)
			slices.SortFunc(items, comparePairs)
		}
	})
}
