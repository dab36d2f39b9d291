package pprof

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// hasFalseCallers reports whether only the leaf of each stack can be trusted. perf_to_profile writes the sources of a branch
// stack in place of the callers in user space, even if -g recorded those, and only the command that it notes gives that away.
func hasFalseCallers(p *profile.Profile) bool {
	branches := false
	for _, comment := range p.Comments {
		command, found := strings.CutPrefix(comment, "perf-command:")
		if !found {
			continue
		}
		words := strings.Fields(strings.ReplaceAll(command, "=", " "))
		for i := slices.Index(words, "record") + 1; i < len(words) && words[i] != "--"; i++ {
			branches = branches || strings.ContainsAny(shortFlags(words[i]), "bj") || strings.HasPrefix(words[i], "--branch-")
			if strings.HasPrefix(words[i], "lbr") && i > 0 && words[i-1] == "--call-graph" {
				return false
			}
			if !strings.HasPrefix(words[i], "-") && i > 0 && !mayTakeValue(words[i-1]) {
				break // the recorded program and its own flags
			}
		}
	}
	return branches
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
