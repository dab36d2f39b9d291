package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/profile/weight"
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
	d := &SampleProfile{Kind: names.SampleKind(s)}
	if s.Contexts {
		d.Contexts = s.Len()
	}
	parallel.Do(func() {
		sum := sampleprof.Summarize(s, summary.Cutoffs)
		d.Functions, d.Counts, d.CountSum, d.MaxCount, d.MaxHead = sum.Functions, sum.Counts, sum.Total, sum.MaxCount, sum.MaxHead
		d.Cutoffs = describeCutoffs(sum.Entries)
	}, func() { d.addRoots(s) }, func() { d.Listed = len(s.Listed()) })
	d.Hottest = top(d.Hottest, options.Top)
	for i, hot := range d.Hottest {
		d.Hottest[i].Name, d.Hottest[i].Share = options.style()(hot.Name), overlap.Share(hot.Total, d.Total)
	}
	if search != nil {
		d.Trees = findTrees(s, options, search)
	}
	return d
}

// addRoots lists all functions as the hottest.
func (d *SampleProfile) addRoots(s *symbolmap.Samples) {
	index := map[string]int{}
	if !s.Contexts {
		d.Hottest = make([]HotSampled, 0, s.Len())
	}
	for root := range s.Roots() {
		i, known := index[root.Name()]
		if !known {
			i, d.Hottest = len(d.Hottest), append(d.Hottest, HotSampled{Name: root.Name()})
		}
		if s.Contexts {
			index[root.Name()] = i
		}
		hot := &d.Hottest[i]
		hot.Total, hot.Head = symbolmap.Add(hot.Total, root.Total), symbolmap.Add(hot.Head, root.Head)
		d.Total, d.Inlined = symbolmap.Add(d.Total, root.Total), d.Inlined+countInlined(root.Symbol)
	}
	if s.Contexts {
		slices.SortFunc(d.Hottest, func(a, b HotSampled) int { return cmp.Compare(a.Name, b.Name) })
	}
	weight.SortHeaviest(d.Hottest, func(hot HotSampled) uint64 { return hot.Total })
}

func countInlined(s *symbolmap.Symbol) (n int) {
	for _, callee := range s.Inlined() {
		n += 1 + countInlined(callee)
	}
	return n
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
		tree.print(p, 0, "")
		tree.listing.print(p)
	}
	if options.Function != "" {
		return
	}
	rows := append(make([][]string, 0, 1+len(d.Hottest)), []string{"share", "total", "head", "function"})
	for _, hot := range d.Hottest {
		rows = append(rows, []string{percent(hot.Share), textio.Number(hot.Total), textio.Number(hot.Head), hot.Name})
	}
	p.table(rows)
}
