package objfile

import (
	"debug/macho"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/cursor"
)

func isMachO(data []byte) bool {
	if len(data) < 4 {
		return false
	}
	magic := binary.BigEndian.Uint32(data)
	return magic&^1 == macho.Magic32 || bits.ReverseBytes32(magic)&^1 == macho.Magic32
}

func isUniversal(data []byte) bool {
	// A Java class has the same magic, and then a version of at least 45.
	return len(data) >= 8 && binary.BigEndian.Uint32(data)&^1 == macho.MagicFat && binary.BigEndian.Uint32(data[4:]) < 45
}

// readUniversal takes the first architecture; see [File.Architectures].
func (f *File) readUniversal(data []byte) error {
	images, err := splitUniversal(data)
	if err != nil {
		return err
	}
	return f.readMachO(images[0])
}

func splitUniversal(data []byte) (images [][]byte, err error) {
	c := cursor.New("the universal file", data)
	c.BigEndian = true
	width := 4 << (c.U32() & 1)
	for range c.U32() {
		c.Skip(8) // processor
		image := cursor.New("the universal file", data)
		image.Seek(c.Uint(width))
		content := image.Bytes(c.Uint(width))
		c.Skip(uint64(width)) // alignment
		if err := errors.Join(c.Err(), image.Err()); err != nil {
			return nil, fmt.Errorf("%w; copy or build it again", err)
		}
		if isMachO(content) {
			images = append(images, content)
		}
	}
	if images == nil {
		return nil, errors.New("the universal file holds no executable or library; give the binary that was profiled")
	}
	return images, nil
}

// Architectures returns f, and then the other sound architectures of a universal file. They last until f is closed.
func (f *File) Architectures() []*File {
	files := []*File{f}
	if !isUniversal(f.mapped.Data) {
		return files
	}
	if images, err := splitUniversal(f.mapped.Data); err == nil {
		for _, image := range images[1:] {
			if other, err := Parse(f.Path, image); err == nil {
				files = append(files, other)
			}
		}
	}
	return files
}

func (f *File) readMachO(data []byte) error {
	const commandUUID, uuidCommandSize = 0x1b, 24
	header, err := readHeaders("Mach-O", macho.NewFile, data)
	if err != nil {
		return err
	}
	f.Format, f.BigEndian, f.PointerSize = MachO, header.ByteOrder == binary.BigEndian, 4
	if header.Magic == macho.Magic64 {
		f.PointerSize = 8
	}
	switch header.Cpu {
	case macho.CpuAmd64:
		f.Arch = AMD64
	case macho.CpuArm64:
		f.Arch = ARM64
	default:
		f.Arch = Arch(strings.TrimPrefix(header.Cpu.String(), "Cpu"))
	}
	f.Program, f.Relocatable = header.Type == macho.TypeExec, header.Type == macho.TypeObj
	for _, load := range header.Loads {
		if segment, ok := load.(*macho.Segment); ok {
			f.addMachOSegment(segment, header.Sections[len(f.Sections):][:segment.Nsect], data)
		} else if raw := load.Raw(); len(raw) >= uuidCommandSize && header.ByteOrder.Uint32(raw) == commandUUID {
			f.BuildID = hex.EncodeToString(raw[8:uuidCommandSize])
		}
	}
	if table := header.Symtab; table != nil {
		f.symbols = sync.OnceValues(func() ([]Symbol, error) { return f.machOSymbols(table), nil })
	}
	return nil
}

func (f *File) addMachOSegment(segment *macho.Segment, sections []*macho.Section, data []byte) {
	const mayExecute, hasInstructions = 4, 0x80000400
	const zeroFill, largeZeroFill, threadZeroFill = 0x1, 0xc, 0x12
	f.Segments = append(f.Segments, Segment{Offset: segment.Offset, Address: segment.Addr, Size: segment.Filesz, Executable: segment.Prot&mayExecute != 0})
	for _, s := range sections {
		name, kind := dwarfName(s.Name), s.Flags&0xff
		f.Sections = append(f.Sections, &Section{
			Name: name, Address: s.Addr, Size: s.Size, Executable: s.Flags&hasInstructions != 0,
			Stored: s.Offset != 0 && segment.Filesz != 0 && kind != zeroFill && kind != largeZeroFill && kind != threadZeroFill,
			data:   stored(name, data, uint64(s.Offset), s.Size),
		})
	}
}

// dwarfName undoes Mach-O's spelling, and its limit of 16 letters.
func dwarfName(name string) string {
	if name == "__debug_str_offs" {
		return ".debug_str_offsets"
	}
	if rest, found := strings.CutPrefix(name, "__debug_"); found {
		return ".debug_" + rest
	}
	return name
}

// machOSymbols gives names without the underscore that the assembler adds. Mach-O keeps no sizes.
func (f *File) machOSymbols(table *macho.Symtab) (symbols []Symbol) {
	const kindMask, inSection = 0xee, 0x0e
	for _, s := range table.Syms {
		if s.Type&kindMask != inSection || s.Sect == 0 || int(s.Sect) > len(f.Sections) {
			continue
		}
		if !strings.Contains(s.Name, ".") { // debug/macho has cut it from the others
			s.Name = strings.TrimPrefix(s.Name, "_")
		}
		section := f.Sections[s.Sect-1]
		symbols = append(symbols, Symbol{Name: s.Name, Address: s.Value, Section: section, Function: section.Executable})
	}
	return symbols
}
