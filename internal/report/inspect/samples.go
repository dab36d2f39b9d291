package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// SampleProfile describes the samples of a map.
type SampleProfile struct {
	Kind []string `json:"kind"`
	// Functions counts distinct names at the top level, and Contexts the roots of a profile that has contexts.
	Functions uint64 `json:"functions"`
	Contexts  int    `json:"contexts"`
	Inlined   int    `json:"inlined"`
	Listed    int    `json:"listed_symbols"`
	// Total adds the totals of the roots. The figures after it are LLVM's summary.
	Total    uint64   `json:"total"`
	Counts   uint64   `json:"counts"`
	CountSum uint64   `json:"count_sum"`
	MaxCount uint64   `json:"max_count"`
	MaxHead  uint64   `json:"max_head"`
	Cutoffs  []Cutoff `json:"cutoffs"`

	Hottest []HotSampled `json:"hottest"`
	// Trees are the copies of the function that was asked for.
	Trees []Tree `json:"function,omitempty"`
}

// HotSampled is a function with all its contexts added up.
type HotSampled struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
	Total uint64  `json:"total"`
	Head  uint64  `json:"head"`
}

func describeSamples(s *symbolmap.Samples, options Options, search *search) *SampleProfile {
	sum := sampleprof.Summarize(s, summary.Cutoffs)
	d := &SampleProfile{
		Kind: names.SampleKind(s), Functions: sum.Functions, Listed: len(s.Listed()),
		Counts: sum.Counts, CountSum: sum.Total, MaxCount: sum.MaxCount, MaxHead: sum.MaxHead, Cutoffs: describeCutoffs(sum.Entries),
	}
	if s.Contexts {
		d.Contexts = s.Len()
	}
	index := map[string]int{}
	for root := range s.Roots() {
		i, known := index[root.Name()]
		if !known {
			i, index[root.Name()] = len(d.Hottest), len(d.Hottest)
			d.Hottest = append(d.Hottest, HotSampled{Name: root.Name()})
		}
		hot := &d.Hottest[i]
		hot.Total, hot.Head = symbolmap.Add(hot.Total, root.Total), symbolmap.Add(hot.Head, root.Head)
		d.Total = symbolmap.Add(d.Total, root.Total)
		for symbol := range root.Tree() {
			_, _, inlined := symbol.Len()
			d.Inlined += inlined
		}
	}
	slices.SortFunc(d.Hottest, func(a, b HotSampled) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name)) })
	d.Hottest = top(d.Hottest, options.Top)
	for i, hot := range d.Hottest {
		d.Hottest[i].Name, d.Hottest[i].Share = options.style()(hot.Name), overlap.Share(hot.Total, d.Total)
	}
	if search != nil {
		d.Trees = findTrees(s, options, search)
	}
	return d
}

func (d *SampleProfile) print(p *page, options Options) {
	p.linef("kind: %s", strings.Join(d.Kind, ", "))
	p.linef("functions: %s", textio.Number(d.Functions))
	p.countIfAny("contexts", d.Contexts)
	p.countIfAny("inlined functions", d.Inlined)
	p.countIfAny("listed symbols", d.Listed)
	p.linef("total: %s", textio.Number(d.Total))
	p.linef("counts: %s, with a sum of %s", textio.Number(d.Counts), textio.Number(d.CountSum))
	p.linef("largest count: %s", textio.Number(d.MaxCount))
	p.linef("largest head count: %s", textio.Number(d.MaxHead))
	if options.Cutoffs {
		printCutoffs(p, d.Cutoffs)
	}
	for _, tree := range d.Trees {
		p.WriteString("\n")
		tree.print(p, "")
		tree.listing.print(p)
	}
	if options.Function != "" {
		return
	}
	rows := [][]string{{"share", "total", "head", "function"}}
	for _, hot := range d.Hottest {
		rows = append(rows, []string{percent(hot.Share), textio.Number(hot.Total), textio.Number(hot.Head), hot.Name})
	}
	p.table(rows)
}
