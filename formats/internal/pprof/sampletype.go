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

// perfSamples ends the type in which perf_to_profile counts the samples of an event. Another sums their periods.
const perfSamples = "_sample"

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
		return 2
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

// trueDepth returns how many locations of a stack can be trusted, or zero for all. perf_to_profile appends the
// sources of a branch stack as if they were callers, and only the command that it notes gives that away.
func trueDepth(p *profile.Profile) int {
	var branches, callGraph bool
	for _, comment := range p.Comments {
		command, found := strings.CutPrefix(comment, "perf-command:")
		if !found {
			continue
		}
		words := strings.Fields(strings.ReplaceAll(command, "=", " "))
		for i := slices.Index(words, "record") + 1; i < len(words) && words[i] != "--"; i++ {
			flags := shortFlags(words[i])
			branches = branches || strings.ContainsAny(flags, "bj") || strings.HasPrefix(words[i], "--branch-")
			callGraph = callGraph || strings.Contains(flags, "g") || words[i] == "--call-graph"
			if words[i] == "lbr" && i > 0 && words[i-1] == "--call-graph" {
				return 0
			}
			if !strings.HasPrefix(words[i], "-") && i > 0 && !mayTakeValue(words[i-1]) {
				break // the recorded program and its own flags
			}
		}
	}
	switch {
	case !branches:
		return 0
	case callGraph:
		return 2
	}
	return 1
}

// valueFlags are the short flags of perf record that take a value.
const valueFlags = "CDFGcejkmoprtu"

// shortFlags returns the flags in a word such as -gb or -F99.
func shortFlags(word string) string {
	flags, found := strings.CutPrefix(word, "-")
	if !found || strings.HasPrefix(flags, "-") {
		return ""
	}
	if i := strings.IndexAny(flags, valueFlags); i >= 0 {
		return flags[:i+1]
	}
	return flags
}

func mayTakeValue(word string) bool {
	return strings.HasPrefix(word, "--") || word == "-"+shortFlags(word) && strings.ContainsAny(word, valueFlags)
}
