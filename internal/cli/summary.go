package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// printSummary says what was read, what became of it, and what was written.
func printSummary(w io.Writer, result *converters.Result, onlyWarnings bool) {
	line := func(format string, args ...any) {
		fmt.Fprintln(w, "profconv:", textio.Printable(fmt.Sprintf(format, args...)))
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
		line("warning: %s [%s%s]", warning.Text, warning.Code, times)
	}
	for _, skip := range result.Skipped {
		line("left out %s: %s", skip.Input, skip.Reason)
	}
	if out := result.Written; out != nil && !onlyWarnings {
		name, functions := out.Path, ""
		if name == "-" {
			name = "standard output"
		}
		if out.Functions > 0 {
			functions = textio.Plural(out.Functions, "function") + ", "
		}
		line("wrote %s (%s): %s%s", name, out.Format, functions, textio.Plural(out.Bytes, "byte"))
	}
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

func checkReportPlace(report string, job converters.Job, inputs []converters.Input) error {
	if report == "" {
		return nil
	}
	taken := append([]string{job.Output}, job.Binaries...)
	for _, input := range inputs {
		if input.Path != "-" {
			taken = append(taken, input.Path)
		}
	}
	if slices.ContainsFunc(taken, func(path string) bool { return filepath.Clean(path) == filepath.Clean(report) }) {
		return plugins.Usagef("--report %s is also the output, an input or a binary; name another file", report)
	}
	if err := fileio.CheckWritable(report); err != nil {
		return fmt.Errorf("cannot write %s: %w", report, err)
	}
	return nil
}

func writeReport(path string, result *converters.Result, failure error) error {
	report := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitempty"`
		*converters.Result
	}{OK: failure == nil, Result: result}
	if failure != nil {
		report.Error = failure.Error()
	}
	if path == "-" {
		return writeJSON(os.Stdout, report)
	}
	if err := fileio.Write(path, func(w io.Writer) error { return writeJSON(w, report) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// writeJSON also escapes the control characters that JSON lets pass and terminals act on.
func writeJSON(w io.Writer, value any) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r >= 0x7f && r < 0xa0 {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return fileio.Cause(err)
}
