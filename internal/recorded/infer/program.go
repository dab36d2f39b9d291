package infer

import (
	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// Program is the code to estimate: the functions that have samples, and those that they call.
type Program struct {
	Arch      objfile.Arch
	Marks     insn.Marks
	Functions []Function
	// Data returns the bytes from an address to the end of its section, or nil. Goroutines share it.
	Data func(address uint64) []byte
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
	return Program{Arch: p.Code.Arch, Marks: p.Text.Marks, Functions: functions, Data: dataReader(p.Code)}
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
