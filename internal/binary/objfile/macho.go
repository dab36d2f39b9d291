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
	const commandUUID = 0x1b
	c := cursor.New("the Mach-O file", data)
	c.BigEndian = data[0] == 0xfe
	f.Format, f.BigEndian, f.PointerSize = MachO, c.BigEndian, 4<<(c.U32()&1)
	cpu, _, kind, commands := macho.Cpu(c.U32()), c.U32(), macho.Type(c.U32()), c.U32()
	c.Skip(uint64(4 + f.PointerSize)) // size of the commands, flags, padding
	switch cpu {
	case macho.CpuAmd64:
		f.Arch = AMD64
	case macho.CpuArm64:
		f.Arch = ARM64
	default:
		f.Arch = Arch(strings.TrimPrefix(cpu.String(), "Cpu"))
	}
	f.Program, f.Relocatable = kind == macho.TypeExec, kind == macho.TypeObj
	for range c.Count(uint64(commands), 8) {
		command, size := macho.LoadCmd(c.U32()), uint64(c.U32())
		body := c
		body.Limit(size - 8)
		c.Skip(size - 8)
		switch command {
		case macho.LoadCmdSegment, macho.LoadCmdSegment64:
			f.readMachOSegment(&body, data)
		case commandUUID:
			f.BuildID = hex.EncodeToString(body.Bytes(16))
		case macho.LoadCmdSymtab:
			table, count, names, namesSize := body.U32(), body.U32(), body.U32(), body.U32()
			f.symbols = sync.OnceValues(func() ([]Symbol, error) {
				return f.readMachOSymbols(
					stored("of symbols", data, uint64(table), uint64(count)*uint64(8+f.PointerSize)),
					stored("of names", data, uint64(names), uint64(namesSize)))
			})
		}
		if body.Err() != nil {
			c = body
			break
		}
	}
	if c.Err() != nil {
		return fmt.Errorf("%w; copy or build it again", c.Err())
	}
	return nil
}

func (f *File) readMachOSegment(c *cursor.Cursor, data []byte) {
	const mayExecute, hasInstructions = 4, 0x80000400
	const zeroFill, largeZeroFill, threadZeroFill = 0x1, 0xc, 0x12
	word := func() uint64 { return c.Uint(f.PointerSize) }
	c.Skip(16) // name
	address, _, offset, size := word(), word(), word(), word()
	_, protection, sections, _ := c.U32(), c.U32(), c.U32(), c.U32()
	f.Segments = append(f.Segments, Segment{Offset: offset, Address: address, Size: size, Executable: protection&mayExecute != 0})
	for range c.Count(uint64(sections), 68) {
		s := &Section{Name: dwarfName(paddedName(c.Bytes(16)))}
		c.Skip(16) // segment
		s.Address, s.Size = word(), word()
		offset := c.U32()
		c.Skip(12) // alignment and relocations
		flags := c.U32()
		c.Skip(uint64(4 + f.PointerSize))
		kind := flags & 0xff
		s.Executable = flags&hasInstructions != 0
		s.Stored = offset != 0 && size != 0 && kind != zeroFill && kind != largeZeroFill && kind != threadZeroFill
		s.data = stored(s.Name, data, uint64(offset), s.Size)
		f.Sections = append(f.Sections, s)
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

// readMachOSymbols gives names without the underscore that the assembler adds. Mach-O keeps no sizes.
func (f *File) readMachOSymbols(table, names func() ([]byte, error)) (symbols []Symbol, err error) {
	const kindMask, inSection = 0xee, 0x0e
	entries, err := table()
	if err != nil {
		return nil, err
	}
	text, err := names()
	if err != nil {
		return nil, err
	}
	allNames := string(text) // one copy, so that names outlive the mapping
	c := cursor.New("the symbol table", entries)
	for c.BigEndian = f.BigEndian; c.Len() > 0; {
		nameAt, kind, number, _, address := c.U32(), c.U8(), int(c.U8()), c.U16(), c.Uint(f.PointerSize)
		if kind&kindMask == inSection && number >= 1 && number <= len(f.Sections) && uint64(nameAt) < uint64(len(allNames)) {
			name, _, _ := strings.Cut(allNames[nameAt:], "\x00")
			section := f.Sections[number-1]
			symbols = append(symbols, Symbol{Name: strings.TrimPrefix(name, "_"), Address: address, Section: section, Function: section.Executable})
		}
	}
	return symbols, c.Err()
}
