package program

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// Load decodes the wanted code and reads its debug information, along with all other ranges and clones of the same
// functions. A program with no debug information loads, and has no functions.
func (p *Program) Load(ctx context.Context, env *plugins.Env) error {
	p.wantNamesakes()
	if err := p.openDWARF(ctx, env); err != nil {
		return err
	}
	defer p.release()
	err := p.loadWanted(ctx, env, !p.options.ForGCC)
	if !errors.Is(err, errPlainNames) {
		return err
	}
	for i := range p.Text.chunks {
		c := &p.Text.chunks[i]
		c.wanted, c.spare = true, p.Sparse && !c.wanted
	}
	return p.loadWanted(ctx, env, false)
}

// release takes the mapped pages that loading has read out of memory. Few are looked at again.
func (p *Program) release() {
	p.dwarf.Release()
	for _, s := range p.Code.Sections {
		if s.Executable && p.Sparse {
			s.Release()
		}
	}
}

// GCC gives no linkage name to what is local to a C++ file. Plain names such as operator() recur
// all over a program, and no symbol tells where.
var errPlainNames = errors.New("every unit may hold namesakes")

func (p *Program) lacksLinkageName(source *dwarf.Function) bool {
	return source.ByGCC && !strings.HasPrefix(source.Name(), "_Z") && strings.HasPrefix(p.symbolName(source), "_Z")
}

// symbolName returns the name of the symbol at a function's entry without its suffixes, or nothing.
func (p *Program) symbolName(source *dwarf.Function) string {
	name := ""
	for _, symbol := range p.SymbolsAt(source.Ranges[0].Start) {
		if symbol.Function && name != source.Name() {
			name = Stem(symbol.Name)
		}
	}
	return name
}

func (p *Program) loadWanted(ctx context.Context, env *plugins.Env, stopAtPlainNames bool) error {
	units, owners, err := p.wantedUnits(ctx, env.Threads())
	if err != nil {
		return err
	}
	functions, missing := make([][]*dwarf.Function, len(units)), make([]*dwarf.MissingError, len(units))
	copies := make([][]uint64, len(units)) // of functions that are left to an earlier unit
	readers := make([]dwarf.Reader, env.Threads())
	var done atomic.Uint64
	read := func(worker, threads, i int) (err error) {
		reader := &readers[worker]
		isNew := func(ranges []dwarf.Range) bool {
			if p.allCopies || slices.ContainsFunc(ranges, func(r dwarf.Range) bool { owner, known := owners[r]; return !known || owner >= i }) {
				return true
			}
			copies[i] = append(copies[i], ranges[0].Start)
			return false
		}
		reader.IsCode, reader.Wanted = p.isCode, func(ranges []dwarf.Range) bool { return p.anyWanted(ranges, false) && isNew(ranges) }
		reader.Unmangled = func(ranges []dwarf.Range) bool { return p.anyWanted(ranges, true) && isNew(ranges) }
		reader.NamesOnly, reader.ByColumn, reader.Threads = p.NamesOnly, p.options.ByColumn, threads
		functions[i], err = reader.Functions(ctx, units[i])
		for _, source := range functions[i] {
			if nameScopes(source); stopAtPlainNames && err == nil && p.lacksLinkageName(source) {
				return errPlainNames
			}
		}
		env.Progress(done.Add(1), uint64(len(units)))
		if errors.As(err, &missing[i]) {
			return nil
		}
		return err
	}
	// A unit that one thread would still be at when all else is done gets them all. Without lines there is nothing to share.
	var size uint64
	for _, u := range units {
		size += u.Size()
	}
	isLarge := func(i int) bool { return !p.NamesOnly && units[i].Size() > size/uint64(min(env.Threads(), 8)+1) }
	for i := 0; i < len(units) && err == nil; i++ {
		if isLarge(i) {
			err = read(0, env.Threads(), i)
		}
	}
	if batches := p.undecoded(); err == nil {
		err = parallel.For(ctx, env.Threads(), len(units)+len(batches), func(worker, i int) error {
			if i >= len(units) {
				p.decode(batches[i-len(units)])
			} else if !isLarge(i) {
				return read(worker, 1, i)
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	p.Missing = slices.DeleteFunc(missing, func(e *dwarf.MissingError) bool { return e == nil })
	p.index(slices.Concat(functions...))
	if slices.ContainsFunc(slices.Concat(copies...), func(start uint64) bool { return p.RangeAt(start) == nil }) {
		p.allCopies, p.parts = true, nil
		return p.loadWanted(ctx, env, stopAtPlainNames)
	}
	for _, part := range p.parts {
		chunks := p.Text.chunksIn(part.Start, part.End)
		for i := range chunks {
			chunks[i].wanted = true
		}
	}
	return p.DecodeWanted(ctx, env.Threads())
}

// DecodeWanted finds the instructions of the wanted code, as [Program.Load] does, and reads no debug information.
func (p *Program) DecodeWanted(ctx context.Context, threads int) error {
	batches := p.undecoded()
	return parallel.For(ctx, threads, len(batches), func(_, i int) error { p.decode(batches[i]); return nil })
}

// undecoded returns the wanted chunks that are not decoded yet, in batches that are worth a goroutine's while.
func (p *Program) undecoded() [][]*chunk {
	var chunks []*chunk
	for i := range p.Text.chunks {
		if c := &p.Text.chunks[i]; c.wanted && !c.decoded {
			chunks = append(chunks, c)
		}
	}
	return slices.Collect(slices.Chunk(chunks, min(len(chunks)/32+1, 64)))
}

func (p *Program) decode(chunks []*chunk) {
	for _, c := range chunks {
		p.Text.decodeChunk(c)
	}
}

func (p *Program) isCode(r dwarf.Range) bool {
	s := p.Text.sectionAt(r.Start)
	return s != nil && r.End <= s.end
}

func (p *Program) anyWanted(ranges []dwarf.Range, evenSpare bool) bool {
	for _, r := range ranges {
		chunks := p.Text.chunksIn(r.Start, r.End)
		for i := range chunks {
			if chunks[i].wanted && (evenSpare || !chunks[i].spare) {
				return true
			}
		}
	}
	return false
}

// wantedUnits leaves out a unit whose only wanted code an earlier unit describes too:
// GNU ld points every copy of an inline function to the one that it keeps.
// For each wanted range, owners has the index of the first unit with it.
func (p *Program) wantedUnits(ctx context.Context, threads int) (chosen []*dwarf.Unit, owners map[dwarf.Range]int, err error) {
	units := p.dwarf.Units()
	wanted := make([][]dwarf.Range, len(units))
	err = parallel.For(ctx, threads, len(units), func(_, i int) error {
		ranges, err := units[i].Ranges()
		for j, r := range ranges {
			if p.Text.Contains(r.Start) && p.anyWanted(ranges[j:j+1], true) {
				wanted[i] = append(wanted[i], r)
			}
		}
		return err
	})
	owners = map[dwarf.Range]int{}
	for i, ranges := range wanted {
		before := len(owners)
		for _, r := range ranges {
			if _, known := owners[r]; !known {
				owners[r] = len(chosen)
			}
		}
		if len(owners) > before {
			chosen = append(chosen, units[i])
		}
	}
	return chosen, owners, err
}

// index groups code by name. Of ranges that start at one address, the first stays.
func (p *Program) index(sources []*dwarf.Function) {
	for _, source := range sources {
		// GCC looks a function up by its symbol, but an inlined copy by its name in the debug information.
		if p.options.ForGCC && source.ByGCC && !strings.HasPrefix(source.Name(), "_Z") {
			if name := p.symbolName(source); name != "" {
				source.Scopes[0].Declaration = &dwarf.Declaration{Name: name, Line: source.Scopes[0].Line}
			}
		}
		for i := range source.Ranges {
			p.parts = append(p.parts, &FunctionRange{FunctionRange: &source.Ranges[i], Source: source})
		}
	}
	slices.SortStableFunc(p.parts, func(a, b *FunctionRange) int { return cmp.Compare(a.Start, b.Start) })
	var end uint64
	p.parts = slices.DeleteFunc(p.parts, func(part *FunctionRange) bool {
		if part.Start < end {
			return true
		}
		end = part.End
		return false
	})
	starts := make([]uint64, 0, len(p.parts))
	p.ends, p.Functions = make([]uint64, 0, len(p.parts)), nil
	byName := make(map[string]*Function, len(p.parts))
	for _, part := range p.parts {
		name := part.Source.Name()
		if part.Function = byName[name]; part.Function == nil {
			part.Function = &Function{Name: name}
			byName[name], p.Functions = part.Function, append(p.Functions, part.Function)
		}
		part.Function.Ranges = append(part.Function.Ranges, part)
		starts, p.ends = append(starts, part.Start), append(p.ends, part.End)
	}
	p.starts = newFinder(starts)
	p.Functions = parallel.Sorted(p.Functions, func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	for i, f := range p.Functions {
		f.Index = i
		for _, part := range f.Ranges {
			part.Entry = p.isEntry(part)
		}
	}
}

// isEntry follows llvm-profgen: of several ranges, only one whose symbol has the function's own name is entered by calls.
// That loses the calls of clones, which GCC needs.
func (p *Program) isEntry(part *FunctionRange) bool {
	if p.options.ForGCC && part.Source.ByGCC {
		isPiece := func(s objfile.Symbol) bool {
			return strings.Contains(s.Name, ".cold") || strings.Contains(s.Name, ".part.")
		}
		return part.FunctionRange == &part.Source.Ranges[0] && !slices.ContainsFunc(p.SymbolsAt(part.Start), isPiece)
	}
	if len(part.Function.Ranges) == 1 {
		return true
	}
	named := false
	for _, c := range p.Text.chunksIn(part.Start, part.End) {
		for _, symbol := range c.symbols {
			if c.start >= part.Start {
				named = true
				if CanonicalName(symbol.Name) == part.Function.Name {
					return true
				}
			}
		}
	}
	return !named && part.FunctionRange == &part.Source.Ranges[0]
}

// AddSymbols makes functions of the loaded code that has a symbol and no debug information, each with one span of no line.
func (p *Program) AddSymbols() {
	var sources []*dwarf.Function
	for _, c := range p.Text.chunks {
		for _, symbol := range c.symbols {
			if c.decoded && symbol.Function && symbol.Size > 0 && p.RangeAt(c.start) == nil {
				name, _, _ := strings.Cut(symbol.Name, ".cold")
				sources = append(sources, &dwarf.Function{
					Scopes: []dwarf.Scope{{Declaration: &dwarf.Declaration{Name: CanonicalName(name)}, Caller: -1}},
					Ranges: []dwarf.FunctionRange{{Range: dwarf.Range{Start: c.start, End: c.start + min(symbol.Size, c.end-c.start)}, Spans: []dwarf.Span{{}}}},
				})
			}
		}
	}
	if len(sources) > 0 {
		p.index(sources)
	}
}
