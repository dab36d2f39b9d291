package frames

import (
	"slices"
	"testing"
)

func TestDivide(t *testing.T) {
	if got := divide(10, []candidate{{weight: 15}, {weight: 4}, {weight: 1}}); !slices.Equal(got, []uint64{8, 2, 0}) {
		t.Errorf("10 by 15:4:1 gives %v", got)
	}
	if got := divide(1<<64-1, []candidate{{weight: 9}, {weight: 9}}); !slices.Equal(got, []uint64{1 << 63, 1<<63 - 1}) {
		t.Errorf("the largest count in halves gives %v", got)
	}
}
