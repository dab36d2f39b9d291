package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

type symbolColumns struct {
	symbols          pluginpb.Symbols
	callers          pluginpb.Callers
	counts           pluginpb.Counts
	targets, vtables pluginpb.Targets
}

// take returns the tables, or nil if they have no rows, and starts new ones.
func (c *symbolColumns) take() *pluginpb.Symbols {
	s := &c.symbols
	if len(s.Name) == 0 {
		return nil
	}
	tables := &pluginpb.Symbols{
		Name: take(&s.Name), Depth: takeOptional(&s.Depth),
		Offset: takeOptional(&s.Offset), Discriminator: takeOptional(&s.Discriminator),
		Total: takeOptional(&s.Total), Head: takeOptional(&s.Head),
		Checksum: takeOptional(&s.Checksum), Attributes: takeOptional(&s.Attributes),
		NumCallers: takeOptional(&s.NumCallers), NumCounts: takeOptional(&s.NumCounts), NumTargets: takeOptional(&s.NumTargets),
		Callers: &pluginpb.Callers{
			Name:   take(&c.callers.Name),
			Offset: takeOptional(&c.callers.Offset), Discriminator: takeOptional(&c.callers.Discriminator),
		},
		Counts: &pluginpb.Counts{
			Count:  take(&c.counts.Count),
			Offset: takeOptional(&c.counts.Offset), Discriminator: takeOptional(&c.counts.Discriminator),
		},
		Targets: takeTargets(&c.targets), NumVtables: takeOptional(&s.NumVtables),
	}
	if tables.NumVtables != nil {
		tables.Vtables = takeTargets(&c.vtables)
	}
	return tables
}

func takeTargets(t *pluginpb.Targets) *pluginpb.Targets {
	return &pluginpb.Targets{Name: take(&t.Name), Count: takeOptional(&t.Count), Offset: takeOptional(&t.Offset), Discriminator: takeOptional(&t.Discriminator)}
}

func (e *encoder) target(t *pluginpb.Targets, target symbolmap.Target) {
	t.Name = append(t.Name, e.name(target.Name))
	t.Count = append(t.Count, target.Count)
	t.Offset = append(t.Offset, target.At.Offset)
	t.Discriminator = append(t.Discriminator, target.At.Discriminator)
}

func (e *encoder) samples(m *symbolmap.Map) {
	s := &m.Samples
	if noLines := s.NoLines && !e.version1; s.Probes || s.Contexts || s.FlowSensitive || s.Partial || s.PreInlined || noLines {
		e.chunk.SampleKind = &pluginpb.SampleKind{
			Probes: s.Probes, Contexts: s.Contexts, FlowSensitive: s.FlowSensitive, Partial: s.Partial, PreInlined: s.PreInlined, NoLines: noLines,
		}
		e.endRow(5)
	}
	for root := range s.Roots() {
		if e.err != nil {
			return
		}
		for version := range root.Versions() {
			callers := &e.symbols.callers
			for _, caller := range root.Callers {
				callers.Name = append(callers.Name, e.name(caller.Name))
				callers.Offset = append(callers.Offset, caller.At.Offset)
				callers.Discriminator = append(callers.Discriminator, caller.At.Discriminator)
			}
			e.symbol(version, 0, symbolmap.Position{}, len(root.Callers))
		}
	}
	e.nameList(s.Listed(), func(c *pluginpb.Chunk) *[]uint32 { return &c.Listed })
}

func (e *encoder) symbol(s *symbolmap.Symbol, depth uint32, site symbolmap.Position, numCallers int) {
	numCounts, numTargets, _ := s.Len()
	row, counts, targets := &e.symbols.symbols, &e.symbols.counts, &e.symbols.targets
	row.Name = append(row.Name, e.name(s.Name()))
	row.Depth = append(row.Depth, depth)
	row.Offset = append(row.Offset, site.Offset)
	row.Discriminator = append(row.Discriminator, site.Discriminator)
	row.Total = append(row.Total, s.Total)
	row.Head = append(row.Head, s.Head)
	row.Checksum = append(row.Checksum, s.Checksum)
	row.Attributes = append(row.Attributes, uint32(s.Attributes))
	row.NumCallers = append(row.NumCallers, uint32(numCallers))
	row.NumCounts = append(row.NumCounts, uint32(numCounts))
	row.NumTargets = append(row.NumTargets, uint32(numTargets))
	for at, n := range s.Counts() {
		counts.Count = append(counts.Count, n)
		counts.Offset = append(counts.Offset, at.Offset)
		counts.Discriminator = append(counts.Discriminator, at.Discriminator)
	}
	for target := range s.Targets() {
		e.target(targets, target)
	}
	var vtables []symbolmap.Target
	if !e.version1 {
		vtables = s.VTables()
	}
	row.NumVtables = append(row.NumVtables, uint32(len(vtables)))
	for _, vtable := range vtables {
		e.target(&e.symbols.vtables, vtable)
	}
	e.endRow(11 + 3*numCallers + 3*numCounts + 4*(numTargets+len(vtables)))
	for at, callee := range s.Inlined() {
		for version := range callee.Versions() {
			e.symbol(version, depth+1, at, 0)
		}
	}
}
