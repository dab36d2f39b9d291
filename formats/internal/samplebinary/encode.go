package samplebinary

import (
	"encoding/binary"
	"slices"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/sampleinfo"
	"github.com/profconv/profconv/internal/summary"
	"github.com/profconv/profconv/symbolmap"
)

// index numbers the names and contexts of a profile, and notes what else a writer must know beforehand.
type index struct {
	samples *symbolmap.Samples
	// roots are in the order of their names or contexts.
	roots    []symbolmap.Root
	names    sample.Names
	contexts map[*symbolmap.Symbol]uint64
	// attributes says that every symbol is written with its attributes.
	attributes bool
}

func newIndex(samples *symbolmap.Samples) *index {
	x := &index{
		samples: samples, roots: slices.Collect(samples.Roots()), names: sample.NumberNames(samples),
		contexts: map[*symbolmap.Symbol]uint64{},
	}
	if samples.Contexts {
		for i, root := range x.roots {
			x.contexts[root.Symbol] = uint64(i)
		}
	}
	x.attributes = samples.Contexts || samples.PreInlined || slices.ContainsFunc(x.roots, hasAttributes)
	return x
}

func hasAttributes(root symbolmap.Root) bool {
	for s := range root.Tree() {
		if s.Attributes != 0 {
			return true
		}
	}
	return false
}

// encoder keeps its first error, so that it writes straight down.
type encoder struct {
	*index
	liner sample.Liner
	data  []byte
	err   error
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

func (e *encoder) root(root symbolmap.Root) {
	if e.samples.Contexts {
		e.number(e.contexts[root.Symbol])
	} else {
		e.name(root.Name())
	}
}

func (e *encoder) summary() {
	s := sampleinfo.Summarize(e.samples, summary.Cutoffs)
	for _, n := range s.Header() {
		e.number(n)
	}
	for _, entry := range s.Entries {
		e.number(entry.Cutoff)
		e.number(entry.MinCount)
		e.number(entry.Counts)
	}
}

func (e *encoder) nameTable(hashed bool) {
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
	e.length(len(e.contexts))
	for _, root := range e.roots[:len(e.contexts)] {
		e.length(len(root.Callers) + 1)
		for _, caller := range root.Callers {
			e.name(caller.Name)
			e.position(caller.Name, caller.At)
		}
		e.name(root.Name())
		e.position(root.Name(), symbolmap.Position{})
	}
}

// profiles returns where each root starts.
func (e *encoder) profiles(roots []symbolmap.Root) map[*symbolmap.Symbol]int {
	offsets := make(map[*symbolmap.Symbol]int, len(roots))
	for _, root := range roots {
		offsets[root.Symbol] = len(e.data)
		e.number(root.Head)
		e.root(root)
		e.body(root.Symbol)
	}
	return offsets
}

func (e *encoder) body(s *symbolmap.Symbol) {
	lines, _, inlined := s.Len()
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
	for at, callee := range sample.Inlined(s) {
		e.position(s.Name(), at)
		e.name(callee.Name())
		e.body(callee)
	}
}

func (e *encoder) offsetTable(roots []symbolmap.Root, offsets map[*symbolmap.Symbol]int) {
	if e.samples.Contexts {
		roots = e.roots
	}
	e.length(len(roots))
	for _, root := range roots {
		e.root(root)
		e.length(offsets[root.Symbol])
	}
}

func (e *encoder) metadataTable() {
	if e.samples.Probes || e.attributes {
		for _, root := range e.roots {
			e.root(root)
			e.metadata(root.Symbol)
		}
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
	for at, callee := range sample.Inlined(s) {
		e.position(s.Name(), at)
		e.name(callee.Name())
		e.metadata(callee)
	}
}
