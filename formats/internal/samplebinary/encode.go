package samplebinary

import (
	"encoding/binary"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/symbolmap"
)

// encoder keeps its first error, so that it writes straight down.
type encoder struct {
	*index
	liner sampleorder.Liner
	data  []byte
	err   error
	// fetched only makes the compiler keep what fetch loads.
	fetched uint64
	called  []string
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

func (e *encoder) length(n int) { e.number(uint64(n)) }

func (e *encoder) text(text string) { e.data = append(append(e.data, text...), 0) }

func (e *encoder) name(name string) { e.number(e.names.Number(name)) }

func (e *encoder) position(function string, at symbolmap.Position) {
	if at.Offset > sample.MaxOffset && e.err == nil {
		e.err = sample.OffsetError(function, at)
	}
	e.number(uint64(at.Offset))
	e.number(uint64(at.Discriminator))
}

// root refers to the root at a place in the model's order.
func (e *encoder) root(place int) {
	if e.samples.Contexts {
		e.length(place)
	} else {
		e.number(e.names.OfRoot(place))
	}
}

// fetch takes the cache misses of some roots all at once, as loads that nothing waits for overlap.
func (e *encoder) fetch(roots []placedRoot) {
	for _, root := range roots {
		if e.fetched += root.Total; !e.samples.Contexts {
			e.fetched += e.names.OfRoot(root.place)
		}
		for _, n := range root.Counts() {
			e.fetched += n
			break
		}
		for target := range root.Targets() {
			e.called = append(e.called, target.Name)
		}
	}
	e.names.Fetch(e.called)
	e.called = e.called[:0]
}

func (e *encoder) summary() {
	for _, n := range e.totals.Header() {
		e.number(n)
	}
	for _, entry := range e.totals.Entries {
		e.number(entry.Cutoff)
		e.number(entry.MinCount)
		e.number(entry.Counts)
	}
}

func (e *encoder) nameTable(hashed bool) {
	size := binary.MaxVarintLen64
	for _, name := range e.names.Sorted {
		size += max(len(name)+1, 8)
	}
	e.data = list.Grow(e.data, size)
	e.length(len(e.names.Sorted))
	for _, name := range e.names.Sorted {
		if hashed {
			e.data = binary.LittleEndian.AppendUint64(e.data, symbolmap.GUID(name))
		} else {
			e.text(name)
		}
	}
}

func (e *encoder) contextTable() {
	e.length(len(e.contexts()))
	for _, root := range e.contexts() {
		e.length(len(root.Callers) + 1)
		for _, caller := range root.Callers {
			e.name(caller.Name)
			e.position(caller.Name, caller.At)
		}
		e.name(root.Name())
		e.position(root.Name(), symbolmap.Position{})
	}
}

func (e *encoder) function(root placedRoot) {
	e.number(root.Head)
	e.root(root.place)
	e.body(root.Symbol)
}

func (e *encoder) body(s *symbolmap.Symbol) {
	lines, _, inlined := s.Len()
	e.data = list.Grow(e.data, 8*(lines+inlined))
	e.number(s.Total)
	e.length(lines)
	for line := range e.liner.Lines(s) {
		e.position(s.Name(), line.At)
		e.number(line.Count)
		e.length(len(line.Targets))
		for _, target := range line.Targets {
			e.name(target.Name)
			e.number(target.Count)
		}
	}
	e.length(inlined)
	for at, callee := range sampleorder.Inlined(s) {
		e.position(s.Name(), at)
		e.name(callee.Name())
		e.body(callee)
	}
	if !e.vtables {
		return
	}
	sites := sampleorder.VTableSites(s)
	e.length(len(sites))
	for _, site := range sites {
		e.position(s.Name(), site[0].At)
		e.length(len(site))
		for _, vtable := range site {
			e.name(vtable.Name)
			e.number(vtable.Count)
		}
	}
}

// offsetTable keeps each context beside those that extend it, as a compiler reads them together.
func (e *encoder) offsetTable(roots []placedRoot, offsets []int) {
	if e.samples.Contexts {
		inOrder, reordered := make([]placedRoot, len(roots)), make([]int, len(offsets))
		for i, root := range roots {
			inOrder[root.place], reordered[root.place] = root, offsets[i]
		}
		roots, offsets = inOrder, reordered
	}
	e.length(len(roots))
	for i, root := range roots {
		e.root(root.place)
		e.length(offsets[i])
	}
}

func (e *encoder) metadata(s *symbolmap.Symbol) {
	if e.samples.Probes {
		e.number(s.Checksum)
	}
	if e.attributes {
		e.number(uint64(s.Attributes))
	}
	if e.samples.Contexts {
		return
	}
	_, _, inlined := s.Len()
	e.length(inlined)
	for at, callee := range sampleorder.Inlined(s) {
		e.position(s.Name(), at)
		e.name(callee.Name())
		e.metadata(callee)
	}
}
