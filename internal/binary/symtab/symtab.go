// Package symtab lists the functions of a binary as its linker knows them: by symbol, with no debug information.
package symtab

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// Function is the code under a symbol. Each part of a split function is one.
type Function struct {
	Start, End uint64
	// Names is sorted. There are several for aliases, and where the linker folded equal functions.
	Names []string
}

// Size returns the length of the code in bytes.
func (f *Function) Size() uint64 { return f.End - f.Start }

// Table is the functions of a binary.
type Table struct {
	// Functions ascend, and do not overlap.
	Functions []Function
	byName    map[string][]int
}

// New makes the table of the symbols that came from the linker's inputs.
func New(symbols []objfile.Symbol) *Table {
	var code []*objfile.Symbol
	for i := range symbols {
		if isFunction(&symbols[i]) {
			code = append(code, &symbols[i])
		}
	}
	slices.SortFunc(code, func(a, b *objfile.Symbol) int { return cmp.Compare(a.Address, b.Address) })
	t := &Table{byName: make(map[string][]int, len(code))}
	for len(code) > 0 {
		section := code[0].Section
		f, size, limit := Function{Start: code[0].Address}, uint64(0), section.Address+section.Size
		for ; len(code) > 0 && code[0].Address == f.Start; code = code[1:] {
			// GNU ld leaves the version of an exported symbol in its name.
			name, _, _ := strings.Cut(code[0].Name, "@")
			f.Names, size = append(f.Names, name), max(size, code[0].Size)
		}
		slices.Sort(f.Names)
		f.Names = slices.Compact(f.Names)
		for _, name := range f.Names {
			t.byName[name] = append(t.byName[name], len(t.Functions))
		}
		if len(code) > 0 {
			limit = min(limit, code[0].Address)
		}
		// Functions in assembly often state no size.
		if f.End = limit; size > 0 && size < limit-f.Start {
			f.End = f.Start + size
		}
		t.Functions = append(t.Functions, f)
	}
	return t
}

func isFunction(s *objfile.Symbol) bool {
	if s.Section == nil || !s.Section.Executable || s.Address-s.Section.Address >= s.Section.Size || s.Name == "" {
		return false
	}
	if !s.Function { // clang gives the parts of a function no type
		_, isPart := Whole(s.Name)
		return isPart && s.Size > 0
	}
	for _, prefix := range []string{".L", "@", "__AArch64", "__CortexA53", "e843419@"} { // labels, and the linkers' own stubs
		if strings.HasPrefix(s.Name, prefix) {
			return false
		}
	}
	return !strings.HasPrefix(s.Name, "__") || !strings.HasSuffix(s.Name, "_veneer")
}

// Whole returns the function that a part such as f.cold or f.__part.1 was split from, and whether name is that of a part.
func Whole(name string) (string, bool) {
	for _, suffix := range []string{".cold", ".eh"} {
		if whole, found := strings.CutSuffix(name, suffix); found {
			return whole, true
		}
	}
	whole, _, found := strings.Cut(name, ".__part.")
	return whole, found
}

// Wholes returns for each function the index of the one that it is a part of, or else its own.
func (t *Table) Wholes() []int {
	wholes := make([]int, len(t.Functions))
	for i, f := range t.Functions {
		wholes[i] = i
		if name, isPart := Whole(f.Names[0]); isPart && len(t.Named(name)) == 1 {
			wholes[i] = t.Named(name)[0]
		}
	}
	return wholes
}

// At returns the index of the function that holds an address, and whether there is one.
func (t *Table) At(address uint64) (int, bool) {
	i := sort.Search(len(t.Functions), func(i int) bool { return t.Functions[i].End > address })
	return i, i < len(t.Functions) && t.Functions[i].Start <= address
}

// Named returns the indexes of the functions of a name. Static functions of different files may share one.
func (t *Table) Named(name string) []int { return t.byName[name] }

// Interposed returns the functions of a program that one of its libraries names too, such as its own malloc. The linker
// exports just those, unless it is asked for more, and then, as in a library, nothing tells.
func Interposed(code *objfile.File) (map[string]bool, error) {
	const mostByChance = 256
	if !code.Program {
		return nil, nil
	}
	symbols, err := code.Exported()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", code.Path, err)
	}
	names := map[string]bool{}
	for _, s := range symbols {
		if s.Function {
			names[s.Name] = true
		}
	}
	if names["_start"] || names["main"] || len(names) > mostByChance {
		return nil, nil
	}
	return names, nil
}

// Rewritten reports whether BOLT wrote a file.
func Rewritten(f *objfile.File) bool { return f.Section(".note.bolt_info") != nil }

// CheckLinked refuses a binary whose symbols are not those that its linker gave it.
func CheckLinked(code, symbols *objfile.File) error {
	if Rewritten(code) {
		return fmt.Errorf("%s has been rewritten by BOLT, so its code is not what the compiler and the linker made; record and give the binary from before llvm-bolt", code.Path)
	}
	return CheckUnstripped(code, symbols)
}

// CheckUnstripped refuses a binary without an ELF symbol table.
func CheckUnstripped(code, symbols *objfile.File) error {
	if code.Format != objfile.ELF {
		return fmt.Errorf("%s is a %s file, and layouts are made only for ELF; write a profile for the compiler instead", code.Path, code.Format)
	}
	if !symbols.Has(".symtab") {
		return fmt.Errorf("%s is stripped, and layout goes by symbols; give the unstripped binary", code.Path)
	}
	return nil
}
