// Package sampleprof describes sample profiles in LLVM's terms, for the codecs and for reports.
package sampleprof

import (
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

// Summary is what LLVM stores ahead of a sample profile to tell hot counts from cold ones.
type Summary struct {
	// Total, MaxCount and Counts cover the counts of all positions, zeros and inlined symbols included.
	Total, MaxCount, Counts uint64
	// MaxHead and Functions cover the functions that are not inlined.
	MaxHead, Functions uint64
	Entries            []summary.Entry
}

// Header returns the numbers that files hold ahead of the entries, in their order.
func (s Summary) Header() []uint64 {
	return []uint64{s.Total, s.MaxCount, s.MaxHead, s.Counts, s.Functions, uint64(len(s.Entries))}
}

// Summarize computes the summary for ascending cutoffs, such as [summary.Cutoffs].
// As in LLVM, the contexts of one function are added up first.
func Summarize(samples *symbolmap.Samples, cutoffs []uint64) Summary {
	if samples.Contexts {
		samples = withoutContexts(samples)
	}
	var (
		counts  summary.Builder
		maxHead uint64
	)
	for root := range samples.Roots() {
		maxHead = max(maxHead, root.Head)
		addCounts(&counts, root.Symbol)
	}
	return Summary{
		Total: counts.Total, MaxCount: counts.Max, Counts: counts.Counts,
		MaxHead: maxHead, Functions: uint64(samples.Len()), Entries: counts.Entries(cutoffs),
	}
}

func addCounts(counts *summary.Builder, s *symbolmap.Symbol) {
	for _, n := range s.Counts() {
		counts.Add(n)
	}
	for _, callee := range s.Inlined() {
		// The function's own profile holds these counts too.
		if callee.Attributes&symbolmap.DuplicatedIntoBase == 0 {
			addCounts(counts, callee)
		}
	}
}

func withoutContexts(samples *symbolmap.Samples) *symbolmap.Samples {
	merged := &symbolmap.Samples{}
	for root := range samples.Roots() {
		if _, _, inlined := root.Len(); inlined == 0 {
			// Nothing else of such a root enters the summary.
			into := merged.Root(root.Name())
			into.Head = symbolmap.Add(into.Head, root.Head)
			for at, n := range root.Counts() {
				into.AddCount(at, n)
			}
			continue
		}
		clone := root.Clone()
		clone.Checksum = 0
		merged.Root(root.Name()).Merge(clone)
	}
	return merged
}
