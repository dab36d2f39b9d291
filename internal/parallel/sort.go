package parallel

import (
	"runtime"
	"slices"
)

// Sorted sorts the parts of a long list side by side, and merges them. It uses up the list: see BenchmarkSorted.
func Sorted[T any](items []T, compare func(a, b T) int) []T {
	return sorted(items, compare, runtime.GOMAXPROCS(0))
}

func sorted[T any](items []T, compare func(a, b T) int, threads int) []T {
	const worthwhile = 1 << 11
	if len(items) < worthwhile || threads < 2 {
		slices.SortFunc(items, compare)
		return items
	}
	low, high := items[:len(items)/2], items[len(items)/2:]
	Do(func() { low = sorted(low, compare, threads/2) }, func() { high = sorted(high, compare, threads/2) })
	merged := make([]T, 0, len(items))
	for len(low) > 0 && len(high) > 0 {
		if compare(high[0], low[0]) < 0 {
			merged, high = append(merged, high[0]), high[1:]
		} else {
			merged, low = append(merged, low[0]), low[1:]
		}
	}
	return append(append(merged, low...), high...)
}
