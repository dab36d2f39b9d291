package objfile

import (
	"bytes"
	"debug/pe"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
)

// readPE reads a Windows executable or library. Its symbols are in a PDB file, which is not read.
func (f *File) readPE(data []byte) error {
	const signatureAt, symbolSize, sectionSize = 0x3c, 18, 40
	c := cursor.New("the PE file", data)
	c.Seek(signatureAt)
	c.Seek(uint64(c.U32()))
	if string(c.Bytes(4)) != "PE\x00\x00" {
		c.Failf("the signature is missing")
	}
	machine, sections, _, symbolsAt, symbols := c.U16(), c.U16(), c.U32(), c.U32(), c.U32()
	optionalSize, flags := c.U16(), c.U16()
	f.Format, f.Program = COFF, flags&pe.IMAGE_FILE_DLL == 0
	switch machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		f.Arch = AMD64
	case pe.IMAGE_FILE_MACHINE_ARM64:
		f.Arch = ARM64
	default:
		f.Arch = Arch(fmt.Sprintf("machine %#x", machine))
	}
	base, debugAt, debugSize := f.readOptionalHeader(c.Bytes(uint64(optionalSize)))
	longNames := data[min(uint64(symbolsAt)+uint64(symbols)*symbolSize, uint64(len(data))):]
	for range c.Count(uint64(sections), sectionSize) {
		f.readPESection(&c, data, base, longNames)
	}
	if c.Err() != nil {
		return fmt.Errorf("%w; copy or build it again", c.Err())
	}
	for _, s := range f.Segments {
		if at := base + debugAt - s.Address; debugSize > 0 && at < s.Size {
			directory, _ := stored("", data, s.Offset+at, debugSize)() // one that cannot be read is like none
			f.BuildID = codeViewID(directory, data)
		}
	}
	return nil
}

func (f *File) readOptionalHeader(header []byte) (base, debugAt, debugSize uint64) {
	const magic64 = 0x20b
	c := cursor.New("the optional header", header)
	baseAt, directoriesAt := uint64(28), uint64(96)
	if f.PointerSize = 4; c.U16() == magic64 {
		f.PointerSize, baseAt, directoriesAt = 8, 24, 112
	}
	c.Seek(baseAt)
	base = c.Uint(f.PointerSize)
	c.Seek(directoriesAt + 8*pe.IMAGE_DIRECTORY_ENTRY_DEBUG)
	return base, uint64(c.U32()), uint64(c.U32())
}

func (f *File) readPESection(c *cursor.Cursor, data []byte, base uint64, longNames []byte) {
	s := &Section{Name: paddedName(c.Bytes(8))}
	if digits, found := strings.CutPrefix(s.Name, "/"); found {
		if at, err := strconv.ParseUint(digits, 10, 32); err == nil && at < uint64(len(longNames)) {
			s.Name = paddedName(longNames[at:min(at+256, uint64(len(longNames)))])
		}
	}
	s.Size, s.Address = uint64(c.U32()), base+uint64(c.U32())
	size, offset := min(uint64(c.U32()), s.Size), uint64(c.U32())
	c.Skip(12) // relocations and lines
	s.Executable, s.Stored = c.U32()&pe.IMAGE_SCN_MEM_EXECUTE != 0, size > 0
	s.data = stored(s.Name, data, offset, size)
	f.Sections = append(f.Sections, s)
	f.Segments = append(f.Segments, Segment{Offset: offset, Address: s.Address, Size: size, Executable: s.Executable})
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
