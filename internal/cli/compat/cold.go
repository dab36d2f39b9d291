package compat

import (
	"strconv"

	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

const coldFlags = "profile-summary-cutoff-cold profile-summary-cold-count"

// threshold is LLVM's way to say from which weight on code is hot, or below which it is cold.
type threshold struct {
	flags         *toolflags.Set
	heat          string
	cutoff, count uint64
}

func declareColdThreshold(flags *toolflags.Set) *threshold {
	t := &threshold{flags: flags, heat: "cold", cutoff: summary.ColdCutoff}
	flags.Number(&t.cutoff, "profile-summary-cutoff-cold", "what is beyond this share of all counts, in parts per million, is cold")
	flags.Number(&t.count, "profile-summary-cold-count", "what weighs less is cold, whatever its share")
	return t
}

func declareHotThreshold(flags *toolflags.Set) *threshold {
	t := &threshold{flags: flags, heat: "hot", cutoff: summary.HotCutoff}
	flags.Number(&t.cutoff, "profile-summary-cutoff-hot", "what makes up this share of all counts, in parts per million, is hot")
	flags.Number(&t.count, "profile-summary-hot-count", "what weighs this much is hot, whatever its share")
	return t
}

func (t *threshold) hasCount() bool { return t.flags.Has("profile-summary-" + t.heat + "-count") }

func (t *threshold) of(s *symbolmap.Samples) uint64 {
	if t.hasCount() {
		return t.count
	}
	return sampleprof.Summarize(s, summary.Cutoffs).Entries[summary.RowOf(t.cutoff)].MinCount
}

// pass sets the options of the step symbolize.
func (t *threshold) pass(symbolize options) {
	if symbolize[t.heat+"-cutoff"] = strconv.FormatUint(t.cutoff, 10); t.hasCount() {
		symbolize[t.heat+"-count"] = strconv.FormatUint(t.count, 10)
	}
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
