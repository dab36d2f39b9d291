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
	vtables bool
}

// NumberNames lists the names of all symbols, callers and call targets, and on request those of vtables.
func NumberNames(samples *symbolmap.Samples, vtables bool) Names {
	n := Names{vtables: vtables, numbers: make(map[string]uint64, 2*samples.Len())}
	for root := range samples.Roots() {
		for _, caller := range root.Callers {
			n.numbers[caller.Name] = 0
		}
		n.collect(root.Symbol)
	}
	n.Sorted = slices.AppendSeq(make([]string, 0, len(n.numbers)), maps.Keys(n.numbers))
	if slices.ContainsFunc(n.Sorted, symbolmap.IsGUID) {
		slices.SortFunc(n.Sorted, compareNames)
	} else {
		slices.Sort(n.Sorted)
	}
	for i, name := range n.Sorted {
		n.numbers[name] = uint64(i)
	}
	return n
}

func (n Names) collect(s *symbolmap.Symbol) {
	n.numbers[s.Name()] = 0
	for target := range s.Targets() {
		n.numbers[target.Name] = 0
	}
	if n.vtables {
		for _, vtable := range s.VTables() {
			n.numbers[vtable.Name] = 0
		}
	}
	for _, callee := range s.Inlined() {
		n.collect(callee)
	}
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
