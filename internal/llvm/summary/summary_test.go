package summary

import (
	"math"
	"slices"
	"testing"
)

func TestEntries(t *testing.T) {
	var b Builder
	for _, n := range []uint64{5000, 0, 4000, 5000, 500, 500, 5000} { // 20,000 in all
		b.Add(n)
	}
	want := []Entry{{0, 0, 0}, {100000, 5000, 3}, {750000, 5000, 3}, {750100, 4000, 4}, {999999, 500, 6}}
	if got := b.Entries([]uint64{0, 100000, 750000, 750100, 999999}); !slices.Equal(got, want) || b.Total != 20000 || b.Max != 5000 || b.Counts != 7 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSaturatedTotal(t *testing.T) {
	var b Builder
	b.Add(math.MaxUint64)
	b.Add(math.MaxUint64)
	if got, want := b.Entries([]uint64{999999})[0], (Entry{999999, math.MaxUint64, 2}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
