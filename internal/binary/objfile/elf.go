package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/inflate"
)

// elfReader leaves the headers to debug/elf, and takes contents from the mapped bytes without copying.
type elfReader struct {
	*File
	header *elf.File
	data   []byte
}

func (f *File) readELF(data []byte) error {
	header, err := readHeaders("ELF", elf.NewFile, data)
	if err != nil {
		return err
	}
	r := elfReader{f, header, data}
	f.Format, f.BigEndian, f.PointerSize = ELF, r.header.Data == elf.ELFDATA2MSB, 8
	if r.header.Class == elf.ELFCLASS32 {
		f.PointerSize = 4
	}
	switch r.header.Machine {
	case elf.EM_X86_64:
		f.Arch = AMD64
	case elf.EM_AARCH64:
		f.Arch = ARM64
	case elf.EM_386:
		f.Arch = I386
	case elf.EM_ARM:
		f.Arch = ARM
	case elf.EM_RISCV:
		if f.Arch = RISCV64; f.PointerSize == 4 {
			f.Arch = RISCV32
		}
	default:
		f.Arch = Arch(strings.TrimPrefix(r.header.Machine.String(), "EM_"))
	}
	var relocations map[*elf.Section][]*elf.Section
	if f.Relocatable = r.header.Type == elf.ET_REL; f.Relocatable {
		r.placeSections()
		relocations, f.imports = r.relocationsByTarget(), sync.OnceValue(r.readImports)
	}
	for _, s := range r.header.Sections {
		f.Sections = append(f.Sections, r.section(s, relocations[s]))
		if s.Type == elf.SHT_NOTE {
			r.findBuildID(s.Offset, s.FileSize, s.Addralign)
		}
	}
	interpreted := false
	for _, p := range r.header.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			f.Segments = append(f.Segments, Segment{Offset: p.Off, Address: p.Vaddr, Size: p.Filesz, Executable: p.Flags&elf.PF_X != 0})
		case elf.PT_NOTE:
			r.findBuildID(p.Off, p.Filesz, p.Align)
		case elf.PT_INTERP:
			interpreted = true
		}
	}
	f.Program = r.header.Type == elf.ET_EXEC || r.isPIE(interpreted)
	dynamic := r.header.SectionByType(elf.SHT_DYNSYM)
	f.symbols = sync.OnceValues(func() ([]Symbol, error) {
		return r.readSymbols(cmp.Or(r.header.SectionByType(elf.SHT_SYMTAB), dynamic))
	})
	f.exported = func() ([]Symbol, error) { return r.readSymbols(dynamic) }
	return nil
}

func (r elfReader) cursor(name string, offset, size uint64) cursor.Cursor {
	whole := cursor.New("the file", r.data)
	whole.Seek(offset)
	c := cursor.New(name, whole.Bytes(size))
	if c.BigEndian = r.BigEndian; whole.Err() != nil {
		return whole
	}
	return c
}

// isPIE tells an executable from a library, though libc has an interpreter too and a static PIE has none.
func (r elfReader) isPIE(interpreted bool) bool {
	dynamic := r.header.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil {
		return interpreted
	}
	for c := r.cursor(dynamic.Name, dynamic.Offset, dynamic.FileSize); c.Len() > 0; {
		switch tag, value := elf.DynTag(c.Uint(r.PointerSize)), c.Uint(r.PointerSize); {
		case tag == elf.DT_FLAGS_1 && elf.DynFlag1(value)&elf.DF_1_PIE != 0:
			return true
		case tag == elf.DT_SONAME:
			interpreted = false
		}
	}
	return interpreted
}

func (r elfReader) findBuildID(offset, size, alignment uint64) {
	const gnuBuildID = 3
	align := 4
	if alignment == 8 {
		align = 8
	}
	for c := r.cursor("a note", offset, size); c.Len() > 0 && r.BuildID == ""; c.Align(align) {
		nameSize, size, kind := c.U32(), c.U32(), c.U32()
		name := c.Bytes(uint64(nameSize))
		c.Align(align)
		if content := c.Bytes(uint64(size)); kind == gnuBuildID && string(name) == "GNU\x00" {
			r.BuildID = hex.EncodeToString(content)
		}
	}
}

func (r elfReader) section(s *elf.Section, relocations []*elf.Section) *Section {
	section := &Section{
		Name: s.Name, Address: s.Addr, Size: s.Size,
		Executable: s.Flags&elf.SHF_EXECINSTR != 0, Stored: s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL,
	}
	rest, oldCompression := strings.CutPrefix(s.Name, ".zdebug")
	if oldCompression {
		section.Name = ".debug" + rest
	}
	section.release = func() { r.mapped.Release(s.Offset, s.FileSize) }
	section.data = sync.OnceValues(func() ([]byte, error) {
		data, err := r.content(s, oldCompression)
		if err == nil && len(relocations) > 0 {
			data, err = r.relocate(s, data, relocations)
		}
		if err != nil {
			return nil, fmt.Errorf("section %s: %w; copy or build the binary again", s.Name, err)
		}
		return data, nil
	})
	return section
}

func (r elfReader) content(s *elf.Section, oldCompression bool) ([]byte, error) {
	c := r.cursor("it", s.Offset, s.FileSize)
	method, size := elf.COMPRESS_ZLIB, uint64(0)
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0:
		method = elf.CompressionType(c.U32())
		c.Align(r.PointerSize)
		size = c.Uint(r.PointerSize)
		c.Skip(uint64(r.PointerSize))
	case oldCompression && bytes.HasPrefix(c.Rest(), []byte("ZLIB")):
		c.Skip(4)
		c.BigEndian = true
		size = c.U64()
	default:
		return c.Rest(), c.Err()
	}
	defer r.mapped.Release(s.Offset, s.FileSize)
	switch {
	case c.Err() != nil:
		return nil, c.Err()
	case method == elf.COMPRESS_ZLIB:
		return inflate.Zlib(c.Rest(), size)
	case method == elf.COMPRESS_ZSTD:
		return inflate.Zstd(c.Rest(), size)
	}
	return nil, fmt.Errorf("its compression method %d is unknown", method)
}

func (r elfReader) readSymbols(table *elf.Section) ([]Symbol, error) {
	if table == nil || int(table.Link) >= len(r.Sections) {
		return nil, nil
	}
	rawNames, err := r.Sections[table.Link].Data()
	if err != nil {
		return nil, err
	}
	names := string(rawNames) // one copy, so that names outlive the mapping
	c := r.cursor("the symbol table", table.Offset, table.FileSize)
	r.Sections[table.Link].Release()
	defer r.mapped.Release(table.Offset, table.FileSize)
	symbols := make([]Symbol, 0, c.Len()/(r.PointerSize*2+8))
	for c.Len() > 0 {
		var symbol Symbol
		name := c.U32()
		if r.PointerSize == 4 {
			symbol.Address, symbol.Size = uint64(c.U32()), uint64(c.U32())
		}
		kind, _, index := elf.ST_TYPE(c.U8()), c.U8(), elf.SectionIndex(c.U16())
		if r.PointerSize == 8 {
			symbol.Address, symbol.Size = c.U64(), c.U64()
		}
		if index == elf.SHN_UNDEF || kind == elf.STT_FILE || kind == elf.STT_SECTION || int(name) >= len(names) {
			continue
		}
		if index < elf.SHN_LORESERVE && int(index) < len(r.Sections) {
			if symbol.Section = r.Sections[index]; r.Relocatable {
				symbol.Address += symbol.Section.Address
			}
		}
		symbol.Name, _, _ = strings.Cut(names[name:], "\x00")
		symbol.Function = kind == elf.STT_FUNC
		if r.Arch == ARM && (symbol.Function || kind == elf.STT_GNU_IFUNC) {
			symbol.Address, symbol.Thumb = symbol.Address&^1, symbol.Address&1 != 0
		}
		symbols = append(symbols, symbol)
	}
	return symbols, c.Err()
}
