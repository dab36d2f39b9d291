package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (e *encoder) counters(m *symbolmap.Map) {
	c := &m.Counters
	if c.Kind != 0 || c.Version != 0 || c.OmittedTraces != 0 {
		e.chunk.CounterKind = &pluginpb.CounterKind{Kind: uint32(c.Kind), Version: c.Version, OmittedTraces: c.OmittedTraces}
		e.endRow(3)
	}
	for f := range c.Functions() {
		e.function(f)
	}
	for trace := range c.Traces() {
		e.chunk.Traces = append(e.chunk.Traces, &pluginpb.Trace{Weight: trace.Weight, Guids: trace.Functions})
		e.size += 8 * len(trace.Functions)
		e.endRow(2)
	}
	for _, id := range c.BuildIDs() {
		e.chunk.BuildIds = append(e.chunk.BuildIds, id)
		e.size += len(id)
		e.endRow(1)
	}
	for kind := range symbolmap.ValueKinds {
		e.nameList(c.TargetNames(kind), func(c *pluginpb.Chunk) *[]uint32 { return targetNames(c)[kind] })
	}
}

func targetNames(c *pluginpb.Chunk) [symbolmap.ValueKinds]*[]uint32 {
	return [...]*[]uint32{&c.CallTargetNames, &c.MemOpSizeNames, &c.VtableNames}
}

func sitesOf(f *pluginpb.Function) [symbolmap.ValueKinds]**pluginpb.Sites {
	return [...]**pluginpb.Sites{&f.CallTargets, &f.MemOpSizes, &f.Vtables}
}

func (e *encoder) function(f *symbolmap.Function) {
	row := &pluginpb.Function{
		Name: e.name(f.Name), Hash: f.Hash, Counts: f.Counts, Bitmap: f.Bitmap, Pseudo: pluginpb.Function_Pseudo(f.Pseudo),
	}
	if !e.version1 {
		row.Uniform = f.Uniform
	}
	cells := 8 + len(f.Counts) + len(f.Bitmap) + len(row.Uniform)
	for kind, sites := range f.Sites {
		if len(sites) == 0 {
			continue
		}
		table := &pluginpb.Sites{Values: &pluginpb.Values{}}
		for _, site := range sites {
			table.NumValues = append(table.NumValues, uint32(len(site)))
			for _, value := range site {
				table.Values.Value = append(table.Values.Value, value.Value)
				table.Values.Count = append(table.Values.Count, value.Count)
			}
			cells += 1 + 6*len(site)
		}
		*sitesOf(row)[kind] = table
	}
	e.chunk.Functions = append(e.chunk.Functions, row)
	e.endRow(cells)
}
