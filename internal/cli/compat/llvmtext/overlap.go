package llvmtext

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/overlap"
)

// Overlap holds the arguments of llvm-profdata overlap. Each of the last three selects functions to list.
type Overlap struct {
	BasePath, TestPath string
	// Function is a part of a name.
	Function    string
	ValueCutoff uint64
	// SimilarityCutoff is in parts per million.
	SimilarityCutoff uint64
}

func (o Overlap) names(name string) bool {
	return o.Function != "" && strings.Contains(name, o.Function)
}

func (p *page) overlapHeading(o Overlap) {
	p.line("Profile overlap information for base_profile: %s and test_profile: %s\nProgram level:", o.BasePath, o.TestPath)
}

// CounterOverlap prints the comparison of two instrumented profiles.
func CounterOverlap(c *overlap.Counters, test *Source, options Overlap) string {
	var p page
	listed := map[identity]overlap.CounterFunction{}
	for _, f := range c.Details {
		if f.Presence == overlap.InBoth && f.Test.Counters > 0 && (f.TestMax >= options.ValueCutoff || options.names(f.Name)) {
			listed[identity{instrprof.NameHash(f.Name), f.Hash}] = f
		}
	}
	for _, function := range test.functions {
		if f, found := listed[identify(function)]; found {
			p.line("Function level:\n  Function: %s (Hash=%d)\n  # of edge counters overlap: %d", f.Name, f.Hash, f.Counters)
			p.measures(&overlap.Counters{Base: f.Base, Test: f.Test, Overlap: f.Overlap})
		}
	}
	p.overlapHeading(options)
	p.line("  # of functions overlap: %d", c.Functions.Both)
	if c.MismatchedFunctions > 0 {
		p.line("  # of functions mismatch: %d", c.MismatchedFunctions)
	}
	if c.Functions.TestOnly > 0 {
		p.line("  # of functions only in test_profile: %d", c.Functions.TestOnly)
	}
	p.measures(c)
	return p.String()
}

func (p *page) measures(c *overlap.Counters) {
	measure := func(word string, of func(overlap.Measures) float64) {
		p.line("  %s profile overlap: %s", word, percent(of(c.Overlap), 3))
		if c.MismatchedFunctions > 0 {
			p.line("  Mismatched count percentage (%s): %s", word, percent(of(c.Mismatched), 3))
		}
		if c.Functions.TestOnly > 0 {
			p.line("  Percentage of %s profile only in test_profile: %s", word, percent(of(c.TestOnly), 3))
		}
		p.line("  %s profile base count sum: %.0f", word, of(c.Base))
		p.line("  %s profile test count sum: %.0f", word, of(c.Test))
	}
	measure("Edge", func(m overlap.Measures) float64 { return m.Counters })
	for kind, words := range valueKinds {
		if c.Base.Values[kind] > 0 || c.Test.Values[kind] > 0 {
			measure(words.inOverlap, func(m overlap.Measures) float64 { return m.Values[kind] })
		}
	}
}

// SampleOverlap prints the comparison of two sample profiles.
func SampleOverlap(c *overlap.Samples, options Overlap) string {
	var p page
	p.overlapHeading(options)
	p.line("  Whole program profile similarity: %s", percent(c.Similarity, 3))
	p.line("  Whole program sample overlap: %s", percent(overlap.Share(c.Common, c.Union), 3))
	p.line("    percentage of samples unique in base profile: %s", percent(overlap.Share(c.BaseOnly, c.Base), 3))
	p.line("    percentage of samples unique in test profile: %s", percent(overlap.Share(c.TestOnly, c.Test), 3))
	p.line("    total samples in base profile: %d\n    total samples in test profile: %d", c.Base, c.Test)
	p.sets("Function", "functions", c.Functions)
	p.sets("Hot-function", "hot functions", c.HotFunctions)
	p.sets("Hot-block", "hot blocks", c.HotBlocks)
	p.functionTable(c, options)
	return p.String()
}

func (p *page) sets(title, things string, s overlap.Sets) {
	p.line("  %s overlap: %s\n    overlap %s: %d", title, percent(s.Overlap(), 3), things, s.Both)
	p.line("    %s unique in base profile: %d\n    %s unique in test profile: %d", things, s.BaseOnly, things, s.TestOnly)
}

func (p *page) functionTable(c *overlap.Samples, options Overlap) {
	name := func(f overlap.SampleFunction) string { return names.StyleOf(false).Context(f.Callers, f.Name) }
	var listed []overlap.SampleFunction
	for _, f := range c.Details {
		differs := f.Similarity < float64(options.SimilarityCutoff)/summary.Scale
		if f.Presence != overlap.InBase && f.TestMax >= options.ValueCutoff || f.Presence == overlap.InBoth && (differs || options.names(name(f))) {
			listed = append(listed, f)
		}
	}
	if listed == nil {
		return
	}
	slices.SortStableFunc(listed, func(a, b overlap.SampleFunction) int { return cmp.Compare(b.Base, a.Base) })
	p.line("Function-level details:")
	columns := []int{-1, 15, 30, 43, 53, 67, 81, 96, 111}
	p.row(columns, "Base weight", "Test weight", "Similarity", "Overlap", "Base unique", "Test unique", "Base samples", "Test samples", "Function name")
	share := func(part, whole uint64) string { return percent(overlap.Share(part, whole), 2) }
	for _, f := range listed {
		p.row(columns, share(f.Base, c.Base), share(f.Test, c.Test), percent(f.Similarity, 2), share(f.Common, f.Union),
			share(f.BaseOnly, f.Base), share(f.TestOnly, f.Test), strconv.FormatUint(f.Base, 10), strconv.FormatUint(f.Test, 10), name(f))
	}
}
