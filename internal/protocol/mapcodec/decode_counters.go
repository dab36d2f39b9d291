package mapcodec

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (d *Decoder) counters(chunk *pluginpb.Chunk) {
	c := &d.m.Counters
	if kind := chunk.CounterKind; kind != nil {
		c.Kind, c.Version, c.OmittedTraces = symbolmap.CounterKind(kind.Kind), kind.Version, kind.OmittedTraces
	}
	for _, row := range chunk.Functions {
		f := &symbolmap.Function{
			Name: d.name(row.Name), Hash: row.Hash, Counts: row.Counts, Bitmap: row.Bitmap, Uniform: row.Uniform,
			Pseudo: enum[symbolmap.Pseudo](d, "pseudo count", row.Pseudo),
		}
		for kind, table := range sitesOf(row) {
			f.Sites[kind] = d.sites(*table)
		}
		c.Add(f)
	}
	for _, row := range chunk.Traces {
		if cmp.Or(slices.Compare(row.Guids, d.lastTrace.Functions), cmp.Compare(row.Weight, d.lastTrace.Weight)) < 0 {
			d.outOfOrder("traces")
		}
		if d.err != nil {
			return
		}
		d.lastTrace = symbolmap.Trace{Weight: row.Weight, Functions: row.Guids}
		c.AddTrace(d.lastTrace)
	}
	for _, id := range chunk.BuildIds {
		c.AddBuildID(id)
	}
	for kind, indexes := range targetNames(chunk) {
		for _, index := range *indexes {
			c.AddTargetName(symbolmap.ValueKind(kind), d.name(index))
		}
	}
}

func (d *Decoder) sites(table *pluginpb.Sites) []symbolmap.Site {
	if table == nil {
		return nil
	}
	columns := orEmpty(table.Values)
	fill(d, "values", len(columns.Value), &columns.Count)
	if d.claim("values", len(columns.Value), table.NumValues); d.err != nil {
		return nil
	}
	values := make([]symbolmap.Value, len(columns.Value))
	for i := range values {
		values[i] = symbolmap.Value{Value: columns.Value[i], Count: columns.Count[i]}
	}
	sites := make([]symbolmap.Site, len(table.NumValues))
	for i, n := range table.NumValues {
		// Merging appends to a site, which must not reach into the next.
		sites[i], values = values[:n:n], values[n:]
	}
	return sites
}
