// Package program joins what is known about a binary: its instructions, symbols and debug information.
//
// Mark the addresses of interest with [Program.Want], then call [Program.Load] once.
// After that any number of goroutines may look things up, each under parallel.Guard.
package program

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/plugins"
)

// Program is an executable or a library.
type Program struct {
	// Code and Debug are the same file unless the debug information is separate.
	Code, Debug *objfile.File
	Symbols     []objfile.Symbol
	Text        *Text
	// FlowSensitive says that discriminators are those of a flow-sensitive build.
	FlowSensitive bool
	// NamesOnly, if it is set before Load, leaves out lines and inlined copies.
	NamesOnly bool
	// Sparse, if it is set before Load, says that functions matter only if they or their namesakes are wanted.
	Sparse bool
	// Descriptors returns those of [Program.ProbeFile], which it reads once. It may be called beside Load.
	Descriptors func() (map[uint64]*probe.Descriptor, error)
	// Functions are those that Load found, by name.
	Functions []*Function
	// Missing has an error for each unit that Load needed and whose split debug information was not found.
	Missing []*dwarf.MissingError

	options Options
	dwarf   *dwarf.Data
	parts   []*FunctionRange // by address
	// allCopies is set if a unit has code that it does not describe, as with -gline-tables-only, and a later one does.
	allCopies bool
	// starts and ends are those of parts.
	starts finder
	ends   []uint64
}

// Options say how to read a program.
type Options struct {
	// Package is a .dwp file.
	Package string
	// ForGCC gives the code of GCC the names and discriminators that GCC looks for, not those of llvm-profgen.
	ForGCC bool
	// ByColumn is [dwarf.Reader.ByColumn].
	ByColumn bool
}

// Open reads the headers and symbols of a binary. Its errors name the file.
func Open(found plugins.Binary, options Options) (_ *Program, err error) {
	p := &Program{options: options}
	p.Descriptors = sync.OnceValues(func() (map[uint64]*probe.Descriptor, error) { return probe.Descriptors(p.ProbeFile()) })
	if p.Code, err = objfile.Open(found.Path); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.Debug = p.Code; found.DebugPath != "" && found.DebugPath != found.Path {
		debug, err := objfile.Open(found.DebugPath)
		if err != nil {
			return nil, err
		}
		p.Debug = debug
	}
	if err := p.readCode(); err != nil {
		return nil, fmt.Errorf("%s: %w", found.Path, err)
	}
	return p, nil
}

func (p *Program) readCode() (err error) {
	switch {
	case p.Code.Format == objfile.MachO:
		return fmt.Errorf("it is a %s file, and recordings are symbolized only against ELF and PE; give the Linux or Windows binary that was recorded", p.Code.Format)
	case !insn.Decodes(p.Code.Arch):
		return fmt.Errorf("its instruction set is %s, and only these are decoded: %s", p.Code.Arch, insn.Architectures())
	case !p.Code.HasCode():
		return fmt.Errorf("it holds no code, as a separate debug file does not; give the executable or library too, with another --binary")
	}
	if p.Symbols, err = p.SymbolFile().Symbols(); err != nil {
		return err
	}
	p.FlowSensitive = IsFlowSensitive(p.Symbols)
	p.Text, err = newText(p.Code, p.Symbols)
	return err
}

// IsFlowSensitive reports whether symbols are those of a build with flow-sensitive discriminators.
func IsFlowSensitive(symbols []objfile.Symbol) bool {
	return slices.ContainsFunc(symbols, func(s objfile.Symbol) bool { return s.Name == "__llvm_fs_discriminator__" })
}

// SymbolFile returns the file with the fuller symbol table.
func (p *Program) SymbolFile() *objfile.File { return objfile.SymbolFile(p.Code, p.Debug) }

// Close releases the files. Names stay valid.
func (p *Program) Close() {
	if p.dwarf != nil {
		p.dwarf.Close()
	}
	if p.Debug != nil && p.Debug != p.Code {
		p.Debug.Close()
	}
	p.Code.Close()
}

func (p *Program) openDWARF(ctx context.Context, env *plugins.Env) (err error) {
	p.dwarf, err = dwarf.Open(ctx, p.Debug, dwarf.Config{Binary: p.Code.Path, Package: p.options.Package, Env: env})
	return err
}
