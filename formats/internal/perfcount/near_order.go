package perfcount

import (
	"math/bits"
	"slices"
)

// inOrder yields the slots of sorted lists by edge. A map takes counts that come in order without sorting them.
func inOrder(lists [][]nearSlot, yield func(list int, s nearSlot)) {
	lists = slices.Clone(lists)
	for {
		least, edge := -1, uint64(0)
		for i, list := range lists {
			if len(list) > 0 && (least < 0 || list[0].edge < edge) {
				least, edge = i, list[0].edge
			}
		}
		if least < 0 {
			return
		}
		yield(least, lists[least][0])
		lists[least] = lists[least][1:]
	}
}

// sorted returns the near slots that have a count, by edge. They are no table after that.
func (t *tally) sorted() []nearSlot {
	n := 0
	for _, s := range t.near {
		t.near[n] = s
		n += int(min(s.count, 1))
	}
	sortSlots(t.near[:n])
	return t.near[:n]
}

// toRanges turns the slots of branches, in place, into those of their ranges, with the first and the last address as the edge.
func toRanges(slots []nearSlot) []nearSlot {
	ranges := slots[:0]
	for _, s := range slots {
		if r := s.record(); r.start != noAddress {
			ranges = append(ranges, nearSlot{uint64(r.start)<<32 | uint64(uint32(r.from)), s.tag | noRange, s.count})
		}
	}
	sortSlots(ranges)
	return ranges
}

// sortSlots is a radix sort in place: see BenchmarkSortSlots.
func sortSlots(slots []nearSlot) {
	const few, digitBits = 24, 8
	if len(slots) <= few {
		for i, s := range slots {
			for ; i > 0 && s.edge < slots[i-1].edge; i-- {
				slots[i] = slots[i-1]
			}
			slots[i] = s
		}
		return
	}
	low, high := slots[0].edge, slots[0].edge
	for _, s := range slots {
		low, high = min(low, s.edge), max(high, s.edge)
	}
	if low == high {
		return
	}
	shift := max(bits.Len64(high-low)-min(digitBits, bits.Len(uint(len(slots)))-2), 0) & 63
	digit := func(s nearSlot) uint8 { return uint8((s.edge - low) >> shift) }
	var next, ends [1 << digitBits]int
	for _, s := range slots {
		ends[digit(s)]++
	}
	digits, start := int((high-low)>>shift)+1, 0
	for d := range digits {
		next[d], start = start, start+ends[d]
		ends[d] = start
	}
	// Each swap settles one slot, and none waits for the one before, as it would in following a cycle.
	for unsettled := true; unsettled; {
		unsettled = false
		for d := range digits {
			for i := next[d]; i < ends[d]; i++ {
				to := &next[digit(slots[i])]
				slots[i], slots[*to] = slots[*to], slots[i]
				*to++
			}
			unsettled = unsettled || next[d] < ends[d]
		}
	}
	start = 0
	for _, end := range ends[:digits] {
		if end-start > 1 {
			sortSlots(slots[start:end])
		}
		start = end
	}
}
