package compat

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
)

// Build scripts search LLVM's messages for certain words, so ours have those as well.

const malformed, truncated = "malformed instrumentation profile data: ", "truncated profile data: "

var llvmErrors = []struct {
	ours func() *regexp.Regexp
	both string
}{
	{textio.Pattern(`: no such file or directory`), ": No such file or directory"},
	{textio.Pattern(`^.* is not N,FILE with a whole weight`), "input weight must be a positive integer: $0"},
	{textio.Pattern(`the input is an instrumented profile`), "Unrecognized sample profile encoding format: $0"},
	{textio.Pattern(`a counter of .* is (\d+), which no run reaches`), "excessively large counter value suggests corrupted profile data: $1: $0"},
	{textio.Pattern(`function .* has no counters; run`), malformed + "number of counters is zero: $0"},
	{textio.Pattern(`line \d+: expected .*; mend that line, or the number of items before it`), malformed + "$0"},
	{textio.Pattern(`line \d+: expected the size of the bitmap of `), "number of bitmap bytes is not a valid integer: $0"},
	{textio.Pattern(`line \d+: expected a byte of the bitmap of `), "bitmap byte is not a valid integer: $0"},
	{textio.Pattern(`it is cut short: it ends before .* of .*; copy or write it again`), truncated + "$0"},
	{textio.Pattern(`vtables are counted only by line.*`), "Symbolizing vtables from data access profiles is not yet supported for context-sensitive perf traces " +
		"or when pseudo-probe based mapping is enabled. Add --ignore-stack-samples and --use-dwarf-correlation"},
}

func (f Tool) reword(text string) string {
	for _, e := range llvmErrors {
		if !f.google {
			text = e.ours().ReplaceAllString(text, e.both)
		}
	}
	return text
}

// blameInput reports damaged text as llvm-profdata merge does: the cause is a warning, and the error follows it.
func (j *toolJob) blameInput(err error) error {
	if err == nil {
		return nil
	}
	text := j.tool.reword(err.Error())
	for _, words := range []string{malformed + "line ", malformed + "bitmap ", malformed + "number of bitmap ", truncated} {
		if input, _, found := strings.Cut(text, ": "+words); found {
			j.warn("damaged-input", text)
			return fmt.Errorf("no profile can be merged; mend %s, or leave it out with --failure-mode=all", input)
		}
	}
	return err
}

var mismatched = textio.Pattern(`(?:different counters|bitmaps of different sizes) for (.*), so only`)

// inLLVMWords returns the warnings of a result. A sum has no one input to blame, so it names them all.
func inLLVMWords(result *converters.Result, inputs []converters.Input) (warnings []converters.Warning) {
	const sameBinary = "Make sure that all profile data to be merged is generated from the same binary."
	for _, w := range result.Warnings {
		var paths []string
		if w.Code == "counter-overflow" || w.Code == "counter-mismatch" {
			for _, input := range inputs {
				paths = append(paths, input.Path)
			}
		}
		switch functions := mismatched().FindStringSubmatch(w.Text); {
		case w.Code == "repeated-size":
			w.Text = "invalid profile created earlier, and mended: " + w.Text
		case w.Code == "counter-mismatch" && functions != nil && strings.HasPrefix(functions[0], "bitmaps"):
			w.Text = textio.Some(paths) + ": " + functions[1] + ": function bitmap size change detected (bitmap size mismatch), so only the heaviest version's bitmap is kept. " + sameBinary
		case w.Code == "counter-mismatch" && functions != nil:
			w.Text = textio.Some(paths) + ": " + functions[1] + ": function basic block count change detected (counter mismatch), so only the heaviest version is kept. " + sameBinary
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
