package symbolmap

import (
	"iter"
	"maps"
	"math"
	"slices"
)

// HeapTable is rows of statistics that have no stacks yet, so that a reader can decode the two side by side.
// See [Allocations.AddTable].
type HeapTable struct {
	// A column exists only once it has a value that is not zero, and most need only their low halves,
	// so a row takes at most a third of its size.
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
		c.grow(room)
	}
	(*c)[row] = value
}

func (c *column) grow(room int) {
	if cap(*c) < room {
		*c = append(make(column, 0, room), *c...)
	}
	*c = (*c)[:room]
}

// Grow makes room for that many more rows.
func (t *HeapTable) Grow(rows int) {
	if len(t.known)+rows > cap(t.known) {
		t.known = slices.Grow(t.known, max(rows, len(t.known)/2, 8))
	}
}

// Append adds a row. It keeps no reference to the statistics.
func (t *HeapTable) Append(s *HeapStats) {
	t.Grow(1)
	row := len(t.known)
	t.known = append(t.known, s.known)
	for field := range heapFieldEnd {
		// Zeros are not stored, which leaves the pages of sparse columns untouched.
		if value, low := s.values[field], t.low[field]; value == 0 {
			continue
		} else if row < len(low) && value <= math.MaxUint32 {
			low[row] = uint32(value)
		} else {
			t.set(row, field, value)
		}
	}
	if len(s.Histogram) > 0 {
		t.setHistogram(row, slices.Clone(s.Histogram))
	}
}

func (t *HeapTable) appendAll(other *HeapTable) {
	t.Grow(len(other.known))
	start := len(t.known)
	t.known = append(t.known, other.known...)
	join := func(c *column, more column) {
		if len(more) > 0 {
			c.grow(cap(t.known))
			copy((*c)[start:], more)
		}
	}
	for field := range heapFieldEnd {
		join(&t.low[field], other.low[field])
		join(&t.high[field], other.high[field])
	}
	for row, histogram := range other.histograms {
		t.setHistogram(start+row, histogram)
	}
}

func (t *HeapTable) value(row int, field HeapField) uint64 {
	return uint64(t.high[field].at(row))<<32 | uint64(t.low[field].at(row))
}

func (t *HeapTable) set(row int, field HeapField, value uint64) {
	t.low[field].set(row, uint32(value), cap(t.known))
	t.high[field].set(row, uint32(value>>32), cap(t.known))
}

func (t *HeapTable) setHistogram(row int, histogram []uint64) {
	if len(histogram) == 0 {
		return
	}
	if t.histograms == nil {
		t.histograms = map[int][]uint64{}
	}
	t.histograms[row] = histogram
}

// load shares the histogram with the table.
func (t *HeapTable) load(row int, s *HeapStats) {
	*s = HeapStats{known: t.known[row], Histogram: t.histograms[row]}
	for field := range s.Fields() {
		s.values[field] = t.value(row, field)
	}
}

// store takes over the histogram.
func (t *HeapTable) store(row int, s *HeapStats) {
	t.known[row] = s.known
	for field, value := range s.Fields() {
		t.set(row, field, value)
	}
	t.setHistogram(row, s.Histogram)
}

// addRows merges the second row of each pair into the first. It goes by column, as one fits a cache and the table does not.
func (t *HeapTable) addRows(pairs [][2]uint32) {
	for field := range heapFieldEnd {
		bit := uint32(1) << field
		for _, pair := range pairs {
			into, from := int(pair[0]), int(pair[1])
			if t.known[from]&bit == 0 {
				continue
			}
			value := t.value(from, field)
			if t.known[into]&bit != 0 {
				value = field.merge(t.value(into, field), value)
			}
			t.known[into] |= bit
			t.set(into, field, value)
		}
	}
	for _, pair := range pairs {
		t.setHistogram(int(pair[0]), addHistograms(t.histograms[int(pair[0])], t.histograms[int(pair[1])]))
	}
}

// keep leaves the given rows, which rise.
func (t *HeapTable) keep(rows []uint32) {
	t.known = pick(t.known, rows)
	for field := range heapFieldEnd {
		t.low[field], t.high[field] = pick(t.low[field], rows), pick(t.high[field], rows)
	}
	histograms := maps.Clone(t.histograms)
	clear(t.histograms)
	for i, row := range rows {
		t.setHistogram(i, histograms[int(row)])
	}
}

// saturated yields a row once for each of its sums that has the largest value.
func (t *HeapTable) saturated() iter.Seq[int] {
	return func(yield func(int) bool) {
		for field := range heapFieldEnd {
			for row := 0; row < len(t.high[field]) && summedFields&(1<<field) != 0; row++ {
				if t.value(row, field) == math.MaxUint64 && !yield(row) {
					return
				}
			}
		}
	}
}
