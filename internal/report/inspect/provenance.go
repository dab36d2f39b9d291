package inspect

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Provenance lists the recordings that a profile came from.
type Provenance struct {
	// Oldest and Newest are in RFC 3339, and are left out if no recording says.
	Oldest string `json:"oldest,omitempty"`
	Newest string `json:"newest,omitempty"`
	// Sources are by day from the newest, then from the most samples.
	Sources []Source `json:"sources"`
	// OmittedSamples are those of the sources for which the profile had no room.
	OmittedSamples uint64 `json:"omitted_samples"`
}

// Source is what the recordings of one day sampled of one event in one binary.
type Source struct {
	Binary     string `json:"binary"`
	BuildID    string `json:"build_id"`
	Event      string `json:"event"`
	Recordings uint64 `json:"recordings"`
	Samples    uint64 `json:"samples"`
	Oldest     string `json:"oldest,omitempty"`
	Newest     string `json:"newest,omitempty"`
}

func (s Source) day() string { return s.Newest[:min(len(s.Newest), len("2006-01-02"))] }

func describeProvenance(p *symbolmap.Provenance) *Provenance {
	if p.Len() == 0 {
		return nil
	}
	total := p.Total()
	view := &Provenance{Oldest: textio.Time(total.Oldest), Newest: textio.Time(total.Newest), OmittedSamples: p.Omitted.Samples}
	for s := range p.Sources() {
		view.Sources = append(view.Sources, Source{s.Name, s.BuildID, s.Event, s.Recordings, s.Samples, textio.Time(s.Oldest), textio.Time(s.Newest)})
	}
	slices.SortStableFunc(view.Sources, func(a, b Source) int { return cmp.Or(cmp.Compare(b.day(), a.day()), cmp.Compare(b.Samples, a.Samples)) })
	return view
}

func (v *Provenance) printTimes(p *page) {
	switch {
	case v.Newest == "":
	case v.Oldest == v.Newest:
		p.linef("recorded: %s", v.Newest)
	default:
		p.linef("recorded: %s to %s", v.Oldest, v.Newest)
	}
}

func (v *Provenance) printSources(p *page, options Options) {
	rows, shown := [][]string{{"day", "recordings", "samples", "event", "build id", "recorded binary"}}, top(v.Sources, options.Top)
	for _, s := range shown {
		rows = append(rows, []string{cmp.Or(s.day(), "unknown"), textio.Number(s.Recordings), textio.Number(s.Samples), cmp.Or(s.Event, "-"), cmp.Or(s.BuildID, "-"), cmp.Or(s.Binary, "(unknown)")})
	}
	p.table(rows)
	if more := len(v.Sources) - len(shown); more > 0 {
		p.linef("and %s more; --top 0 lists all", textio.Number(more))
	}
	if v.OmittedSamples > 0 {
		p.linef("and %s of older recordings, which are not kept apart", textio.Plural(v.OmittedSamples, "sample"))
	}
}
