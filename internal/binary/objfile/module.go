package objfile

import (
	"debug/elf"
	"io"
	"slices"
	"strings"
)

// A kernel module has not been linked: all its sections start at 0. They get addresses here, in the order of the
// kernel's loader, so that the rest of the program sees a library whose code starts at offset 0, as perf maps it.

const (
	// moduleBase is not 0, which is where debug information puts discarded code.
	moduleBase = 0x1000
	// apart lies between the sections whose place in memory is known and the others, so that no offset runs on into those.
	// Every instruction set can call across it.
	apart = 8 << 20
	// importSize is what each symbol of another file gets of the second half of that gap, by its number.
	importSize = 4
)

// placeSections gives each section of a relocatable file its address, and the file its segments.
func (r elfReader) placeSections() {
	var core, elsewhere, data []*elf.Section
	known := true
	for _, s := range r.header.Sections {
		switch s.Addr = 0; {
		case s.Flags&elf.SHF_ALLOC == 0:
		case s.Name == ".plt":
			// The loader of Arm and RISC-V makes this code, of a size that only it knows.
			known, data = false, append(data, s)
		case s.Flags&elf.SHF_EXECINSTR == 0:
			data = append(data, s)
		case known && !strings.HasPrefix(s.Name, ".init"):
			core = append(core, s)
		default:
			elsewhere = append(elsewhere, s)
		}
	}
	var end uint64
	place := func(sections []*elf.Section, executable bool) {
		start := end
		for _, s := range sections {
			alignment := max(s.Addralign, 1)
			end = (end + alignment - 1) / alignment * alignment
			s.Addr, end = moduleBase+end, end+s.Size
		}
		if executable && end > start {
			r.Segments = append(r.Segments, Segment{Offset: start, Address: moduleBase + start, Size: end - start, Executable: true})
		}
	}
	if i := slices.IndexFunc(core, func(s *elf.Section) bool { return s.Size > 0 }); i >= 0 {
		r.TextOffset = core[i].Offset
	}
	place(core, true)
	r.firstImport, end = moduleBase+(end+apart/2)&^(importSize-1), end+apart
	place(elsewhere, true)
	place(data, false)
}

// importAddress returns where a symbol that the file does not define is taken to be.
func (f *File) importAddress(number uint64) uint64 {
	return f.firstImport + number*importSize%(apart/2)
}

// ImportAt returns the name of the kernel's symbol that a module reaches at an address, such as __fentry__, or nothing.
func (f *File) ImportAt(address uint64) string {
	if f.imports == nil {
		return ""
	}
	return f.imports()[address]
}

// readImports gives none if the symbols are damaged, which whoever reads those reports.
func (r elfReader) readImports() map[uint64]string {
	symbols, _ := readHeaders("ELF", func(io.ReaderAt) ([]elf.Symbol, error) { return r.header.Symbols() }, nil)
	imports := map[uint64]string{}
	for i, s := range symbols {
		if s.Section == elf.SHN_UNDEF {
			imports[r.importAddress(uint64(i+1))] = s.Name // debug/elf leaves out the symbol 0
		}
	}
	return imports
}

// IsSupplement reports whether f only holds what the debug files of several binaries share, as dwz -m writes.
// The debug file of a kernel module is relocatable and without code too, but it keeps the headers of its code.
func (f *File) IsSupplement() bool {
	return f.Relocatable && !slices.ContainsFunc(f.Sections, func(s *Section) bool { return s.Executable && s.Size > 0 })
}

// moduleName returns the kernel's name of a module, given that of its file or what perf has when it finds none.
func moduleName(name string) (module string, isModule bool) {
	module, ending, isModule := strings.Cut(name, ".ko")
	if isModule {
		isModule = slices.Contains([]string{"", ".xz", ".zst", ".gz", ".debug"}, ending)
	} else if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		module, isModule = name[1:len(name)-1], true
	}
	return strings.ReplaceAll(module, "-", "_"), isModule
}

func sameModule(a, b string) bool {
	a, aIsModule := moduleName(a)
	b, bIsModule := moduleName(b)
	return aIsModule && bIsModule && a == b
}
