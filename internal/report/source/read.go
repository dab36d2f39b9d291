package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// reader reads the functions of one binary.
type reader struct {
	env     *plugins.Env
	samples *symbolmap.Samples
	// only, if set, limits it to the code of the symbols with these bare names. It is true for those that are yet to be found.
	only map[string]bool

	// symbols are those of the wanted functions, by address.
	symbols []objfile.Symbol
	probes  *probe.Table
}

func (r *reader) read(ctx context.Context, binary plugins.Binary) (map[string]*Function, error) {
	code, err := objfile.Open(binary.Path)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	if table, _ := pclntab.Open(code); table != nil {
		return r.readGo(ctx, binary)
	}
	debug := code
	if binary.DebugPath != "" && binary.DebugPath != binary.Path {
		if debug, err = objfile.Open(binary.DebugPath); err != nil {
			return nil, err
		}
		defer debug.Close()
	}
	if !debug.HasDWARF() {
		return nil, nil
	}
	if err := r.readSymbols(code, debug); err != nil {
		return nil, err
	}
	return r.readDWARF(ctx, code, debug)
}

func (r *reader) readGo(ctx context.Context, binary plugins.Binary) (map[string]*Function, error) {
	declared, err := frames.Declarations(ctx, r.env, []*pairing.Binary{{Binary: binary}})
	found := make(map[string]*Function, len(declared))
	for name, f := range declared {
		if f.Start > 0 {
			found[name] = &Function{Name: name, File: f.File, Start: int(f.Start)}
		}
	}
	return found, err
}

func (r *reader) chooseSymbols(all []objfile.Symbol) {
	r.symbols = r.symbols[:0]
	for _, s := range all {
		if _, named := r.only[program.Bare(s.Name)]; s.Function && (named || r.only == nil) {
			if r.symbols = append(r.symbols, s); named {
				r.only[program.Bare(s.Name)] = false
			}
		}
	}
	slices.SortStableFunc(r.symbols, func(a, b objfile.Symbol) int { return cmp.Compare(a.Address, b.Address) })
}

func (r *reader) readSymbols(code, debug *objfile.File) error {
	symbols, err := objfile.SymbolFile(code, debug).Symbols()
	if err != nil {
		return fmt.Errorf("%s: %w", code.Path, err)
	}
	// GCC's names for what is local to a C++ file are those of no symbol, and a stripped file has none.
	if r.chooseSymbols(symbols); len(r.symbols) == 0 || slices.Contains(slices.Collect(maps.Values(r.only)), true) {
		r.only = nil
		r.chooseSymbols(symbols)
	}
	if !r.samples.Probes {
		return nil
	}
	for _, file := range []*objfile.File{debug, code} {
		if probe.Present(file) {
			stems := make([]string, len(r.symbols))
			for i, s := range r.symbols {
				stems[i] = program.Stem(s.Name)
			}
			descriptors, err := probe.Descriptors(file)
			if err != nil {
				return err
			}
			if r.probes, err = probe.Read(file, descriptors, stems, r.symbols); err == nil {
				r.probes.Sort()
			}
			return err
		}
	}
	return err
}

// symbolIn returns the first wanted symbol in some code, or nil.
func (r *reader) symbolIn(code dwarf.Range) *objfile.Symbol {
	i, _ := slices.BinarySearchFunc(r.symbols, code.Start, func(s objfile.Symbol, address uint64) int { return cmp.Compare(s.Address, address) })
	if i < len(r.symbols) && r.symbols[i].Address < code.End {
		return &r.symbols[i]
	}
	return nil
}

func (r *reader) wanted(ranges []dwarf.Range) bool {
	return r.only == nil || slices.ContainsFunc(ranges, func(code dwarf.Range) bool { return r.symbolIn(code) != nil })
}

func (r *reader) readDWARF(ctx context.Context, code, debug *objfile.File) (map[string]*Function, error) {
	data, err := dwarf.Open(ctx, debug, dwarf.Config{Binary: code.Path, Env: r.env})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	text := slices.DeleteFunc(slices.Clone(code.Sections), func(s *objfile.Section) bool { return !s.Executable })
	isCode := func(part dwarf.Range) bool {
		return slices.ContainsFunc(text, func(s *objfile.Section) bool { return part.Start >= s.Address && part.End-s.Address <= s.Size })
	}
	units, readers := data.Units(), make([]dwarf.Reader, r.env.Threads())
	found := make([][]named, len(units))
	err = parallel.For(ctx, len(readers), len(units), func(worker, i int) error {
		if ranges, err := units[i].Ranges(); err != nil || !r.wanted(ranges) {
			return err
		}
		readers[worker].IsCode, readers[worker].Wanted = isCode, r.wanted
		functions, err := readers[worker].Functions(ctx, units[i])
		if missing, is := errors.AsType[*dwarf.MissingError](err); is {
			r.env.Warnf("no-source", 1, "some files and lines are left out: %v", missing)
			return nil
		}
		if err == nil {
			found[i] = r.describe(units[i], functions)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.join(slices.Concat(found...)), nil
}

// named is a function under one of the names that a profile may have for it.
type named struct {
	name string
	*Function
}

// join makes one function of what many units say, and chooses among namesakes.
func (r *reader) join(all []named) map[string]*Function {
	chosen, rivals := make(map[string]*Function, len(all)), map[string][]*Function{}
	for _, f := range all {
		switch known := chosen[f.name]; {
		case known == nil:
			chosen[f.name] = f.Function
		case known.Start == f.Start && (objfile.BaseName(known.File) == objfile.BaseName(f.File) || len(f.places) == 0):
			known.absorb(f.Function)
		case known.Start == f.Start && len(known.places) == 0:
			chosen[f.name] = f.Function
		default:
			rivals[f.name] = append(rivals[f.name], f.Function)
		}
	}
	if len(rivals) == 0 {
		return chosen
	}
	// The namesake that has code at the most counted positions is the likeliest to have run.
	fits := map[*Function]int{}
	for root := range r.samples.Roots() {
		for s := range root.Tree() {
			if others := rivals[s.Name()]; others != nil {
				for _, f := range append(slices.Clip(others), chosen[s.Name()]) {
					fits[f] += f.fit(s)
				}
			}
		}
	}
	for name, others := range rivals {
		chosen[name] = slices.MaxFunc(append([]*Function{chosen[name]}, others...), func(a, b *Function) int { return fits[a] - fits[b] })
		chosen[name].Namesakes = true
	}
	return chosen
}

func (f *Function) fit(s *symbolmap.Symbol) (positions int) {
	for at, n := range s.Counts() {
		if _, found := f.search(at.Offset); found && n > 0 && (!f.probes || f.checksum == s.Checksum) {
			positions++
		}
	}
	return positions
}

func (f *Function) absorb(other *Function) {
	f.End, f.checksum = max(f.End, other.End), cmp.Or(f.checksum, other.checksum)
	for _, p := range other.places {
		// Units may spell the path of one header differently.
		if p.File == other.File {
			p.File = f.File
		}
		if i, found := f.search(p.offset); !found {
			f.places = slices.Insert(f.places, i, p)
		}
	}
}
