package runner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/textio"
)

// hotShare is what a binary without an output must have of a recording to get a row.
const hotShare = 0.01

// binaryRows returns the table of --output-each.
func binaryRows(binaries []converters.BinaryResult) (rows []string) {
	var shown []converters.BinaryResult
	var rest float64
	nameWidth := 0
	for _, b := range binaries {
		if b.Written == nil && b.Status != "failed" && b.Share < hotShare {
			rest += b.Share
			continue
		}
		shown, nameWidth = append(shown, b), max(nameWidth, len(b.Name))
	}
	for _, b := range shown {
		var outcomes []string
		switch {
		case b.Written != nil:
			for _, out := range append([]converters.Writing{*b.Written}, b.AlsoWritten...) {
				outcomes = append(outcomes, describeWriting(out))
			}
		case b.Status == "failed": // the error has the reason
			outcomes = []string{b.Status}
		default:
			reason, _, _ := strings.Cut(b.Reason, "\n")
			outcomes = []string{b.Status + ": " + reason}
		}
		rows = append(rows, fmt.Sprintf("%5.1f%%  %-*s  %-12.12s  %s", 100*b.Share, nameWidth, b.Name, cmp.Or(b.BuildID, "no build id"), strings.Join(outcomes, "; ")))
	}
	if n := len(binaries) - len(shown); n > 0 {
		rows = append(rows, fmt.Sprintf("%5.1f%%  in %s without an output, which --report lists", 100*rest, textio.Plural(n, "further binary")))
	}
	return rows
}
