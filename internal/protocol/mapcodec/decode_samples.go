package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// level is a symbol on the way from a root to the latest row.
type level struct {
	// function stands for all versions, and symbol is that of the row.
	function, symbol *symbolmap.Symbol
	site             symbolmap.Position
}

// symbolTables are the tables of one chunk, with the next unread row of each.
type symbolTables struct {
	*pluginpb.Symbols
	caller, count, target, vtable int
}

func (d *Decoder) samples(chunk *pluginpb.Chunk) {
	s := &d.m.Samples
	if kind := chunk.SampleKind; kind != nil {
		s.Probes, s.Contexts, s.FlowSensitive, s.Partial, s.PreInlined = kind.Probes, kind.Contexts, kind.FlowSensitive, kind.Partial, kind.PreInlined
		s.NoLines = kind.NoLines
	}
	for _, index := range chunk.Listed {
		s.List(d.name(index))
	}
	if chunk.Symbols == nil {
		return
	}
	t := &symbolTables{Symbols: chunk.Symbols}
	d.checkSymbolTables(t.Symbols)
	children := countChildren(t.Depth)
	for row := 0; row < len(t.Name) && d.err == nil; row++ {
		if symbol := d.place(t, row); symbol != nil {
			symbol.Grow(int(t.NumCounts[row]), int(t.NumTargets[row]), int(children[row]))
			d.symbol(symbol, t, row)
		}
	}
}

func (d *Decoder) checkSymbolTables(t *pluginpb.Symbols) {
	t.Callers, t.Counts, t.Targets = orEmpty(t.Callers), orEmpty(t.Counts), orEmpty(t.Targets)
	fill(d, "symbols", len(t.Name), &t.Depth, &t.Offset, &t.Discriminator, &t.Attributes, &t.NumCallers, &t.NumCounts, &t.NumTargets)
	fill(d, "symbols", len(t.Name), &t.Total, &t.Head, &t.Checksum)
	fill(d, "callers", len(t.Callers.Name), &t.Callers.Offset, &t.Callers.Discriminator)
	fill(d, "counts", len(t.Counts.Count), &t.Counts.Offset, &t.Counts.Discriminator)
	fill(d, "targets", len(t.Targets.Name), &t.Targets.Offset, &t.Targets.Discriminator)
	fill(d, "targets", len(t.Targets.Name), &t.Targets.Count)
	d.claim("callers", len(t.Callers.Name), t.NumCallers)
	d.claim("counts", len(t.Counts.Count), t.NumCounts)
	d.claim("targets", len(t.Targets.Name), t.NumTargets)
	t.Vtables = orEmpty(t.Vtables)
	fill(d, "symbols", len(t.Name), &t.NumVtables)
	fill(d, "vtables", len(t.Vtables.Name), &t.Vtables.Offset, &t.Vtables.Discriminator)
	fill(d, "vtables", len(t.Vtables.Name), &t.Vtables.Count)
	d.claim("vtables", len(t.Vtables.Name), t.NumVtables)
}

// countChildren returns how many of the rows are inlined directly in each, so that its list is allocated once.
func countChildren(depths []uint32) []uint32 {
	children := make([]uint32, len(depths))
	var open []int
	for row, depth := range depths {
		for len(open) > 0 && depths[open[len(open)-1]] >= depth {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			children[open[len(open)-1]]++
		}
		open = append(open, row)
	}
	return children
}

// place returns the symbol of a row, or nil after an error.
func (d *Decoder) place(t *symbolTables, row int) *symbolmap.Symbol {
	name, depth := d.name(t.Name[row]), t.Depth[row]
	here := level{site: symbolmap.Position{Offset: t.Offset[row], Discriminator: t.Discriminator[row]}}
	var inOrder bool
	switch {
	case depth == 0:
		here.function, inOrder = d.root(t, row, name)
	case depth > symbolmap.MaxDepth:
		d.failf("function %q is inlined more than %d deep", name, symbolmap.MaxDepth)
		return nil
	case int(depth) > len(d.path):
		d.failf("function %q has the depth %d, but follows no symbol of depth %d", name, depth, depth-1)
		return nil
	case t.NumCallers[row] > 0:
		d.failf("function %q is inlined and has callers, which only a root can have", name)
		return nil
	default:
		inOrder = int(depth) == len(d.path) || follows(here.site, name, d.path[depth].site, d.path[depth].symbol.Name())
		here.function = d.path[depth-1].symbol.Inline(here.site, name)
	}
	// The versions of a function follow one another, by checksum.
	switch {
	case inOrder || here.function == d.path[depth].function && t.Checksum[row] > d.path[depth].symbol.Checksum:
	case depth == 0:
		d.outOfOrder("roots")
	default:
		d.outOfOrder("inlined symbols")
	}
	here.symbol = here.function.Version(t.Checksum[row])
	d.path = append(d.path[:depth], here)
	return here.symbol
}

func follows(at symbolmap.Position, name string, lastAt symbolmap.Position, lastName string) bool {
	if at != lastAt {
		return at.Compare(lastAt) > 0
	}
	return name > lastName
}

func (d *Decoder) root(t *symbolTables, row int, name string) (symbol *symbolmap.Symbol, isNew bool) {
	d.callers = d.callers[:0]
	for c := t.Callers; len(d.callers) < int(t.NumCallers[row]); t.caller++ {
		at := symbolmap.Position{Offset: c.Offset[t.caller], Discriminator: c.Discriminator[t.caller]}
		d.callers = append(d.callers, symbolmap.Frame{Name: d.name(c.Name[t.caller]), At: at})
	}
	before := d.m.Samples.Len()
	symbol = d.m.Samples.Root(name, d.callers...)
	return symbol, d.m.Samples.Len() > before
}

func (d *Decoder) symbol(s *symbolmap.Symbol, t *symbolTables, row int) {
	s.Total, s.Head = symbolmap.Add(s.Total, t.Total[row]), symbolmap.Add(s.Head, t.Head[row])
	s.Attributes |= symbolmap.Attributes(t.Attributes[row])
	d.counts(s, t.Counts, t.count, t.count+int(t.NumCounts[row]))
	d.targets(s, t.Targets, t.target, t.target+int(t.NumTargets[row]))
	t.count, t.target = t.count+int(t.NumCounts[row]), t.target+int(t.NumTargets[row])
	for v, end := t.Vtables, t.vtable+int(t.NumVtables[row]); t.vtable < end; t.vtable++ {
		s.AddVTable(symbolmap.Position{Offset: v.Offset[t.vtable], Discriminator: v.Discriminator[t.vtable]}, d.name(v.Name[t.vtable]), v.Count[t.vtable])
	}
}

func (d *Decoder) counts(s *symbolmap.Symbol, t *pluginpb.Counts, start, end int) {
	var last symbolmap.Position
	for i := start; i < end && d.err == nil; i++ {
		at := symbolmap.Position{Offset: t.Offset[i], Discriminator: t.Discriminator[i]}
		if d.Ordered && i > start && at.Compare(last) <= 0 {
			d.outOfOrder("counts")
		}
		s.AddCount(at, t.Count[i])
		last = at
	}
}

func (d *Decoder) targets(s *symbolmap.Symbol, t *pluginpb.Targets, start, end int) {
	var last symbolmap.Target
	for i := start; i < end && d.err == nil; i++ {
		target := symbolmap.Target{At: symbolmap.Position{Offset: t.Offset[i], Discriminator: t.Discriminator[i]}, Name: d.name(t.Name[i])}
		if d.Ordered {
			if _, counted := s.Count(target.At); !counted || i > start && !follows(target.At, target.Name, last.At, last.Name) {
				d.outOfOrder("targets")
			}
		}
		s.AddTarget(target.At, target.Name, t.Count[i])
		last = target
	}
}
