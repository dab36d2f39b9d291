// Package objfile gives the sections, segments and symbols of executables and libraries.
package objfile

import (
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
)

// Format is a kind of object file.
type Format string

// The formats that Open reads.
const (
	ELF   Format = "ELF"
	MachO Format = "Mach-O"
	COFF  Format = "COFF"
)

// Arch names an instruction set. Those without a constant have the name that their format gives them.
type Arch string

// The instruction sets that can be decoded.
const (
	AMD64   Arch = "x86-64"
	I386    Arch = "i386"
	ARM64   Arch = "AArch64"
	ARM     Arch = "Arm"
	RISCV64 Arch = "RISC-V 64"
	RISCV32 Arch = "RISC-V 32"
)

// File is an open object file. Its data is mapped, so read it only under parallel.Guard and before Close.
type File struct {
	Path        string
	Format      Format
	Arch        Arch
	BigEndian   bool
	PointerSize int
	// BuildID is in lower-case hexadecimal, or empty.
	BuildID string
	// Program says that it is an executable, not a library or an object.
	Program bool
	// Relocatable says that it has not been linked, as a kernel module has not. In ELF it is given addresses as if it had been.
	Relocatable bool
	Sections    []*Section
	// TextOffset is where the first code of a relocatable ELF file lies in it. Its segments have the offsets that perf records, from 0.
	TextOffset uint64
	// Segments are the parts that get loaded.
	Segments []Segment

	symbols, exported func() ([]Symbol, error)
	mapped            *fileio.Mapped
	// imports are the undefined symbols of a relocatable file, whose addresses start at firstImport.
	imports     func() map[uint64]string
	firstImport uint64
}

// Section is a named part of a file. DWARF sections have their ELF names in every format.
type Section struct {
	Name string
	// Address and Size are those in memory.
	Address, Size uint64
	Executable    bool
	// Stored is false for a section that has no bytes in this file, as is the code in a debug file.
	Stored bool

	data    func() ([]byte, error)
	release func()
}

// Data returns the section's bytes, inflated on first use if they are compressed. A nil section has none.
func (s *Section) Data() ([]byte, error) {
	if s == nil || !s.Stored {
		return nil, nil
	}
	return s.data()
}

// Release takes the mapped pages of the section out of the process's memory. Its data stays valid.
func (s *Section) Release() {
	if s != nil && s.Stored && s.release != nil {
		s.release()
	}
}

// Segment maps Size bytes at a file offset to an address.
type Segment = plugins.Segment

// Symbol is a defined symbol.
type Symbol struct {
	Name          string
	Address, Size uint64
	// Section is nil for an absolute symbol.
	Section  *Section
	Function bool
	// Thumb says that a function of 32-bit Arm starts in Thumb code. The bit that tells is not in its address.
	Thumb bool
}

// Close unmaps the file.
func (f *File) Close() { f.mapped.Close() }

// Section returns the first section of that name, or nil.
func (f *File) Section(name string) *Section {
	for _, s := range f.Sections {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Has reports whether the file holds bytes of a section.
func (f *File) Has(name string) bool {
	s := f.Section(name)
	return s != nil && s.Stored && s.Size > 0
}

// HasCode reports whether the file holds its instructions, which a separate debug file does not.
func (f *File) HasCode() bool {
	for _, s := range f.Sections {
		if s.Executable && s.Stored && s.Size > 0 {
			return true
		}
	}
	return false
}

// HasDWARF reports whether the file holds debug information.
func (f *File) HasDWARF() bool { return f.Has(".debug_info") }

// Symbols returns the defined symbols in the order of their table; in a stripped file, the dynamic ones.
func (f *File) Symbols() ([]Symbol, error) {
	if f.symbols == nil {
		return nil, nil
	}
	return f.symbols()
}

// Exported returns the defined dynamic symbols of an ELF file.
func (f *File) Exported() ([]Symbol, error) {
	if f.exported == nil {
		return nil, nil
	}
	return f.exported()
}

// InCode reports whether an address is in an executable section.
func (f *File) InCode(address uint64) bool {
	for _, s := range f.Sections {
		if s.Executable && address-s.Address < s.Size {
			return true
		}
	}
	return false
}
