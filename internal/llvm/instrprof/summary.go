// Package instrprof holds what the codecs of instrumented profiles, correlation and the commands
// that show profiles all need to know about LLVM's instrumentation.
package instrprof

import (
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

// Summary is the overview that LLVM stores in an indexed profile.
type Summary struct {
	Functions, Counters uint64
	// MaxFunction is the highest first counter of a function, and MaxInternal the highest of the others.
	MaxFunction, MaxInternal uint64
	Max, Total               uint64
	Entries                  []summary.Entry
}

// AfterInlining reports whether LLVM takes a function for part of the context-sensitive profile.
// That also hits front-end hashes which have the bit by chance.
func AfterInlining(f *symbolmap.Function) bool { return f.Hash&(1<<60) != 0 }

// Summarize sums up the functions for which include returns true, or all if it is nil. As in LLVM, those with
// pseudo counts are left out. The cutoffs ascend; an indexed file has [summary.Cutoffs].
func Summarize(c *symbolmap.Counters, cutoffs []uint64, include func(*symbolmap.Function) bool) Summary {
	var s Summary
	var counts summary.Builder
	for f := range c.Functions() {
		if f.Pseudo != symbolmap.NotPseudo || include != nil && !include(f) {
			continue
		}
		s.Functions++
		for i, n := range f.Counts {
			counts.Add(n)
			if i == 0 {
				s.MaxFunction = max(s.MaxFunction, n)
			} else {
				s.MaxInternal = max(s.MaxInternal, n)
			}
		}
	}
	s.Counters, s.Max, s.Total, s.Entries = counts.Counts, counts.Max, counts.Total, counts.Entries(cutoffs)
	return s
}
