package sample

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/profconv/profconv/symbolmap"
)

// Names is the table by which a binary format refers to functions.
type Names struct {
	Sorted  []string
	numbers map[string]uint64
}

// NumberNames lists the names of all symbols, callers and call targets.
func NumberNames(samples *symbolmap.Samples) Names {
	numbers := make(map[string]uint64, samples.Len())
	for root := range samples.Roots() {
		for _, caller := range root.Callers {
			numbers[caller.Name] = 0
		}
		for s := range root.Tree() {
			numbers[s.Name()] = 0
			for target := range s.Targets() {
				numbers[target.Name] = 0
			}
		}
	}
	sorted := slices.SortedFunc(maps.Keys(numbers), compareNames)
	for i, name := range sorted {
		numbers[name] = uint64(i)
	}
	return Names{sorted, numbers}
}

// Number returns the index of a name in Sorted.
func (n Names) Number(name string) uint64 { return n.numbers[name] }

// Hashed returns how many of the names are GUIDs.
func (n Names) Hashed() (hashed int) {
	for hashed < len(n.Sorted) && symbolmap.IsGUID(n.Sorted[hashed]) {
		hashed++
	}
	return hashed
}

// compareNames is LLVM's order: GUIDs by value, then names.
func compareNames(a, b string) int {
	switch hashedA, hashedB := symbolmap.IsGUID(a), symbolmap.IsGUID(b); {
	case hashedA && hashedB && len(a) != len(b):
		return cmp.Compare(len(a), len(b))
	case hashedA == hashedB:
		return strings.Compare(a, b)
	case hashedA:
		return -1
	}
	return 1
}

// Interner keeps one copy of each name that a reader meets.
type Interner map[string]string

// Intern returns the copy of a name.
func (names Interner) Intern(name []byte) string {
	known, found := names[string(name)]
	if !found {
		known = string(name)
		names[known] = known
	}
	return known
}
