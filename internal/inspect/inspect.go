// Package inspect describes maps to people and, as JSON, to scripts.
package inspect

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Options say what to describe.
type Options struct{}

// View is the description of a map.
type View struct {
	Format string `json:"format"`
	*Recording
}

// Describe looks at each part of a map that was read in the given format.
func Describe(format string, m *symbolmap.Map, _ Options) View {
	view := View{Format: format}
	if m.Parts()&symbolmap.AddressesPart != 0 {
		view.Recording = describeRecording(&m.Addresses)
	}
	return view
}

// Text returns the view for a terminal.
func (v View) Text() string {
	var p page
	p.linef("format: %s", v.Format)
	if v.Recording != nil {
		v.Recording.print(&p)
	}
	return p.String()
}

// page collects text in which nothing from a profile can act on the terminal.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.WriteString(textio.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// table aligns all columns to the right but the last, which may be as long as it likes.
func (p *page) table(rows [][]string) {
	p.WriteString("\n")
	w := tabwriter.NewWriter(p, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		last := len(row) - 1
		for _, cell := range row[:last] {
			fmt.Fprint(w, textio.Printable(cell), "\t")
		}
		fmt.Fprint(w, "  ", textio.Printable(row[last]), "\n")
	}
	_ = w.Flush() // writing to memory cannot fail
}
