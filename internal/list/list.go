// Package list grows long slices with fewer fresh pages than append, each of which costs more than filling it.
package list

// Append doubles a full slice. append grows a long one by only a quarter, which copies it five times over: see BenchmarkAppend.
func Append[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = append(make([]T, 0, 2*len(items)+1), items...)
	}
	return append(items, item)
}

// Zeros is make for a table that is read before it is written. A fresh page would then fault twice,
// and the second time interrupt every other core: see BenchmarkZeros.
func Zeros[T any](n int) []T {
	items := make([]T, n)
	clear(items)
	return items
}

// Grow is slices.Grow, but leaves the room untouched.
func Grow[T any](items []T, n int) []T {
	if cap(items)-len(items) >= n {
		return items
	}
	return append(make([]T, 0, max(len(items)+n, 2*cap(items))), items...)
}
