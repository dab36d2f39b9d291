package weight

import (
	"math"
	"testing"
)

func TestRatio(t *testing.T) {
	for _, c := range [][4]uint64{
		{10, 1, 4, 3}, {9, 1, 4, 2}, {1, 1, 1000, 1}, {0, 5, 1, 0},
		{1 << 62, 1 << 40, 1 << 41, 1 << 61}, {1 << 62, 8, 1, math.MaxUint64},
	} {
		if got := Ratio(c[1], c[2])(c[0]); got != c[3] {
			t.Errorf("%d * %d / %d: got %d, want %d", c[0], c[1], c[2], got, c[3])
		}
	}
}
