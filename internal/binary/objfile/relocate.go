package objfile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
)

// compactRelocations is SHT_CREL, which the kernel does not load.
const compactRelocations elf.SectionType = 0x40000014

// relocationsByTarget lists the tables of relocations of each section.
func (r elfReader) relocationsByTarget() map[*elf.Section][]*elf.Section {
	tables := map[*elf.Section][]*elf.Section{}
	for _, s := range r.header.Sections {
		if (s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL || s.Type == compactRelocations) && uint64(s.Info) < uint64(len(r.header.Sections)) {
			target := r.header.Sections[s.Info]
			tables[target] = append(tables[target], s)
		}
	}
	return tables
}

// relocate returns the contents of a section as a linker would write them.
// In code and data only branches and plain addresses are filled in, as nothing else is looked at.
func (r elfReader) relocate(target *elf.Section, contents []byte, tables []*elf.Section) ([]byte, error) {
	contents = bytes.Clone(contents)
	fixups, isDebug := fixupsOf(r.header.Machine), strings.Contains(target.Name, "debug_")
	for _, table := range tables {
		if table.Type == compactRelocations {
			return nil, errors.New("its relocations are in the compact form, which is not read")
		}
		if uint64(table.Link) >= uint64(len(r.header.Sections)) {
			return nil, errors.New("its relocations have no symbols")
		}
		entries, err := r.content(table, false)
		if err != nil {
			return nil, err
		}
		symbolTable := r.header.Sections[table.Link]
		symbols, c := r.cursor("the symbol table", symbolTable.Offset, symbolTable.FileSize), cursor.New(table.Name, entries)
		for c.BigEndian = r.BigEndian; c.Len() > 0; {
			offset, info := c.Uint(r.PointerSize), c.Uint(r.PointerSize)
			symbol, kind := info>>32, uint32(info)
			if r.PointerSize == 4 {
				symbol, kind = info>>8, kind&0xff
			}
			value, err := r.symbolAddress(symbols, symbol)
			if table.Type == elf.SHT_RELA {
				value += c.Uint(r.PointerSize)
			}
			switch f, known := fixups[kind]; {
			case c.Err() != nil || err != nil:
				return nil, errors.Join(c.Err(), err)
			case !known && isDebug && kind != 0:
				return nil, fmt.Errorf("it has a relocation of the unknown type %d", kind)
			case f.apply == nil:
			case offset >= uint64(len(contents)) || !f.patch(contents[offset:], r.BigEndian, value, target.Addr+offset):
				return nil, fmt.Errorf("a relocation at %#x lies outside it", offset)
			}
		}
	}
	return contents, nil
}

func (r elfReader) symbolAddress(symbols cursor.Cursor, number uint64) (address uint64, err error) {
	var index elf.SectionIndex
	if symbols.Seek(number * uint64(2*r.PointerSize+8)); r.PointerSize == 4 {
		symbols.Skip(4)
		address = uint64(symbols.U32())
		symbols.Skip(4 + 2)
		index = elf.SectionIndex(symbols.U16())
	} else {
		symbols.Skip(4 + 2)
		index, address = elf.SectionIndex(symbols.U16()), symbols.U64()
	}
	switch {
	case index == elf.SHN_XINDEX:
		return 0, fmt.Errorf("the file has more than the limit of %d sections", int(elf.SHN_LORESERVE))
	case index == elf.SHN_UNDEF && number != 0:
		address = r.importAddress(number)
	case index < elf.SHN_LORESERVE && int(index) < len(r.header.Sections):
		address += r.header.Sections[index].Addr
	}
	return address, symbols.Err()
}

// fixup is a type of relocation. The zero value changes nothing.
type fixup struct {
	// size is in bytes, or leb128.
	size int
	// apply returns the new contents of a place. Value is the symbol's address plus the addend, if the table has addends.
	apply func(old, value, place uint64) uint64
}

// leb128 is the size of a number that keeps the bytes that it has.
const leb128 = -1

// patch reports whether the place lies within data, at its start.
func (f fixup) patch(data []byte, bigEndian bool, value, place uint64) bool {
	size, width := f.size, 8
	if size == leb128 {
		size, width, bigEndian = 1+slices.IndexFunc(data[:min(len(data), 10)], func(b byte) bool { return b < 0x80 }), 7, false
	}
	if size == 0 || size > len(data) {
		return false
	}
	shift := func(i int) int {
		if bigEndian {
			return width * (size - 1 - i)
		}
		return width * i
	}
	mask := byte(1<<width - 1)
	var old uint64
	for i, b := range data[:size] {
		old |= uint64(b&mask) << shift(i)
	}
	value = f.apply(old, value, place)
	for i := range data[:size] {
		data[i] = data[i]&^mask | byte(value>>shift(i))&mask
	}
	return true
}
