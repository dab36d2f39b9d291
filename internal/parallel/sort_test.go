package parallel

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func TestSorted(t *testing.T) {
	for _, n := range []int{0, 1, 2047, 2048, 10_001} {
		for threads := 1; threads <= 5; threads++ {
			for i, item := range sorted(rand.New(rand.NewPCG(1, 2)).Perm(n), cmp.Compare, threads) {
				if item != i {
					t.Fatalf("%d of %d is %d", i, n, item)
				}
			}
		}
	}
	if got := len(sorted(make([]int, 5001), cmp.Compare, 4)); got != 5001 {
		t.Errorf("%d equal items are left", got)
	}
}

func BenchmarkSorted(b *testing.B) {
	items := rand.Perm(30_000)
	for name, threads := range map[string]int{"all": runtime.GOMAXPROCS(0), "one": 1} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sorted(slices.Clone(items), cmp.Compare, threads)
			}
		})
	}
}
