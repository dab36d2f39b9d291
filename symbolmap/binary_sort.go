package symbolmap

import (
	"math/bits"
	"slices"
)

// sortPairs is a radix sort on the first halves, which nearly decide the order. It is several
// times faster than comparing for the hundreds of thousands of ranges of a large program: see BenchmarkSortPairs.
func sortPairs(items, scratch []pairCount) {
	const few, digitBits = 24, 8
	if len(items) <= few {
		insertPairs(items)
		return
	}
	low, high := items[0].a, items[0].a
	for _, item := range items {
		low, high = min(low, item.a), max(high, item.a)
	}
	if low == high {
		slices.SortFunc(items, comparePairs)
		return
	}
	shift := max(bits.Len64(high-low)-digitBits, 0)
	digit := func(item pairCount) uint8 { return uint8((item.a - low) >> shift) }
	var next [1 << digitBits]int
	for _, item := range items {
		next[digit(item)]++
	}
	start := 0
	for d, size := range next {
		next[d], start = start, start+size
	}
	copy(scratch, items)
	for _, item := range scratch[:len(items)] {
		items[next[digit(item)]] = item
		next[digit(item)]++
	}
	start = 0
	for _, end := range next {
		if end-start > 1 {
			sortPairs(items[start:end], scratch)
		}
		start = end
	}
}

func insertPairs(items []pairCount) {
	for i, item := range items {
		for ; i > 0 && (item.a < items[i-1].a || item.a == items[i-1].a && item.b < items[i-1].b); i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}

// mergePairs writes the sum of two sorted lists to the start of into, which has room for both.
// Equal keys within the second add up too.
func mergePairs(into, distinct, more []pairCount) []pairCount {
	into = into[:0]
	for _, item := range more {
		for len(distinct) > 0 && (distinct[0].a < item.a || distinct[0].a == item.a && distinct[0].b <= item.b) {
			into, distinct = append(into, distinct[0]), distinct[1:]
		}
		if last := len(into) - 1; last >= 0 && into[last].a == item.a && into[last].b == item.b {
			into[last].n = Add(into[last].n, item.n)
		} else {
			into = append(into, item)
		}
	}
	return append(into, distinct...)
}
