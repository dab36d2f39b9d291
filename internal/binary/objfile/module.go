package objfile

import (
	"debug/elf"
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
	end += apart
	place(elsewhere, true)
	place(data, false)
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
