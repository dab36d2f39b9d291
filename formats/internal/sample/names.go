// Package sample holds what the codecs of sample profiles share.
package sample

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/symbolmap"
)

// Names is the table by which a binary format refers to functions.
type Names struct {
	Sorted []string
	// Attributes and VTables say whether any symbol has some, which the walk for the names finds at no cost.
	Attributes, VTables bool

	met *Interner
	// places has the index in Sorted of each name that was met.
	places []uint32
}

// NumberNames lists the names of all symbols, callers and call targets, and on request those of vtables.
func NumberNames(samples *symbolmap.Samples, vtables bool) Names {
	n, roots := Names{met: &Interner{}}, slices.AppendSeq(make([]symbolmap.Root, 0, samples.Len()), samples.Roots())
	n.met.grow(2 << bits.Len(uint(samples.Len())))
	first := collector{met: n.met}
	for i := 0; i < len(roots) && !samples.Contexts; i++ {
		first.meet(roots[i].Name())
	}
	first.flush()
	inOrder := len(n.met.names)
	collectors := parallel.Parts(len(roots), 64, func(c *collector, start, end int) {
		if c.met == nil {
			c.known, c.met = n.met, &Interner{}
		}
		for _, root := range roots[start:end] {
			for _, caller := range root.Callers {
				c.meet(caller.Name)
			}
			if samples.Contexts {
				c.meet(root.Name())
			}
			c.collect(root.Symbol, vtables)
		}
		c.flush()
	})
	for _, c := range collectors {
		n.Attributes, n.VTables = n.Attributes || c.attributes, n.VTables || c.vtables
		for _, name := range c.met.names {
			first.meet(name)
		}
	}
	first.flush()
	n.sort(inOrder)
	return n
}

// collector adds names to met, but for those that are known.
type collector struct {
	known, met          *Interner
	waiting             []string
	attributes, vtables bool
}

func (c *collector) meet(name string) {
	const enough = 256
	if c.waiting = append(c.waiting, name); len(c.waiting) == enough {
		c.flush()
	}
}

func (c *collector) flush() {
	cmp.Or(c.known, c.met).fetch(c.waiting, nil)
	for _, name := range c.waiting {
		c.met.add(name, c.known)
	}
	c.waiting = c.waiting[:0]
}

func (c *collector) collect(s *symbolmap.Symbol, vtables bool) {
	c.attributes = c.attributes || s.Attributes != 0
	for target := range s.Targets() {
		c.meet(target.Name)
	}
	for _, vtable := range s.VTables() {
		if c.vtables = true; vtables {
			c.meet(vtable.Name)
		}
	}
	for _, callee := range s.Inlined() {
		c.meet(callee.Name())
		c.collect(callee, vtables)
	}
}

// Fetch prepares for [Names.Number] of some names.
func (n *Names) Fetch(names []string) { n.met.fetch(names, n.places) }

// sort merges the first names, which came in the order of their bytes, with the others.
func (n *Names) sort(inOrder int) {
	met, compare := n.met.names, strings.Compare
	if slices.ContainsFunc(met, symbolmap.IsGUID) {
		inOrder, compare = 0, sampleorder.CompareNames
	}
	type numbered struct {
		name   string
		number int
	}
	others := make([]numbered, len(met)-inOrder)
	for i := range others {
		others[i] = numbered{met[inOrder+i], inOrder + i}
	}
	others = parallel.Sorted(others, func(a, b numbered) int { return compare(a.name, b.name) })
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
