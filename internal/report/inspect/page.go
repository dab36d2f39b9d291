package inspect

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/profconv/profconv/internal/textio"
)

// page writes text in which nothing from a profile can act on the terminal. Flush returns the first error.
type page struct{ *bufio.Writer }

func newPage(w io.Writer) *page { return &page{bufio.NewWriterSize(w, 64<<10)} }

func (p *page) linef(format string, args ...any) {
	p.WriteString(textio.Printable(fmt.Sprintf(format, args...)))
	p.WriteByte('\n')
}

// table aligns all columns to the right but the last, which may be as long as it likes. All rows have the same columns.
func (p *page) table(rows [][]string) {
	p.WriteString("\n")
	const gap = 2
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			row[i] = textio.Printable(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	width := gap
	for _, w := range widths {
		width += gap + w
	}
	blanks := strings.Repeat(" ", width)
	for _, row := range rows {
		for i, w := range widths {
			p.WriteString(blanks[:gap+w-utf8.RuneCountInString(row[i])])
			p.WriteString(row[i])
		}
		p.WriteString(blanks[:gap])
		p.WriteString(textio.Printable(row[last]))
		p.WriteByte('\n')
	}
}

func (p *page) countIfAny(label string, n int) {
	if n > 0 {
		p.linef("%s: %s", label, textio.Number(n))
	}
}

func (p *page) indent(depth int) {
	const blanks = "                                                                "
	for n := 2 * depth; n > 0; n -= len(blanks) {
		p.WriteString(blanks[:min(n, len(blanks))])
	}
}
