package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (e *encoder) provenance(p *symbolmap.Provenance) {
	row := func(s symbolmap.Source) *pluginpb.Source {
		e.size += len(s.Name) + len(s.BuildID) + len(s.Event) + 7*cellSize
		return &pluginpb.Source{
			Name: []byte(s.Name), BuildId: s.BuildID, Event: []byte(s.Event),
			Recordings: s.Recordings, Samples: s.Samples, Oldest: s.Oldest, Newest: s.Newest,
		}
	}
	for source := range p.Sources() {
		table := need(&e.chunk.Provenance)
		table.Sources = append(table.Sources, row(source))
	}
	if p.Omitted != (symbolmap.Source{}) {
		need(&e.chunk.Provenance).Omitted = row(p.Omitted)
	}
}

func (d *Decoder) provenance(table *pluginpb.Provenance) {
	if table == nil {
		return
	}
	source := func(row *pluginpb.Source) symbolmap.Source {
		return symbolmap.Source{
			Name: string(row.Name), BuildID: row.BuildId, Event: string(row.Event),
			Recordings: row.Recordings, Samples: row.Samples, Oldest: row.Oldest, Newest: row.Newest,
		}
	}
	m := &symbolmap.Map{Provenance: symbolmap.Provenance{Omitted: source(orEmpty(table.Omitted))}}
	for _, row := range table.Sources {
		m.Provenance.Add(source(row))
	}
	_ = d.m.Merge(m) // a map with no part mixes with any
}
