package outline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// Options say what to read.
type Options struct {
	// Probes makes positions of pseudo probes, not of lines.
	Probes bool
	// Looks fills [Site.Look], and Bodies [Function.Bodies].
	Looks, Bodies bool
	// CutSuffixes also finds a function by its name up to the first dot, as a compiler does for a profile without unique names.
	CutSuffixes bool
}

// Read returns the outline of some binaries. Its errors name the file.
func Read(ctx context.Context, env *plugins.Env, binaries []plugins.Binary, options Options) (*Build, error) {
	b := &Build{byName: map[string]*Function{}}
	aliases := map[string]string{}
	for _, binary := range binaries {
		r := reader{Options: options, env: env, build: b, aliases: aliases}
		if err := parallel.Guard(func() error { return r.read(ctx, binary) }); err != nil {
			return nil, err
		}
	}
	b.Functions = slices.SortedFunc(maps.Values(b.byName), func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	b.addAliases(aliases, options.CutSuffixes && !b.Go)
	b.indexGUIDs()
	return b, parallel.For(ctx, env.Threads(), len(b.Functions), func(_, i int) error {
		b.Functions[i].Sort()
		return nil
	})
}

// addAliases adds the other names under which profiles hold a function. They never hide a function's own.
func (b *Build) addAliases(symbols map[string]string, cutSuffixes bool) {
	add := func(alias string, f *Function) {
		if b.byName[alias] == nil {
			b.byName[alias] = f
		}
	}
	for alias, name := range symbols {
		add(alias, b.byName[name])
	}
	for _, f := range b.Functions {
		if stem, _, dotted := strings.Cut(f.Name, "."); dotted && cutSuffixes {
			add(stem, f)
		}
		// GCC describes a constructor or destructor as C4 or D4, and looks for it as C2 or D2.
		for i := 1; f.ByGCC && i < len(f.Name) && strings.HasPrefix(f.Name, "_ZN"); i++ {
			if code := f.Name[i-1 : i+1]; code == "C4" || code == "D4" {
				add(f.Name[:i]+"2"+f.Name[i+1:], f)
			}
		}
	}
}

// reader adds one binary to a build.
type reader struct {
	Options
	env     *plugins.Env
	build   *Build
	aliases map[string]string

	code, debug *objfile.File
	// symbols are those of functions, by address.
	symbols []objfile.Symbol
	text    *text
	// drafts has one for each goroutine.
	drafts []draft
}

func (r *reader) read(ctx context.Context, binary plugins.Binary) (err error) {
	if r.code, err = objfile.Open(binary.Path); err != nil {
		return err
	}
	defer r.code.Close()
	if r.debug = r.code; binary.DebugPath != "" && binary.DebugPath != binary.Path {
		if r.debug, err = objfile.Open(binary.DebugPath); err != nil {
			return err
		}
		defer r.debug.Close()
	}
	symbols, err := objfile.SymbolFile(r.code, r.debug).Symbols()
	if err == nil {
		r.text, err = newText(r.code, symbols)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", binary.Path, err)
	}
	r.symbols = slices.DeleteFunc(slices.Clone(symbols), func(s objfile.Symbol) bool { return !s.Function })
	slices.SortStableFunc(r.symbols, func(a, b objfile.Symbol) int { return cmp.Compare(a.Address, b.Address) })
	r.drafts = make([]draft, r.env.Threads())

	var probes *objfile.File
	for _, f := range []*objfile.File{r.debug, r.code} {
		if probe.Present(f) {
			probes, r.build.HasProbes = f, true
		}
	}
	goTable, err := pclntab.Open(r.code)
	switch {
	case err != nil:
		return err
	case r.Probes && probes != nil:
		err = r.readProbes(ctx, probes)
	case r.Probes:
	case goTable != nil:
		err = r.readGo(ctx, goTable)
	case r.debug.HasDWARF() && !r.debug.Relocatable:
		err = r.readLines(ctx, program.IsFlowSensitive(symbols))
	}
	if err == nil {
		r.finish(goTable != nil)
	}
	return err
}

// finish joins the drafts, in a way that does not depend on how they shared the work, and names the callees.
func (r *reader) finish(isGo bool) {
	entries := map[uint64][]string{}
	for _, d := range r.drafts {
		for address, names := range d.entries {
			entries[address] = append(entries[address], names...)
		}
		for _, f := range d.functions {
			r.build.add(f)
		}
	}
	for _, symbol := range r.symbols {
		name, described := program.Stem(symbol.Name), entries[symbol.Address]
		if isGo {
			name = strings.TrimSuffix(symbol.Name, ".abi0")
		}
		switch {
		case name == "" || slices.Contains(described, name) || !isGo && strings.Contains(symbol.Name, ".cold"):
		case r.build.byName[name] == nil && len(described) > 0:
			r.aliases[name] = slices.Min(described)
		default:
			r.build.add(&Function{Name: name})
			entries[symbol.Address] = append(described, name)
		}
	}
	for _, f := range r.build.byName {
		for i := range f.Sites {
			r.nameCalls(&f.Sites[i], entries)
		}
		// GNU ld points every copy of an inline function to the one that it keeps.
		slices.SortFunc(f.Bodies, func(a, b *Body) int {
			return cmp.Or(cmp.Compare(a.address, b.address), len(a.Scopes)-len(b.Scopes), len(a.Spots)-len(b.Spots))
		})
		f.Bodies = slices.CompactFunc(f.Bodies, func(a, b *Body) bool { return a.address == b.address })
	}
}

func (r *reader) nameCalls(s *Site, entries map[uint64][]string) {
	for _, call := range s.Calls {
		if call.Name != "" {
			continue
		}
		for _, name := range entries[call.address] {
			s.Calls = append(s.Calls, Call{Name: name})
		}
		s.External = s.External || r.text.isStub(call.address)
	}
	s.Calls = slices.DeleteFunc(s.Calls, func(call Call) bool { return call.Name == "" })
}

func (b *Build) add(f *Function) {
	b.Described = b.Described || len(f.Sites) > 0
	known := b.byName[f.Name]
	if known == nil {
		b.byName[f.Name] = f
		return
	}
	known.Sites, known.Bodies = append(known.Sites, f.Sites...), append(known.Bodies, f.Bodies...)
	known.Checksum, known.NoLine = cmp.Or(known.Checksum, f.Checksum), max(known.NoLine, f.NoLine)
	known.Forwards, known.ByGCC = known.Forwards || f.Forwards, known.ByGCC || f.ByGCC
}

// symbolsAt returns the symbols of the functions that start at an address.
func (r *reader) symbolsAt(address uint64) []objfile.Symbol {
	first, _ := slices.BinarySearchFunc(r.symbols, address, func(s objfile.Symbol, address uint64) int { return cmp.Compare(s.Address, address) })
	end := first
	for end < len(r.symbols) && r.symbols[end].Address == address {
		end++
	}
	return r.symbols[first:end]
}
