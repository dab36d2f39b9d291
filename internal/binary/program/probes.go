package program

import (
	"fmt"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/plugins"
)

// ProbeFile returns the one of the program's files that has its pseudo probes, or nil.
func (p *Program) ProbeFile() *objfile.File {
	for _, f := range []*objfile.File{p.Code, p.Debug} {
		if probe.Present(f) {
			return f
		}
	}
	return nil
}

// LoadProbes reads the probes of the loaded functions from [Program.ProbeFile].
func (p *Program) LoadProbes(env *plugins.Env) (*probe.Table, error) {
	var names []string
	var symbols []objfile.Symbol
	for _, f := range p.Functions {
		names = append(names, f.Name)
		for _, part := range f.Ranges {
			symbols = append(symbols, p.SymbolsAt(part.Start)...)
		}
	}
	file := p.ProbeFile()
	descriptors, err := p.Descriptors()
	if err != nil {
		return nil, err
	}
	table, err := probe.Read(file, descriptors, names, symbols)
	if err != nil {
		return nil, err
	}
	env.Warnf("undescribed-probes", table.Undescribed, "%s has probes of functions that have no descriptor, which are skipped; link with a linker that keeps .pseudo_probe_desc whole", file.Path)
	if len(table.Probes) == 0 && !p.SymbolFile().Has(".symtab") {
		return nil, fmt.Errorf("%s has no symbol table, without which its pseudo probes cannot be placed; give the unstripped binary", p.Code.Path)
	}
	return table, nil
}
