package weight

import (
	"cmp"
	"slices"
)

// SortHeaviest sorts items by descending weight, and keeps the order of equals. It asks for each weight once, and
// sorts on the bytes in which they differ, so its time is linear: see BenchmarkSortHeaviest.
func SortHeaviest[T any](items []T, weight func(T) uint64) {
	const few = 64
	if len(items) < few {
		slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(weight(b), weight(a)) })
		return
	}
	type key struct {
		lightness uint64
		from      int
	}
	keys, spare := make([]key, len(items)), make([]key, len(items))
	var differing uint64
	for i, item := range items {
		keys[i] = key{^weight(item), i}
		differing |= keys[i].lightness ^ keys[0].lightness
	}
	for shift := 0; shift < 64; shift += 8 {
		if uint8(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, k := range keys {
			next[uint8(k.lightness>>shift)]++
		}
		start := 0
		for digit, n := range next {
			next[digit], start = start, start+n
		}
		for _, k := range keys {
			digit := uint8(k.lightness >> shift)
			spare[next[digit]] = k
			next[digit]++
		}
		keys, spare = spare, keys
	}
	unsorted := slices.Clone(items)
	for i, k := range keys {
		items[i] = unsorted[k.from]
	}
}
