package program

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
)

// Text is the instructions of a program. Only chunks that were loaded are decoded; elsewhere there seem to be none.
type Text struct {
	// Marks are for [insn.Sweep].
	Marks insn.Marks

	arch     objfile.Arch
	sections []textSection
	chunks   []chunk
	// starts are those of chunks.
	starts finder
	// recent is the chunk that Want found last.
	recent dwarf.Range
}

type textSection struct {
	start, end uint64
	code       []byte
	// shapes has a byte for each of code: size and kind where an instruction starts, else zero.
	shapes []uint8
}

// chunk is the code from one symbol to the next. Decoding starts afresh at each, so data in the text does no lasting harm.
type chunk struct {
	start, end      uint64
	symbols         []objfile.Symbol
	wanted, decoded bool
	// spare says that it is wanted only for the functions in it that have no linkage name.
	spare bool
}

func newText(code *objfile.File, symbols []objfile.Symbol) (*Text, error) {
	t := &Text{arch: code.Arch}
	for _, s := range code.Sections {
		// Stubs for calls into libraries count as part of the library.
		if !s.Executable || strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt" {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return nil, err
		}
		if end := s.Address + uint64(len(data)); end > s.Address {
			t.sections = append(t.sections, textSection{start: s.Address, end: end, code: data})
		}
	}
	slices.SortStableFunc(t.sections, func(a, b textSection) int { return cmp.Compare(a.start, b.start) })
	var end uint64
	t.sections = slices.DeleteFunc(t.sections, func(s textSection) bool { // overlays
		overlaps := s.start < end
		end = max(end, s.end)
		return overlaps
	})
	symbols = slices.DeleteFunc(slices.Clone(symbols), func(s objfile.Symbol) bool { return s.Section == nil || !s.Section.Executable })
	t.Marks = insn.MarksOf(code.Arch, symbols)
	symbols = slices.DeleteFunc(symbols, insn.IsLabel)
	symbols = parallel.Sorted(symbols, func(a, b objfile.Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return strings.Compare(a.Name, b.Name)
	})
	t.chunks = make([]chunk, 0, len(symbols)+len(t.sections))
	for i := range t.sections {
		s := &t.sections[i]
		s.shapes = make([]uint8, len(s.code))
		for len(symbols) > 0 && symbols[0].Address < s.start {
			symbols = symbols[1:]
		}
		for start := s.start; start < s.end; {
			n, end := 0, s.end
			for n < len(symbols) && symbols[n].Address == start {
				n++
			}
			if n < len(symbols) {
				end = min(end, symbols[n].Address)
			}
			t.chunks = append(t.chunks, chunk{start: start, end: end, symbols: symbols[:n]})
			start, symbols = end, symbols[n:]
		}
	}
	starts := make([]uint64, len(t.chunks))
	for i := range t.chunks {
		starts[i] = t.chunks[i].start
	}
	t.starts = newFinder(starts)
	// Nearly every lookup is in the largest section.
	slices.SortStableFunc(t.sections, func(a, b textSection) int { return cmp.Compare(len(b.code), len(a.code)) })
	return t, nil
}

func (t *Text) sectionAt(address uint64) *textSection {
	for i := range t.sections {
		if s := &t.sections[i]; address-s.start < s.end-s.start {
			return s
		}
	}
	return nil
}

// Contains reports whether an address is in the program's own code, loaded or not.
func (t *Text) Contains(address uint64) bool { return t.sectionAt(address) != nil }

// chunksIn returns the chunks that overlap the addresses from start up to end.
func (t *Text) chunksIn(start, end uint64) []chunk {
	first := t.starts.last(start)
	if first < 0 || t.chunks[first].end <= start {
		first++
	}
	last := first
	for last < len(t.chunks) && t.starts.starts[last] < end {
		last++
	}
	return t.chunks[first:last]
}

func (t *Text) decodeChunk(c *chunk) {
	s := t.sectionAt(c.start)
	for address, instruction := range t.Instructions(c.start) {
		if address >= c.end {
			break
		}
		if instruction.Kind != insn.Invalid {
			s.shapes[address-s.start] = uint8(instruction.Kind)<<4 | instruction.Size
		}
	}
	c.decoded = true
}

// Instructions decodes from an address to the end of its section, whether or not that code is loaded.
func (t *Text) Instructions(start uint64) iter.Seq2[uint64, insn.Instruction] {
	return insn.Sweep(t.arch, t.Marks, start, t.Code(start))
}

// Shape is the size and kind of an instruction. It is zero where none starts.
type Shape = uint8

// SizeOf returns the size in a shape.
func SizeOf(s Shape) uint64 { return uint64(s & 0xf) }

// KindOf returns the kind in a shape.
func KindOf(s Shape) insn.Kind { return insn.Kind(s >> 4) }

// Shapes returns a shape for each address from start up to end, or to the end of the section if that comes first.
func (t *Text) Shapes(start, end uint64) []Shape {
	if s := t.sectionAt(start); s != nil && start < end {
		return s.shapes[start-s.start : min(end, s.end)-s.start]
	}
	return nil
}

// Largest returns the shapes of the section that has nearly all code, and where it starts.
func (t *Text) Largest() (start uint64, shapes []Shape) {
	if len(t.sections) == 0 {
		return 0, nil
	}
	return t.sections[0].start, t.sections[0].shapes
}

// Kind returns the kind of the instruction that starts at an address, or [insn.Invalid] if none does.
func (t *Text) Kind(address uint64) insn.Kind {
	if s := t.sectionAt(address); s != nil {
		return KindOf(s.shapes[address-s.start])
	}
	return insn.Invalid
}

// Code returns the bytes from an address to the end of its section.
func (t *Text) Code(address uint64) []byte {
	if s := t.sectionAt(address); s != nil {
		return s.code[address-s.start:]
	}
	return nil
}

// Target returns where the direct call, jump or branch at an address leads.
func (t *Text) Target(address uint64) uint64 {
	start := address
	if previous, found := t.Previous(address); found {
		start = previous // on RISC-V it may hold the upper bits
	}
	for at, instruction := range t.Instructions(start) {
		if at >= address {
			return address + uint64(instruction.Distance)
		}
	}
	return address
}

// Previous returns the address of the instruction that ends just before an address, and whether there is one.
func (t *Text) Previous(address uint64) (uint64, bool) {
	const maxSize = 15
	if s := t.sectionAt(address - 1); s != nil {
		for size := uint64(1); size <= min(maxSize, address-s.start); size++ {
			if shape := s.shapes[address-s.start-size]; shape != 0 {
				return address - size, SizeOf(shape) == size
			}
		}
	}
	return 0, false
}

// CallBefore returns the call that a return address follows, and whether there is one.
func (t *Text) CallBefore(returnAddress uint64) (uint64, bool) {
	call, found := t.Previous(returnAddress)
	return call, found && t.Kind(call).IsCall()
}

// FallsThrough reports whether execution can run from one instruction to another without taking a branch.
// Like llvm-profgen, it lets indirect jumps pass.
func (t *Text) FallsThrough(first, last uint64) bool {
	shapes := t.Shapes(first, last)
	for i := 0; i < len(shapes); {
		if KindOf(shapes[i]) >= insn.Jump {
			return false
		}
		i += max(int(SizeOf(shapes[i])), 1)
	}
	return first <= last && uint64(len(shapes)) == last-first
}
