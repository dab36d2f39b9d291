package symbolmap

import (
	"encoding/binary"
	"slices"
)

// sortByWords sorts items that are keyed by a series of words, of which word returns the nth and whether there is one.
// Compare must agree with them, and decides the rest. Each word is kept beside an index, while comparing
// would fetch each item again for every doubling of their number: see BenchmarkSortByWords.
func sortByWords[T any](items []T, word func(item T, n int) (uint64, bool), compare func(a, b T) int) {
	if slices.IsSortedFunc(items, compare) {
		return
	}
	unsorted := slices.Clone(items)
	keys, scratch := make([]pairCount, len(items)), make([]pairCount, len(items))
	for i := range keys {
		keys[i].b = uint64(i)
	}
	// A span is keys whose first words, as many as depth, agree.
	type span struct{ start, end, depth int }
	for todo := []span{{0, len(keys), 0}}; len(todo) > 0; {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		part, more := keys[s.start:s.end], false
		const few = 4
		for i := 0; i < len(part) && len(part) > few; i++ {
			next, exists := word(unsorted[part[i].b], s.depth)
			part[i].a, more = next, more || exists
		}
		if !more {
			slices.SortFunc(part, func(x, y pairCount) int { return compare(unsorted[x.b], unsorted[y.b]) })
			continue
		}
		sortPairs(part, scratch)
		for start, end := s.start, s.start; start < s.end; start = end {
			for end < s.end && keys[end].a == keys[start].a {
				end++
			}
			if end-start > 1 {
				todo = append(todo, span{start, end, s.depth + 1})
			}
		}
	}
	for i, key := range keys {
		items[i] = unsorted[key.b]
	}
}

// wordOf returns the nth eight bytes of text, padded with zeros, as a number that sorts as they do.
func wordOf(text string, n int) (uint64, bool) {
	rest := text[min(8*n, len(text)):]
	if len(rest) >= 8 {
		return binary.BigEndian.Uint64([]byte(rest[:8])), true
	}
	var word [8]byte
	copy(word[:], rest)
	return binary.BigEndian.Uint64(word[:]), rest != ""
}

// wordOfSite goes by position, then name.
func wordOfSite(at Position, name *string, n int) (uint64, bool) {
	if n == 0 {
		return at.key(), true
	}
	return wordOf(*name, n-1)
}

// wordOfFunction goes by the name with a NUL after it, then the hash.
func wordOfFunction(f *Function, n int) (uint64, bool) {
	hashAt := len(f.Name)/8 + 1
	if n == hashAt {
		return f.Hash, true
	}
	word, _ := wordOf(f.Name, n)
	return word, n < hashAt
}
