package samplebinary

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// entry is one count of a function. A function is a list of them, in which each inlined symbol comes before
// its own entries; the first is the function's total. The list has no pointers, and is read straight through.
type entry struct {
	key
	count uint64
}

// key is two words, so that it compares at once.
type key struct {
	// place is the kind, above the offset and the discriminator.
	place uint64
	// owner is the index of the entry of the symbol that has this one, and name a number in a table of names.
	owner, name uint32
}

// The kinds of entry.
const (
	countEntry = iota
	targetEntry
	inlinedEntry
	vtableEntry
	entryKinds

	kindShift = 62
)

func (k key) kind() uint64 { return k.place >> kindShift }

func (k key) position() symbolmap.Position {
	return symbolmap.Position{Offset: uint32(uint16(k.place >> 32)), Discriminator: uint32(k.place)}
}

// planter turns entries into symbols. It keeps its storage from one function to the next.
type planter struct{ owners []owner }

type owner struct {
	symbol *symbolmap.Symbol
	sizes  [entryKinds]int32
}

// plant adds a function to s.
func (p *planter) plant(s *symbolmap.Symbol, head uint64, entries []entry, names []string) {
	p.owners = slices.Grow(p.owners[:0], len(entries))[:len(entries)]
	owners := p.owners
	clear(owners)
	for _, e := range entries[1:] {
		owners[e.owner].sizes[e.kind()]++
	}
	s.Head = symbolmap.Add(s.Head, head)
	owners[0].start(s, entries[0].count)
	for i, e := range entries[1:] {
		switch s := owners[e.owner].symbol; e.kind() {
		case countEntry:
			s.AddCount(e.position(), e.count)
		case targetEntry:
			s.AddTarget(e.position(), names[e.name], e.count)
		case inlinedEntry:
			owners[i+1].start(s.Inline(e.position(), names[e.name]), e.count)
		case vtableEntry:
			s.AddVTable(e.position(), names[e.name], e.count)
		}
	}
}

func (o *owner) start(s *symbolmap.Symbol, total uint64) {
	o.symbol, s.Total = s, symbolmap.Add(s.Total, total)
	s.Grow(int(o.sizes[countEntry]), int(o.sizes[targetEntry]), int(o.sizes[inlinedEntry]))
}
