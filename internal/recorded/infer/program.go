package infer

import (
	"debug/elf"
	"encoding/binary"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// Program is the code to estimate: the functions that have samples, and those that they call.
type Program struct {
	Functions []Function

	arch  objfile.Arch
	marks insn.Marks
	// data returns the bytes from an address to the end of its section, or nil. Goroutines share it.
	data func(address uint64) []byte
	// linked has the addresses that the linker put into the global offset table, by the address of their entries.
	linked map[uint64]uint64
}

// Function is code with one entry.
type Function struct {
	Name  string
	Entry uint64
	// Parts are in order of address, and overlap no others.
	Parts []Part
}

// Part is a contiguous piece of a function.
type Part struct {
	Start uint64
	Code  []byte
}

// Loaded returns the loaded functions of a program, with each clone apart, since each has an entry of its own.
// [program.Program.WantCallees] must have come before the load.
func Loaded(p *program.Program) Program {
	var functions []Function
	indexes := map[*dwarf.Function]int{}
	for _, part := range p.RangesIn(0, counts.External-1) {
		index, found := indexes[part.Source]
		if !found {
			index, indexes[part.Source] = len(functions), len(functions)
			functions = append(functions, Function{Name: part.Function.Name, Entry: part.Source.Ranges[0].Start})
		}
		f, code := &functions[index], p.Text.Code(part.Start)
		f.Parts = append(f.Parts, Part{Start: part.Start, Code: code[:min(uint64(len(code)), part.End-part.Start)]})
		if part.Entry {
			f.Entry = part.Start
		}
	}
	return Program{arch: p.Code.Arch, marks: p.Text.Marks, Functions: functions, data: dataReader(p.Code), linked: linkedAddresses(p.Code)}
}

// dataReader reads jump tables. Without them the estimate is only a little worse, so it passes over errors.
func dataReader(file *objfile.File) func(uint64) []byte {
	section := file.Section(".rodata")
	data, _ := section.Data()
	return func(address uint64) []byte {
		if len(data) == 0 || address-section.Address >= uint64(len(data)) {
			return nil
		}
		return data[address-section.Address:]
	}
}

// linkedAddresses passes over errors too.
func linkedAddresses(file *objfile.File) map[uint64]uint64 {
	table := file.Section(".got")
	if table == nil || file.Arch != objfile.AMD64 {
		return nil
	}
	entries, _ := table.Data()
	relocations, _ := file.Section(".rela.dyn").Data()
	linked := map[uint64]uint64{}
	for i := 0; i+8 <= len(entries); i += 8 {
		if address := binary.LittleEndian.Uint64(entries[i:]); address != 0 {
			linked[table.Address+uint64(i)] = address
		}
	}
	const size = 24 // of an Elf64_Rela
	for r := relocations; len(r) >= size; r = r[size:] {
		entry, kind := binary.LittleEndian.Uint64(r), elf.R_X86_64(binary.LittleEndian.Uint32(r[8:]))
		if entry-table.Address < uint64(len(entries)) && kind == elf.R_X86_64_RELATIVE {
			linked[entry] = binary.LittleEndian.Uint64(r[16:])
		}
	}
	return linked
}

// resolve finds the target of an indirect call or jump. Rust, and C with -fno-plt, make most calls through the
// global offset table, and those are as good as direct.
func (p *Program) resolve(in *instruction, code []byte) {
	if in.target = 0; p.arch != objfile.AMD64 || len(code) != 6 || code[1]&0xc7 != 0x05 {
		return
	}
	in.target = in.address + 6 + signed32(code[2:])
	if target, found := p.linked[in.target]; found {
		in.target, in.linked, in.kind = target, true, pick(in.kind == insn.IndirectCall, insn.Call, insn.Jump)
	}
}
