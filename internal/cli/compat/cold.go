package compat

import (
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

const coldFlags = "profile-summary-cutoff-cold profile-summary-cold-count"

// coldThreshold is LLVM's way to say below which weight code is cold.
type coldThreshold struct {
	flags         *toolflags.Set
	cutoff, count uint64
}

func declareColdThreshold(flags *toolflags.Set) *coldThreshold {
	t := &coldThreshold{flags: flags, cutoff: summary.ColdCutoff}
	flags.Number(&t.cutoff, "profile-summary-cutoff-cold", "what is beyond this share of all counts, in parts per million, is cold")
	flags.Number(&t.count, "profile-summary-cold-count", "what weighs less is cold, whatever its share")
	return t
}

func (t *coldThreshold) of(s *symbolmap.Samples) uint64 {
	if t.flags.Has("profile-summary-cold-count") {
		return t.count
	}
	return countAtCutoff(s, t.cutoff)
}

func countAtCutoff(s *symbolmap.Samples, cutoff uint64) uint64 {
	return sampleprof.Summarize(s, []uint64{cutoff}).Entries[0].MinCount
}

// mergeColdContexts cuts the contexts that weigh less than a threshold to their innermost frames, and sums them.
// With trim, it drops a sum that is still cold, unless a context that is not cold takes it.
func mergeColdContexts(s *symbolmap.Samples, threshold, frames uint64, trim bool) {
	var merged symbolmap.Samples
	for root := range s.Roots() {
		if root.Total < threshold {
			kept := min(uint64(len(root.Callers)), max(frames, 1)-1)
			cold := root.Clone()
			cold.Attributes = 0 // they describe a context that is gone
			merged.Root(root.Name(), root.Callers[len(root.Callers)-int(kept):]...).Merge(cold)
		}
	}
	dropBelow(s, threshold)
	for root := range merged.Roots() {
		if !trim || root.Total >= threshold || s.Find(root.Name(), root.Callers...) != nil {
			s.Root(root.Name(), root.Callers...).Merge(root.Symbol)
		}
	}
}

func dropBelow(s *symbolmap.Samples, threshold uint64) {
	s.Delete(func(root symbolmap.Root) bool { return root.Total < threshold })
}
