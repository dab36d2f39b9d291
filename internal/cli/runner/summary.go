package runner

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Wording returns a remedy in the words of a command, or nothing to keep those of profconv's own.
type Wording func(plugins.Remedy) string

// Apply words the remedy with which a text ends.
func (w Wording) Apply(text string, remedy plugins.Remedy) string {
	cause, found := strings.CutSuffix(text, remedy.Text)
	if w == nil || !found || remedy.Setting == "" {
		return text
	}
	return cause + cmp.Or(w(remedy), remedy.Text)
}

// PrintSummary says what was read, what became of it, and what was written.
func (j *Runner) PrintSummary(result *converters.Result, onlyWarnings bool) {
	line := func(format string, args ...any) {
		fmt.Fprintln(os.Stderr, "profconv:", textio.Printable(fmt.Sprintf(format, args...)))
	}
	if !onlyWarnings {
		for _, read := range result.Read {
			inputs := read.Inputs[0]
			if len(read.Inputs) > 1 {
				inputs = textio.Plural(len(read.Inputs), "file")
			}
			line("read %s (%s)", inputs, read.Format)
		}
		for _, note := range result.Notes {
			line("%s", note)
		}
		for _, tally := range result.Tallies {
			line("%s %s = %s", textio.Number(tally.Total), tally.Unit, describeOutcomes(tally))
		}
	}
	for _, warning := range result.Warnings {
		times := ""
		if warning.Count > 1 {
			times = ", " + textio.Number(warning.Count) + " times"
		}
		line("warning: %s [%s%s]", j.Wording.Apply(warning.Text, warning.Remedy), warning.Code, times)
	}
	for _, skip := range result.Skipped {
		line("left out %s: %s", skip.Input, skip.Reason)
	}
	if onlyWarnings {
		return
	}
	var written []converters.Writing
	if result.Written != nil {
		written = append(written, *result.Written)
	}
	for _, out := range result.AlsoWritten {
		out.Format = "by " + out.Format // the plugin's further file may be in any format
		written = append(written, out)
	}
	for _, out := range written {
		line("%s", describeWriting(out))
	}
	for _, row := range binaryRows(result.Binaries) {
		line("%s", row)
	}
}

func describeWriting(out converters.Writing) string {
	name, functions := out.Path, ""
	if name == "-" {
		name = "standard output"
	}
	if out.Functions > 0 {
		functions = textio.Plural(out.Functions, "function") + ", "
	}
	return fmt.Sprintf("wrote %s (%s): %s%s", name, out.Format, functions, textio.Plural(out.Bytes, "byte"))
}

func describeOutcomes(tally converters.Tally) string {
	outcomes := slices.SortedFunc(maps.Keys(tally.Outcomes), func(a, b string) int {
		return cmp.Or(cmp.Compare(tally.Outcomes[b], tally.Outcomes[a]), cmp.Compare(a, b))
	})
	for i, outcome := range outcomes {
		outcomes[i] = textio.Number(tally.Outcomes[outcome]) + " " + outcome
	}
	return strings.Join(outcomes, " + ")
}
