package inspect

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Recording describes the addresses of a map.
type Recording struct {
	// Samples counts the sample records of all events.
	Samples  uint64           `json:"samples"`
	Stacks   int              `json:"stacks"`
	Events   []RecordedEvent  `json:"events"`
	Binaries []RecordedBinary `json:"binaries"`
}

// RecordedEvent is a [symbolmap.Event] with names for JSON.
type RecordedEvent struct {
	Name     string `json:"name"`
	Samples  uint64 `json:"samples"`
	Branches bool   `json:"branch_stacks"`
	Counted  bool   `json:"counted"`
}

// RecordedBinary is what the counted event found in one binary.
type RecordedBinary struct {
	Path     string `json:"path"`
	BuildID  string `json:"build_id"`
	Samples  uint64 `json:"samples"`
	Ranges   uint64 `json:"ranges"`
	Branches uint64 `json:"branches"`
	// Share is its part of the samples in all binaries, or of the ranges if there are no samples.
	Share float64 `json:"share"`
}

func describeRecording(a *symbolmap.Addresses) *Recording {
	r := &Recording{Stacks: a.NumStacks(), Events: []RecordedEvent{}, Binaries: []RecordedBinary{}}
	for event := range a.Events() {
		r.Samples = symbolmap.Add(r.Samples, event.Samples)
		r.Events = append(r.Events, RecordedEvent{event.Name, event.Samples, event.Branches, event.Counted})
	}
	var allHits, allRanges float64
	for b := range a.Binaries() {
		if hits, ranges, branches := b.Totals(); hits|ranges|branches != 0 {
			r.Binaries = append(r.Binaries, RecordedBinary{Path: b.ID().Path, BuildID: b.ID().BuildID, Samples: hits, Ranges: ranges, Branches: branches})
			allHits, allRanges = allHits+float64(hits), allRanges+float64(ranges)
		}
	}
	for i := range r.Binaries {
		if b := &r.Binaries[i]; allHits > 0 {
			b.Share = float64(b.Samples) / allHits
		} else {
			b.Share = float64(b.Ranges) / max(allRanges, 1)
		}
	}
	slices.SortStableFunc(r.Binaries, func(a, b RecordedBinary) int { return cmp.Compare(b.Share, a.Share) })
	return r
}

func (r *Recording) print(p *page) {
	if len(r.Events) > 0 {
		p.linef("samples: %s", textio.Number(r.Samples))
		if r.Stacks > 0 {
			p.linef("distinct call stacks: %s", textio.Number(r.Stacks))
		}
		rows := [][]string{{"samples", "branch stacks", "counted", "event"}}
		for _, e := range r.Events {
			rows = append(rows, []string{textio.Number(e.Samples), yesNo(e.Branches), yesNo(e.Counted), e.Name})
		}
		p.table(rows)
	}
	rows := [][]string{{"share", "samples", "ranges", "build id", "binary"}}
	for _, b := range r.Binaries {
		rows = append(rows, []string{
			percent(b.Share), textio.Number(b.Samples), textio.Number(b.Ranges), cmp.Or(b.BuildID, "none"), cmp.Or(b.Path, "(not named)"),
		})
	}
	p.table(rows)
}
