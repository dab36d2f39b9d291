package weight

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

type weighed struct{ weight, place uint64 }

func drawWeighed(n int, mask uint64) []weighed {
	random, items := rand.New(rand.NewPCG(1, mask)), make([]weighed, n)
	for i := range items {
		items[i] = weighed{random.Uint64() & mask, uint64(i)}
	}
	return items
}

func byComparing(items []weighed) []weighed {
	slices.SortStableFunc(items, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	return items
}

func TestSortHeaviestIsStable(t *testing.T) {
	for _, n := range []int{0, 1, 63, 64, 1000} {
		for _, mask := range []uint64{0, 3, 0x8000_0100_0000_0001, 1<<64 - 1} {
			items := drawWeighed(n, mask)
			if SortHeaviest(items, func(w weighed) uint64 { return w.weight }); !slices.Equal(items, byComparing(drawWeighed(n, mask))) {
				t.Errorf("%d weights of the bits %#x are out of order", n, mask)
			}
		}
	}
}

func BenchmarkSortHeaviest(b *testing.B) {
	items := drawWeighed(100_000, 1<<24-1)
	b.Run("bytes", func(b *testing.B) {
		for b.Loop() {
			SortHeaviest(slices.Clone(items), func(w weighed) uint64 { return w.weight })
		}
	})
	b.Run("comparing", func(b *testing.B) {
		for b.Loop() {
			byComparing(slices.Clone(items))
		}
	})
}
