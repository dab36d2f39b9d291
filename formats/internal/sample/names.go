package sample

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/profconv/profconv/symbolmap"
)

// Names is the table by which a binary format refers to functions.
type Names struct {
	Sorted []string
	// Attributes and VTables say whether any symbol has some, which the walk for the names finds at no cost.
	Attributes, VTables bool

	met *Interner
	// waiting are names that are yet to be added to met.
	waiting []string
	// places has the index in Sorted of each name that was met.
	places []uint32
}

// NumberNames lists the names of all symbols, callers and call targets, and on request those of vtables.
func NumberNames(samples *symbolmap.Samples, vtables bool) Names {
	n := Names{met: &Interner{}}
	if !samples.Contexts {
		n.met.grow(2 << bits.Len(uint(samples.Len())))
		for root := range samples.Roots() {
			n.meet(root.Name())
		}
	}
	n.flush()
	inOrder := len(n.met.names)
	for root := range samples.Roots() {
		for _, caller := range root.Callers {
			n.meet(caller.Name)
		}
		if samples.Contexts {
			n.meet(root.Name())
		}
		n.collect(root.Symbol, vtables)
	}
	n.flush()
	n.sort(inOrder)
	return n
}

func (n *Names) meet(name string) {
	const enough = 256
	if n.waiting = append(n.waiting, name); len(n.waiting) == enough {
		n.flush()
	}
}

func (n *Names) flush() {
	n.met.fetch(n.waiting, nil)
	for _, name := range n.waiting {
		n.met.add(name)
	}
	n.waiting = n.waiting[:0]
}

// Fetch prepares for [Names.Number] of some names.
func (n *Names) Fetch(names []string) { n.met.fetch(names, n.places) }

func (n *Names) collect(s *symbolmap.Symbol, vtables bool) {
	n.Attributes = n.Attributes || s.Attributes != 0
	for target := range s.Targets() {
		n.meet(target.Name)
	}
	for _, vtable := range s.VTables() {
		if n.VTables = true; vtables {
			n.meet(vtable.Name)
		}
	}
	for _, callee := range s.Inlined() {
		n.meet(callee.Name())
		n.collect(callee, vtables)
	}
}

// sort merges the first names, which came in the order of their bytes, with the others.
func (n *Names) sort(inOrder int) {
	met, compare := n.met.names, strings.Compare
	if slices.ContainsFunc(met, symbolmap.IsGUID) {
		inOrder, compare = 0, compareNames
	}
	type numbered struct {
		name   string
		number int
	}
	others := make([]numbered, len(met)-inOrder)
	for i := range others {
		others[i] = numbered{met[inOrder+i], inOrder + i}
	}
	slices.SortFunc(others, func(a, b numbered) int { return compare(a.name, b.name) })
	n.Sorted, n.places = make([]string, len(met)), make([]uint32, len(met))
	first := 0
	for place := range n.Sorted {
		number := first
		if first < inOrder && (len(others) == 0 || met[first] < others[0].name) {
			first++
		} else {
			number, others = others[0].number, others[1:]
		}
		n.Sorted[place], n.places[number] = met[number], uint32(place)
	}
}

// Number returns the index in Sorted of a name that is there.
func (n *Names) Number(name string) uint64 { return uint64(n.places[n.met.known(name)]) }

// OfRoot is [Names.Number] for the root at a place in the model's order, in a profile without contexts.
func (n *Names) OfRoot(place int) uint64 { return uint64(n.places[place]) }

// Hashed returns how many of the names are GUIDs.
func (n *Names) Hashed() (hashed int) {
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
