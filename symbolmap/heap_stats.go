package symbolmap

import (
	"iter"
	"math"
	"math/bits"
	"slices"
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
		switch own, known := s.Get(field); {
		case !known:
		case summedFields&(1<<field) != 0:
			value = Add(own, value)
		case leastFields&(1<<field) != 0:
			value = min(own, value)
		default:
			value = max(own, value)
		}
		s.Set(field, value)
	}
	if missing := len(other.Histogram) - len(s.Histogram); missing > 0 {
		s.Histogram = append(s.Histogram, make([]uint64, missing)...)
	}
	for i, n := range other.Histogram {
		s.Histogram[i] = Add(s.Histogram[i], n)
	}
}

// scale reports whether any allocation is left. The means decide what is cold, so the sums follow the rounded count.
func (s *HeapStats) scale(scale func(uint64) uint64) bool {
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

// statsTable holds rows of statistics by column. A column exists only once it has a value that is not zero,
// and most need only their low halves, so a row takes at most a third of its size.
type statsTable struct {
	known      []uint32
	low, high  [heapFieldEnd]column
	histograms map[int][]uint64
}

// column reads as zero beyond its end.
type column []uint32

func (c column) at(row int) uint32 {
	if row < len(c) {
		return c[row]
	}
	return 0
}

// set takes the number of rows that the table has room for.
func (c *column) set(row int, value uint32, room int) {
	if row >= len(*c) {
		if value == 0 {
			return
		}
		*c = append(make(column, 0, room), *c...)[:room]
	}
	(*c)[row] = value
}

func (t *statsTable) value(row int, field HeapField) uint64 {
	return uint64(t.high[field].at(row))<<32 | uint64(t.low[field].at(row))
}

// load shares the histogram with the table.
func (t *statsTable) load(row int, s *HeapStats) {
	*s = HeapStats{known: t.known[row], Histogram: t.histograms[row]}
	for field := range s.Fields() {
		s.values[field] = t.value(row, field)
	}
}

// store takes over the histogram. The row may be the one after the last.
func (t *statsTable) store(row int, s *HeapStats) {
	if row == len(t.known) {
		if row == cap(t.known) {
			t.known = slices.Grow(t.known, max(row, 8))
		}
		t.known = t.known[:row+1]
	}
	t.known[row] = s.known
	for field, value := range s.Fields() {
		t.low[field].set(row, uint32(value), cap(t.known))
		t.high[field].set(row, uint32(value>>32), cap(t.known))
	}
	if len(s.Histogram) > 0 {
		if t.histograms == nil {
			t.histograms = map[int][]uint64{}
		}
		t.histograms[row] = s.Histogram
	}
}

// keep leaves the given rows, in that order.
func (t *statsTable) keep(rows []int) {
	pick := func(from column) (picked column) {
		for i := 0; i < len(rows) && from != nil; i++ {
			picked.set(i, from.at(rows[i]), len(rows))
		}
		return picked
	}
	for field := range heapFieldEnd {
		t.low[field], t.high[field] = pick(t.low[field]), pick(t.high[field])
	}
	known, histograms := make([]uint32, len(rows)), map[int][]uint64{}
	for i, row := range rows {
		known[i] = t.known[row]
		if histogram, found := t.histograms[row]; found {
			histograms[i] = histogram
		}
	}
	t.known, t.histograms = known, histograms
}

func (t *statsTable) saturated(row int) bool {
	for field := range heapFieldEnd {
		if summedFields&(1<<field) != 0 && t.value(row, field) == math.MaxUint64 {
			return true
		}
	}
	return false
}
