package compat

import (
	"regexp"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
)

// Build scripts search LLVM's messages for certain words, so ours have those as well.

var llvmErrors = []struct {
	ours *regexp.Regexp
	both string
}{
	{regexp.MustCompile(`: no such file or directory`), ": No such file or directory"},
	{regexp.MustCompile(`^.* is not N,FILE with a whole weight`), "input weight must be a positive integer: $0"},
	{regexp.MustCompile(`the input is an instrumented profile`), "Unrecognized sample profile encoding format: $0"},
	{regexp.MustCompile(`vtables are counted only by line.*`), "Symbolizing vtables from data access profiles is not yet supported for context-sensitive perf traces " +
		"or when pseudo-probe based mapping is enabled. Add --ignore-stack-samples and --use-dwarf-correlation"},
}

func (f Tool) reword(text string) string {
	for _, e := range llvmErrors {
		if !f.google {
			text = e.ours.ReplaceAllString(text, e.both)
		}
	}
	return text
}

var mismatched = regexp.MustCompile(`different counters for (.*), so only`)

// inLLVMWords returns the warnings of a result. A sum has no one input to blame, so it names them all.
func inLLVMWords(result *converters.Result, inputs []converters.Input) (warnings []converters.Warning) {
	for _, w := range result.Warnings {
		var paths []string
		if w.Code == "counter-overflow" || w.Code == "counter-mismatch" {
			for _, input := range inputs {
				paths = append(paths, input.Path)
			}
		}
		switch functions := mismatched.FindStringSubmatch(w.Text); {
		case w.Code == "counter-mismatch" && functions != nil:
			w.Text = textio.Some(paths) + ": " + functions[1] + ": function basic block count change detected (counter mismatch), so only the heaviest version is kept. " +
				"Make sure that all profile data to be merged is generated from the same binary."
		case w.Code == "counter-overflow" && len(result.Read) == 1 && len(result.Read[0].Inputs) == 1 && inputs[0].Weight <= 1:
			// Nothing was added, so the input itself is saturated, which LLVM does not call an overflow.
		case w.Code == "counter-overflow":
			w.Text = textio.Some(paths) + ": " + overflows(result) + w.Text + " (counter overflow, Counter overflow)"
		}
		warnings = append(warnings, w)
	}
	return warnings
}

// overflows names the first functions as LLVM does, which has a spelling for each kind of profile.
func overflows(result *converters.Result) string {
	const limit = 5
	if result.Map == nil {
		return ""
	}
	words := ": counter overflow: "
	if result.Map.Samples.Len() > 0 {
		words = ": Counter overflow: "
	}
	var text strings.Builder
	saturated := result.Map.Settle().Saturated
	for _, name := range saturated[:min(len(saturated), limit)] {
		text.WriteString(names.StyleOf(false)(name) + words)
	}
	return text.String()
}
