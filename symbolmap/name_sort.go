package symbolmap

import (
	"encoding/binary"
	"slices"
	"strings"
)

// sortByName sorts items by name, and those of one name by tie, which may be nil if there are none.
// It sorts on eight bytes at a time, kept beside each index. Comparing whole names would fetch each
// of them again for every doubling of their number: see BenchmarkSortByName.
func sortByName[T any](items []T, name func(T) string, tie func(a, b T) int) {
	compare := func(a, b T) int {
		if order := strings.Compare(name(a), name(b)); order != 0 || tie == nil {
			return order
		}
		return tie(a, b)
	}
	if slices.IsSortedFunc(items, compare) {
		return
	}
	unsorted := slices.Clone(items)
	keys, scratch := make([]pairCount, len(items)), make([]pairCount, len(items))
	for i := range keys {
		keys[i].b = uint64(i)
	}
	// A span is keys whose names agree up to depth.
	type span struct{ start, end, depth int }
	for todo := []span{{0, len(keys), 0}}; len(todo) > 0; {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		part, longest := keys[s.start:s.end], 0
		const few = 4
		for i := 0; i < len(part) && len(part) > few; i++ {
			text := name(unsorted[part[i].b])
			part[i].a, longest = wordAt(text, s.depth), max(longest, len(text))
		}
		if longest <= s.depth {
			slices.SortFunc(part, func(x, y pairCount) int { return compare(unsorted[x.b], unsorted[y.b]) })
			continue
		}
		sortPairs(part, scratch)
		for start, end := s.start, s.start; start < s.end; start = end {
			for end < s.end && keys[end].a == keys[start].a {
				end++
			}
			if end-start > 1 {
				todo = append(todo, span{start, end, s.depth + 8})
			}
		}
	}
	for i, key := range keys {
		items[i] = unsorted[key.b]
	}
}

// wordAt returns eight bytes of text, padded with zeros, as a number that sorts as they do.
func wordAt(text string, at int) uint64 {
	if at+8 <= len(text) {
		return binary.BigEndian.Uint64([]byte(text[at : at+8]))
	}
	var word [8]byte
	copy(word[:], text[min(at, len(text)):])
	return binary.BigEndian.Uint64(word[:])
}
