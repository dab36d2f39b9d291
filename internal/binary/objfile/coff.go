package objfile

import (
	"bytes"
	"debug/pe"
	"encoding/hex"
	"fmt"

	"github.com/profconv/profconv/internal/cursor"
)

// readPE reads a Windows executable or library. Its symbols are in a PDB file, which is not read.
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
