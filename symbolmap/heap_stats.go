package symbolmap

import (
	"iter"
	"math/bits"
)

// HeapField is a statistic of an allocation context. The values are the tags of LLVM's MemProf.
type HeapField uint8

// The statistics. Times are in milliseconds. Merging keeps the least of each Min, the greatest of
// each Max, timestamp and id, and the sum of the rest.
const (
	AllocCount HeapField = iota + 1
	TotalAccessCount
	MinAccessCount
	MaxAccessCount
	TotalSize
	MinSize
	MaxSize
	AllocTimestamp
	DeallocTimestamp
	TotalLifetime
	MinLifetime
	MaxLifetime
	AllocCPUID
	DeallocCPUID
	NumMigratedCPU
	NumLifetimeOverlaps
	NumSameAllocCPU
	NumSameDeallocCPU
	DataTypeID
	TotalAccessDensity
	MinAccessDensity
	MaxAccessDensity
	TotalLifetimeAccessDensity
	MinLifetimeAccessDensity
	MaxLifetimeAccessDensity

	heapFieldEnd
)

// Sets of fields, by how they merge. All others keep the greatest.
const (
	summedFields uint32 = 1<<AllocCount | 1<<TotalAccessCount | 1<<TotalSize | 1<<TotalLifetime |
		1<<NumMigratedCPU | 1<<NumLifetimeOverlaps | 1<<NumSameAllocCPU | 1<<NumSameDeallocCPU |
		1<<TotalAccessDensity | 1<<TotalLifetimeAccessDensity
	leastFields uint32 = 1<<MinAccessCount | 1<<MinSize | 1<<MinLifetime | 1<<MinAccessDensity | 1<<MinLifetimeAccessDensity
)

// HeapStats is what is known of the blocks of one allocation context: LLVM's MemInfoBlock.
// A field that was never set is unknown, and changes nothing in a merge.
// Every field has 64 bits here, so a writer of narrower ones must scale a count down together with its totals.
type HeapStats struct {
	// Histogram counts the accesses to each 8 bytes of the blocks. Merging adds entry by entry.
	Histogram []uint64

	known  uint32
	values [heapFieldEnd]uint64
}

// Set makes a field known.
func (s *HeapStats) Set(field HeapField, value uint64) {
	s.values[field] = value
	s.known |= 1 << field
}

// Get returns the value of a field, and whether it is known.
func (s *HeapStats) Get(field HeapField) (uint64, bool) {
	return s.values[field], s.known&(1<<field) != 0
}

// Fields yields the known fields and their values, in order.
func (s *HeapStats) Fields() iter.Seq2[HeapField, uint64] {
	return func(yield func(HeapField, uint64) bool) {
		for rest := s.known; rest != 0; rest &= rest - 1 {
			if field := HeapField(bits.TrailingZeros32(rest)); !yield(field, s.values[field]) {
				return
			}
		}
	}
}

// Add merges other into s, each field by its rule.
func (s *HeapStats) Add(other *HeapStats) {
	for field, value := range other.Fields() {
		if own, known := s.Get(field); known {
			value = field.merge(own, value)
		}
		s.Set(field, value)
	}
	s.Histogram = addHistograms(s.Histogram, other.Histogram)
}

func (f HeapField) merge(a, b uint64) uint64 {
	switch {
	case summedFields&(1<<f) != 0:
		return Add(a, b)
	case leastFields&(1<<f) != 0:
		return min(a, b)
	}
	return max(a, b)
}

func addHistograms(sum, other []uint64) []uint64 {
	if missing := len(other) - len(sum); missing > 0 {
		sum = append(sum, make([]uint64, missing)...)
	}
	for i, n := range other {
		sum[i] = Add(sum[i], n)
	}
	return sum
}

// Scale changes the count, and reports whether any allocation is left. The means decide what is cold, so the sums follow the rounded count.
func (s *HeapStats) Scale(scale func(uint64) uint64) bool {
	if before := s.values[AllocCount]; before > 0 {
		after := scale(before)
		if after == 0 {
			return false
		}
		scale = func(n uint64) uint64 { return carryingRatio(after, before)(n) }
	}
	for field, value := range s.Fields() {
		if summedFields&(1<<field) != 0 {
			s.values[field] = scale(value)
		}
	}
	for i, n := range s.Histogram {
		s.Histogram[i] = scale(n)
	}
	return true
}
