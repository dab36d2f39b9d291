// Package inspect describes maps to people and, as JSON, to scripts.
package inspect

import (
	"fmt"
	"io"
	"slices"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Options say what to describe.
type Options struct {
	// Top is the length of each list of functions; zero means no limit.
	Top int
	// Function, if set, is described in full in place of the hottest ones.
	Function string
	Demangle bool
	// Cutoffs adds the table of cutoffs to the text.
	Cutoffs bool
}

func (o Options) style() names.Style { return names.StyleOf(o.Demangle) }

func top[T any](list []T, n int) []T {
	if n > 0 && n < len(list) {
		return list[:n]
	}
	return list
}

// View is the description of a map.
type View struct {
	Format string `json:"format"`
	*Recording
	SampleProfile       *SampleProfile       `json:"sample_profile,omitempty"`
	InstrumentedProfile *InstrumentedProfile `json:"instrumented_profile,omitempty"`
	HeapProfile         *HeapProfile         `json:"heap_profile,omitempty"`
	// BinaryIDs are the build ids of the instrumented or recorded binaries.
	BinaryIDs  []string    `json:"binary_ids"`
	Sections   []Section   `json:"sections,omitempty"`
	Provenance *Provenance `json:"provenance,omitempty"`

	options Options
}

// Describe looks at each part of a map that was read in the given format.
// It fails only if the function that was asked for is not there.
func Describe(format string, m *symbolmap.Map, options Options) (View, error) {
	view := View{Format: format, BinaryIDs: append([]string{}, m.Counters.BuildIDs()...), options: options}
	view.Provenance = describeProvenance(&m.Provenance)
	search := newSearch(options.Function)
	if m.Parts()&symbolmap.AddressesPart != 0 {
		view.Recording = describeRecording(&m.Addresses)
		for _, b := range view.Binaries {
			if b.BuildID != "" && !slices.Contains(view.BinaryIDs, b.BuildID) {
				view.BinaryIDs = append(view.BinaryIDs, b.BuildID)
			}
		}
	}
	if m.Parts()&symbolmap.SamplesPart != 0 {
		view.SampleProfile = describeSamples(&m.Samples, options, search)
	}
	if m.Parts()&symbolmap.CountersPart != 0 {
		view.InstrumentedProfile = describeCounters(&m.Counters, options, search)
	}
	if m.Parts().Symbolized()&symbolmap.HeapPart != 0 {
		var buildIDs []string
		view.HeapProfile, buildIDs = describeHeap(m, options, search)
		view.BinaryIDs = append(view.BinaryIDs, slices.DeleteFunc(buildIDs, func(id string) bool { return slices.Contains(view.BinaryIDs, id) })...)
	}
	return view, search.failure(m.Parts())
}

// Print writes the view for a terminal.
func (v View) Print(w io.Writer) error {
	p := newPage(w)
	p.linef("format: %s", v.Format)
	if v.Provenance != nil {
		v.Provenance.printTimes(p)
	}
	if v.Recording != nil {
		v.Recording.print(p)
	}
	if v.SampleProfile != nil {
		v.SampleProfile.print(p, v.options)
	}
	if v.InstrumentedProfile != nil {
		v.InstrumentedProfile.print(p, v.options, v.BinaryIDs)
	}
	if v.HeapProfile != nil {
		if v.Recording != nil || v.SampleProfile != nil || v.InstrumentedProfile != nil {
			p.WriteString("\n")
		}
		v.HeapProfile.print(p, v.BinaryIDs)
	}
	// A recording is its own provenance.
	if v.Provenance != nil && v.Format == "symbolmap" && v.options.Function == "" {
		v.Provenance.printSources(p, v.options)
	}
	printSections(p, v.Sections)
	return p.Flush()
}

// Cutoff says that the largest counts, down to MinCount, make up a share of the sum of all.
type Cutoff struct {
	Share    float64 `json:"share"`
	MinCount uint64  `json:"min_count"`
	Counts   uint64  `json:"counts"`
}

func describeCutoffs(entries []summary.Entry) []Cutoff {
	cutoffs := make([]Cutoff, len(entries))
	for i, e := range entries {
		cutoffs[i] = Cutoff{float64(e.Cutoff) / summary.Scale, e.MinCount, e.Counts}
	}
	return cutoffs
}

func printCutoffs(p *page, cutoffs []Cutoff) {
	rows := [][]string{{"counts", "down to", "make up"}}
	for _, c := range cutoffs {
		rows = append(rows, []string{textio.Number(c.Counts), textio.Number(c.MinCount), fmt.Sprintf("%.6g%%", 100*c.Share)})
	}
	p.table(rows)
}

func percent(share float64) string {
	if share >= 0 && share < 0.0004 {
		return "0.0%" // as for nearly all of a long list
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
