package inspect

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// InstrumentedProfile describes the counters of a map.
type InstrumentedProfile struct {
	Kind []string `json:"kind"`
	CounterSummary
	// AfterInlining is the summary of the context-sensitive functions, which the other leaves out.
	AfterInlining *CounterSummary `json:"after_inlining,omitempty"`
	Traces        int             `json:"traces"`

	Hottest []HotInstrumented `json:"hottest"`
	// Versions are those of the function that was asked for.
	Versions []Instrumented `json:"function,omitempty"`
}

// CounterSummary is LLVM's summary, but that Functions includes those with pseudo counts.
type CounterSummary struct {
	Functions uint64   `json:"functions"`
	Ran       uint64   `json:"functions_run"`
	Counters  uint64   `json:"counters"`
	Total     uint64   `json:"total"`
	MaxFirst  uint64   `json:"max_first_counter"`
	MaxOther  uint64   `json:"max_other_counter"`
	Cutoffs   []Cutoff `json:"cutoffs"`
}

// HotInstrumented is one version of a function.
type HotInstrumented struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
	Total uint64  `json:"total"`
	Max   uint64  `json:"max_counter"`
}

// Instrumented is one version of a function in full.
type Instrumented struct {
	Name string `json:"name"`
	// Hash is text, since JSON's numbers lose the low bits.
	Hash   uint64   `json:"hash,string"`
	Pseudo string   `json:"pseudo_count,omitempty"`
	Counts []uint64 `json:"counters"`
	Bitmap string   `json:"bitmap,omitempty"`
	Sites  []Site   `json:"value_sites"`
	Location

	symbol  string
	listing listing
}

// Site is the values seen at one place, the most frequent first.
type Site struct {
	Kind   string    `json:"kind"`
	Index  int       `json:"index"`
	Values []Counted `json:"values"`
}

func describeCounters(c *symbolmap.Counters, options Options, search *search) *InstrumentedProfile {
	d := &InstrumentedProfile{Kind: strings.Split(c.Kind.String(), ", ")}
	late := func(f *symbolmap.Function) bool {
		return c.Kind&symbolmap.ContextSensitive != 0 && instrprof.AfterInlining(f)
	}
	parallel.Do(func() {
		d.CounterSummary = summarizeCounters(c, func(f *symbolmap.Function) bool { return !late(f) })
		if c.Kind&symbolmap.ContextSensitive == 0 {
			return
		}
		if after := summarizeCounters(c, late); after.Functions > 0 {
			d.AfterInlining = &after
		}
	}, func() { d.Hottest = hottestInstrumented(c) })
	for range c.Traces() {
		d.Traces++
	}
	if search != nil {
		targets := c.NamesByGUID()
		for f := range c.Functions() {
			if search.matches(f.Name) {
				d.Versions = append(d.Versions, describeFunction(f, targets, options.style()))
			}
		}
	}
	d.Hottest = top(d.Hottest, options.Top)
	for i, hot := range d.Hottest {
		d.Hottest[i].Name = options.style()(hot.Name)
	}
	return d
}

func hottestInstrumented(c *symbolmap.Counters) []HotInstrumented {
	hottest, sum := make([]HotInstrumented, 0, c.Len()), uint64(0)
	for f := range c.Functions() {
		if total := f.Total(); total > 0 {
			hottest, sum = append(hottest, HotInstrumented{Name: f.Name, Total: total, Max: slices.Max(f.Counts)}), symbolmap.Add(sum, total)
		}
	}
	for i, hot := range hottest {
		hottest[i].Share = overlap.Share(hot.Total, sum)
	}
	weight.SortHeaviest(hottest, func(hot HotInstrumented) uint64 { return hot.Total })
	return hottest
}

func summarizeCounters(c *symbolmap.Counters, include func(*symbolmap.Function) bool) CounterSummary {
	sum := instrprof.Summarize(c, summary.Cutoffs, include)
	s := CounterSummary{Counters: sum.Counters, Total: sum.Total, MaxFirst: sum.MaxFunction, MaxOther: sum.MaxInternal, Cutoffs: describeCutoffs(sum.Entries)}
	for f := range c.Functions() {
		if include(f) {
			s.Functions++
			s.Ran += min(f.Total(), 1)
		}
	}
	return s
}

func describeFunction(f *symbolmap.Function, targets map[uint64]string, style names.Style) Instrumented {
	d := Instrumented{Name: style(f.Name), Hash: f.Hash, Counts: f.Counts, Bitmap: hex.EncodeToString(f.Bitmap), Sites: []Site{}, symbol: f.Name}
	if d.Pseudo = names.Pseudo(f.Pseudo); d.Pseudo != "" {
		d.Counts = []uint64{}
	}
	for kind := range symbolmap.ValueKinds {
		for i, site := range f.Sites[kind] {
			values := []Counted{}
			for _, value := range site.Heaviest() {
				values = append(values, Counted{style(names.Value(kind, value.Value, targets)), value.Count})
			}
			d.Sites = append(d.Sites, Site{names.ValueKind(kind), i, values})
		}
	}
	return d
}

func (d *InstrumentedProfile) print(p *page, options Options, binaryIDs []string) {
	p.linef("kind: %s", strings.Join(d.Kind, ", "))
	if len(binaryIDs) > 0 {
		p.linef("binary ids: %s", textio.Some(binaryIDs))
	}
	p.countIfAny("traces", d.Traces)
	d.CounterSummary.print(p, options)
	if d.AfterInlining != nil {
		p.WriteString("\nafter inlining:\n")
		d.AfterInlining.print(p, options)
	}
	for _, f := range d.Versions {
		f.print(p)
	}
	if options.Function != "" || len(d.Hottest) == 0 {
		return
	}
	rows := append(make([][]string, 0, 1+len(d.Hottest)), []string{"share", "total", "largest", "function"})
	for _, hot := range d.Hottest {
		rows = append(rows, []string{percent(hot.Share), textio.Number(hot.Total), textio.Number(hot.Max), hot.Name})
	}
	p.table(rows)
}

func (s *CounterSummary) print(p *page, options Options) {
	p.linef("functions: %s, of which %s ran", textio.Number(s.Functions), textio.Number(s.Ran))
	p.linef("counters: %s, with a sum of %s", textio.Number(s.Counters), textio.Number(s.Total))
	p.linef("largest first counter: %s", textio.Number(s.MaxFirst))
	p.linef("largest other counter: %s", textio.Number(s.MaxOther))
	if options.Cutoffs {
		printCutoffs(p, s.Cutoffs)
	}
}

func (f Instrumented) print(p *page) {
	p.WriteString("\n")
	p.linef("%s (hash %#x)%s", f.Name, f.Hash, f.suffix(false))
	if f.Pseudo != "" {
		p.linef("  marked %s, with no counts", f.Pseudo)
	}
	for i, n := range f.Counts {
		p.linef("  counter %d: %s", i, textio.Number(n))
	}
	if f.Bitmap != "" {
		p.linef("  bitmap: %s", f.Bitmap)
	}
	for _, site := range f.Sites {
		p.linef("  %s %d: %s", site.Kind, site.Index, cmp.Or(listCounted(site.Values), "nothing seen"))
	}
	f.listing.print(p)
}
