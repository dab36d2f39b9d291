package objfile

import (
	"bytes"
	"debug/pe"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/cursor"
)

// readPE reads a Windows executable or library. A PDB file is not read.
func (f *File) readPE(data []byte) error {
	header, err := readHeaders("PE", pe.NewFile, data)
	if err != nil {
		return err
	}
	f.Format, f.Program = COFF, header.Characteristics&pe.IMAGE_FILE_DLL == 0
	switch header.Machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		f.Arch = AMD64
	case pe.IMAGE_FILE_MACHINE_ARM64:
		f.Arch = ARM64
	case pe.IMAGE_FILE_MACHINE_I386:
		f.Arch = I386
	default:
		f.Arch = Arch(fmt.Sprintf("machine %#x", header.Machine))
	}
	var base uint64
	var debug pe.DataDirectory
	f.PointerSize = 4
	switch optional := header.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		base, debug = uint64(optional.ImageBase), optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	case *pe.OptionalHeader64:
		f.PointerSize, base, debug = 8, optional.ImageBase, optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	}
	// llvm-profgen counts from the image base, where it counts from the first segment of code in ELF. So that is one.
	f.Segments = []Segment{{Address: base, Executable: true}}
	f.symbols = sync.OnceValues(func() ([]Symbol, error) { return f.peSymbols(header.Symbols), nil })
	for _, s := range header.Sections {
		segment := Segment{
			Offset: uint64(s.Offset), Address: base + uint64(s.VirtualAddress), Size: uint64(min(s.Size, s.VirtualSize)),
			Executable: s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0,
		}
		f.Segments = append(f.Segments, segment)
		f.Sections = append(f.Sections, &Section{
			Name: s.Name, Address: segment.Address, Size: uint64(s.VirtualSize), Executable: segment.Executable, Stored: segment.Size > 0,
			data: stored(s.Name, data, segment.Offset, segment.Size),
		})
		if at := uint64(debug.VirtualAddress - s.VirtualAddress); debug.Size > 0 && at < segment.Size {
			directory, _ := stored("", data, segment.Offset+at, uint64(debug.Size))() // one that cannot be read is like none
			f.BuildID = codeViewID(directory, data)
		}
	}
	return nil
}

// peSymbols takes the table that MinGW's linkers and /debug:dwarf leave. It has no sizes, so each symbol reaches to the next.
func (f *File) peSymbols(table []*pe.Symbol) (symbols []Symbol) {
	const functionType, externalClass, staticClass = 0x20, 2, 3
	var starts []uint64
	for _, s := range table {
		named := (s.StorageClass == externalClass || s.StorageClass == staticClass) && !strings.HasPrefix(s.Name, ".")
		if index := int(s.SectionNumber) - 1; named && index >= 0 && index < len(f.Sections) {
			section := f.Sections[index]
			symbol := Symbol{Name: s.Name, Address: section.Address + uint64(s.Value), Section: section, Function: s.Type&0xf0 == functionType}
			symbols, starts = append(symbols, symbol), append(starts, symbol.Address)
		}
	}
	slices.Sort(starts)
	for i, s := range symbols {
		end := s.Section.Address + s.Section.Size
		if next, _ := slices.BinarySearch(starts, s.Address+1); next < len(starts) {
			end = min(end, starts[next])
		}
		symbols[i].Size = end - min(end, s.Address)
	}
	return symbols
}

// codeViewID returns the GUID that ties a binary to its PDB file. The profile runtime writes it as the build id.
func codeViewID(directory, data []byte) string {
	const codeView = 2
	for c := cursor.New("the debug directory", directory); c.Len() > 0; {
		c.Skip(12)
		kind, _, _, offset := c.U32(), c.U32(), c.U32(), c.U32()
		record, _ := stored("", data, uint64(offset), 20)()
		if id, found := bytes.CutPrefix(record, []byte("RSDS")); found && kind == codeView {
			return hex.EncodeToString(id)
		}
	}
	return ""
}
