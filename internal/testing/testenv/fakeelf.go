package testenv

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
)

// FakeELF describes a file that has the sections of a binary or a debug file, with nothing of use in them.
type FakeELF struct {
	BuildID     string
	Code, DWARF bool
	Relocatable bool
	// LinkName and LinkTarget make a .gnu_debuglink.
	LinkName   string
	LinkTarget *FakeELF
	// Filler is the content of a last section, which tells otherwise equal files apart.
	Filler string
}

// Bytes returns the file. Its section headers come before the sections.
func (f FakeELF) Bytes() []byte {
	type section struct {
		name  string
		kind  elf.SectionType
		flags elf.SectionFlag
		data  []byte
	}
	order := binary.LittleEndian
	sections := []section{{}, {name: ".shstrtab", kind: elf.SHT_STRTAB}}
	if id, _ := hex.DecodeString(f.BuildID); len(id) > 0 {
		note, _ := binary.Append(nil, order, []uint32{4, uint32(len(id)), 3})
		sections = append(sections, section{".note.gnu.build-id", elf.SHT_NOTE, 0, append(append(note, "GNU\x00"...), id...)})
	}
	if f.Code {
		sections = append(sections, section{".text", elf.SHT_PROGBITS, elf.SHF_EXECINSTR, []byte{0xc3}})
	}
	if f.DWARF {
		sections = append(sections, section{".debug_info", elf.SHT_PROGBITS, 0, []byte{0}})
	}
	if f.LinkTarget != nil {
		link := append([]byte(f.LinkName), make([]byte, 4-len(f.LinkName)%4)...)
		sections = append(sections, section{".gnu_debuglink", elf.SHT_PROGBITS, 0, order.AppendUint32(link, crc32.ChecksumIEEE(f.LinkTarget.Bytes()))})
	}
	sections = append(sections, section{".comment", elf.SHT_PROGBITS, 0, []byte(f.Filler + "\x00")})

	const headerSize = 64 // of the file, and of a section
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections {
		headers[i].Name = uint32(len(sections[1].data))
		sections[1].data = append(append(sections[1].data, s.name...), 0)
	}
	var content []byte
	for i, s := range sections[1:] {
		h := &headers[i+1]
		h.Type, h.Flags, h.Size = uint32(s.kind), uint64(s.flags), uint64(len(s.data))
		h.Off = uint64(headerSize*(1+len(sections)) + len(content))
		content = append(content, s.data...)
	}
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: 1,
		Shoff: headerSize, Ehsize: headerSize, Shentsize: headerSize, Shnum: uint16(len(sections)), Shstrndx: 1,
	}
	if f.Relocatable {
		header.Type = uint16(elf.ET_REL)
	}
	data, _ := binary.Append(nil, order, header)
	data, _ = binary.Append(data, order, headers)
	return append(data, content...)
}

// Write puts the file at a path, makes the directories on the way, and returns the path.
func (f FakeELF) Write(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(elements...)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, f.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
