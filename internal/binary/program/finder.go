package program

import "math/bits"

// finder searches sorted addresses. It starts from a table by their upper bits, which spares most misses of the cache: see BenchmarkFinder.
type finder struct {
	starts []uint64
	shift  uint8
	// before has the number of starts below each bucket.
	before []int32
}

func newFinder(starts []uint64) finder {
	f := finder{starts: starts}
	if len(starts) == 0 {
		return f
	}
	extent := starts[len(starts)-1] - starts[0]
	f.shift = uint8(max(bits.Len64(extent)-bits.Len(uint(len(starts))), 0))
	f.before = make([]int32, extent>>f.shift+2)
	for _, start := range starts {
		f.before[(start-starts[0])>>f.shift+1]++
	}
	for i := 1; i < len(f.before); i++ {
		f.before[i] += f.before[i-1]
	}
	return f
}

// last returns the index of the last start that is not above an address, or -1.
func (f *finder) last(address uint64) int {
	if len(f.starts) == 0 || address < f.starts[0] {
		return -1
	}
	bucket := min((address-f.starts[0])>>f.shift, uint64(len(f.before)-2))
	low, high := int(f.before[bucket]), int(f.before[bucket+1])
	for low < high {
		if middle := (low + high) / 2; f.starts[middle] <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}
