// Package llvmtext prints profiles in the layouts of llvm-profdata 22 and of AutoFDO, which scripts parse.
// Names differ from theirs only where a terminal would act on them.
package llvmtext

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/textio"
)

type page struct{ strings.Builder }

// line prints its arguments as text that is safe for a terminal.
func (p *page) line(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText && textio.Printable(text) != text {
			args[i] = textio.Printable(text)
		}
	}
	fmt.Fprintf(p, format, args...)
	p.WriteByte('\n')
}

// row starts each cell at its column, but after at least one space. A column of -1 has none.
func (p *page) row(columns []int, cells ...string) {
	var text string
	for i, cell := range cells {
		if columns[i] >= 0 {
			text += strings.Repeat(" ", max(columns[i]-len(text), 1))
		}
		text += cell
	}
	p.line("%s", text)
}

// totals are the figures of a summary that both kinds of profile have.
type totals struct{ functions, maxFunction, maxInternal, blocks, sum uint64 }

func (p *page) totals(t totals) {
	p.line("Total functions: %d", t.functions)
	p.line("Maximum function count: %d", t.maxFunction)
	p.line("Maximum internal block count: %d", t.maxInternal)
	p.line("Total number of blocks: %d", t.blocks)
	p.line("Total count: %d", t.sum)
}

// cutoffs computes in single precision, as LLVM does.
func (p *page) cutoffs(entries []summary.Entry, blocks uint64) {
	p.line("Detailed summary:")
	for _, e := range entries {
		p.line("%d blocks (%.2f%%) with count >= %d account for %.6g%% of the total counts.", e.Counts,
			float32(100*float32(e.Counts))/float32(max(blocks, 1)), e.MinCount, float64(float32(100*float32(e.Cutoff))/summary.Scale))
	}
}

func percent(share float64, digits int) string {
	if math.IsNaN(share) {
		share = 0
	}
	return strconv.FormatFloat(share*100, 'f', digits, 64) + "%"
}
