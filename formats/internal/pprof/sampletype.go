package pprof

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// These end the types in which perf_to_profile counts the samples of an event, and sums their periods.
const (
	perfSamples = "_sample"
	perfPeriods = "_event"
)

// countsSamples is the rank of a type that counts samples.
const countsSamples = 2

// chooseType returns the index of the sample type to read.
func chooseType(p *profile.Profile, asked string) (int, error) {
	var names []string
	for _, t := range p.SampleType {
		names = append(names, t.Type+"/"+t.Unit)
	}
	listed := textio.Printable(strings.Join(names, ", "))
	if asked != "" {
		isType := slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == asked })
		for i, t := range p.SampleType {
			isEvent := strings.HasSuffix(t.Type, perfSamples) && !isType && mix.SameEvent(asked, eventOf(t))
			if asked == t.Type || isEvent || asked == names[i] || asked == strconv.Itoa(i) {
				return i, nil
			}
		}
		return 0, plugins.Usagef("it has no sample type %q; choose among %s", asked, listed)
	}
	best, isHeap := -1, slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Unit == "bytes" })
	for i, t := range p.SampleType {
		switch rank := cpuRank(t); {
		case rank == 0 || isHeap:
		case best < 0, rank > cpuRank(p.SampleType[best]), rank == cpuRank(p.SampleType[best]) && totalOf(p, i) > totalOf(p, best):
			best = i
		}
	}
	if best >= 0 {
		return best, nil
	}
	kind := "it does not measure the CPU"
	if isHeap {
		kind = "it is a heap profile, not one of the CPU"
	}
	return 0, fmt.Errorf("%s: its sample types are %s; give a CPU profile, or choose a type with --from pprof:%s=NAME", kind, listed, typeOption)
}

// cpuRank is zero for a type that does not measure the CPU. Counts of samples rank first: they are the raw data.
func cpuRank(t *profile.ValueType) int {
	name := strings.ToLower(t.Type)
	mentions := func(word string) bool { return strings.Contains(name, word) }
	switch {
	case name == "samples" || name == "sample" || strings.HasSuffix(name, perfSamples):
		return countsSamples
	case mentions("off") || mentions("wall"):
	case slices.ContainsFunc([]string{"cpu", "cycles", "instructions", "task-clock", "branches", "br_inst"}, mentions):
		return 1
	}
	return 0
}

func totalOf(p *profile.Profile, index int) (total uint64) {
	for _, s := range p.Sample {
		total = symbolmap.Add(total, uint64(max(s.Value[index], 0)))
	}
	return total
}

// eventOf keeps the sums of periods under their own name, so that they are never added to counts of samples.
func eventOf(t *profile.ValueType) string { return strings.TrimSuffix(t.Type, perfSamples) }
