package page

import (
	"fmt"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// longestList is the most rows of a table in a report.
const longestList = 500

// report is a tab beside that of the graph.
type report struct {
	ID       string     `json:"id"`
	Label    string     `json:"label"`
	Sections []*section `json:"sections"`
}

type section struct {
	Title    string   `json:"title"`
	Facts    []fact   `json:"facts,omitempty"`
	Text     []string `json:"text,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Tables   []*table `json:"tables,omitempty"`
}

// fact is a label and a value.
type fact [2]string

type table struct {
	Caption string   `json:"caption"`
	Columns []string `json:"columns"`
	// Numbers is how many of the first columns hold figures.
	Numbers int `json:"numbers"`
	// A cell is text, or a link.
	Rows [][]any `json:"rows"`
	// More says that rows are left out.
	More bool `json:"more,omitempty"`
}

// link is a function, with a remark such as its callers.
type link struct {
	Name   int32  `json:"name"`
	Remark string `json:"remark,omitempty"`
}

func (r *report) section(title string) *section {
	r.Sections = append(r.Sections, &section{Title: textio.Printable(title)})
	return r.Sections[len(r.Sections)-1]
}

func (s *section) fact(label, value string) {
	s.Facts = append(s.Facts, fact{label, textio.Printable(value)})
}

func (s *section) sayf(format string, args ...any) {
	s.Text = append(s.Text, textio.Printable(fmt.Sprintf(format, args...)))
}

// addTable makes a row of each of the first items, and no table of none.
func addTable[T any](s *section, caption string, columns []string, numbers int, items []T, row func(T) []any) {
	if len(items) == 0 {
		return
	}
	t := &table{Caption: caption, Columns: columns, Numbers: numbers, More: len(items) >= longestList}
	for _, item := range items[:min(len(items), longestList)] {
		cells := row(item)
		for i, cell := range cells {
			switch cell := cell.(type) {
			case string:
				cells[i] = textio.Printable(cell)
			case uint64:
				cells[i] = textio.Number(cell)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	s.Tables = append(s.Tables, t)
}

func (b *builder) link(name, remark string) link {
	return link{b.number(b.function(name)), textio.Printable(remark)}
}

// about says which profile a text is about, if there are two.
func (b *builder) about(side int, text string) string {
	if b.isDiff() {
		return "AB"[side:side+1] + ": " + text
	}
	return text
}

// reports returns the facts at the top of the page, and its further tabs.
func (b *builder) reports() (facts []fact, reports []report, err error) {
	if last := b.sides[len(b.sides)-1]; b.isDiff() {
		d, err := inspect.Compare(b.sides[0].Map, last.Map, b.options.AfterInlining, inspect.Options{Top: longestList})
		if err != nil {
			return nil, nil, err
		}
		facts = []fact{
			{"A", textio.Printable(b.sides[0].inputNames())}, {"B", textio.Printable(last.inputNames())},
			{"Kind", last.kind()}, {"Similarity", inspect.ExactPercent(d.Similarity)},
		}
		reports = append(reports, b.comparison(d))
	} else if facts = last.facts(); last.summary.HeapProfile != nil {
		reports = append(reports, b.allocations(last.summary.HeapProfile))
	}
	compiler := report{ID: "compiler", Label: "What the compiler sees"}
	for i := range b.sides {
		b.addFit(&compiler, i)
		if err := b.addRefresh(&compiler, i); err != nil {
			return nil, nil, err
		}
		b.addCutoffs(&compiler, i)
		b.addOrigin(&compiler, i)
		b.addAccount(&compiler, i)
	}
	return facts, append(reports, compiler), nil
}

func (s *side) kind() string {
	var kinds []string
	if p := s.summary.SampleProfile; p != nil {
		kinds = append(kinds, "sampled, "+strings.Join(p.Kind, ", "))
	}
	if p := s.summary.InstrumentedProfile; p != nil {
		kinds = append(kinds, "instrumented, "+strings.Join(p.Kind, ", "))
	}
	if s.summary.HeapProfile != nil {
		kinds = append(kinds, "heap")
	}
	return strings.Join(kinds, "; ")
}

// facts are those of show.
func (s *side) facts() []fact {
	var top section
	top.fact("Kind", s.kind())
	if p := s.summary.SampleProfile; p != nil {
		if top.fact("Functions", textio.Number(p.Functions)); p.Contexts > 0 {
			top.fact("Contexts", textio.Number(p.Contexts))
		}
		top.fact("Total", textio.Number(p.Total))
		top.fact("Counts", textio.Number(p.Counts))
		top.fact("Largest count", textio.Number(p.MaxCount))
	}
	if p := s.summary.InstrumentedProfile; p != nil {
		top.fact("Functions", textio.Number(p.Functions))
		top.fact("Total", textio.Number(p.Total))
		top.fact("Counters", textio.Number(p.Counters))
		top.fact("Largest count", textio.Number(max(p.MaxFirst, p.MaxOther)))
	}
	if p := s.summary.HeapProfile; p != nil {
		top.fact("Allocated bytes", textio.Number(p.Bytes))
		top.fact("Cold bytes", textio.Number(p.Cold.Bytes))
	}
	if s.match != nil {
		top.fact("Fits the binary", inspect.ExactPercent(s.match.Share))
	}
	return top.Facts
}

func (b *builder) allocations(p *inspect.HeapProfile) report {
	r := report{ID: "allocations", Label: "Allocations"}
	s := r.section("Allocation sites")
	for _, part := range []struct {
		label string
		inspect.HeapAmount
	}{{"All contexts", p.HeapAmount}, {"Cold", p.Cold}, {"Hot", p.Hot}} {
		s.fact(part.label, fmt.Sprintf("%s, with %s in %s", textio.Number(part.Contexts), textio.Plural(part.Bytes, "byte"), textio.Plural(part.Allocations, "allocation")))
	}
	s.sayf("Hotness is as clang decides it with its default thresholds. It must clone the callers of a mixed site to tell its contexts apart.")
	addTable(s, "", []string{"Bytes", "Cold bytes", "Allocations", "Contexts", "Hotness", "Site"}, 4, p.Sites, func(site inspect.AllocationSite) []any {
		return []any{site.Bytes, site.Cold.Bytes, site.Allocations, site.Contexts, site.Hotness, b.heapLink(0, site.Frames)}
	})
	b.addContexts(r.section("Largest contexts"), "", 0, p.Largest)
	return r
}

func (b *builder) addContexts(s *section, caption string, side int, contexts []inspect.AllocationContext) {
	addTable(s, caption, []string{"Bytes", "Allocations", "Lifetime", "Density", "Hotness", "Context"}, 4, contexts, func(c inspect.AllocationContext) []any {
		return []any{c.Bytes, c.Allocations, fmt.Sprintf("%.3f s", c.Lifetime), fmt.Sprintf("%.2f", c.Density), c.Hotness, b.heapLink(side, c.Frames)}
	})
}

// heapLink leads to the innermost frame, and names the line and the callers.
func (b *builder) heapLink(side int, frames []inspect.HeapFrame) any {
	if len(frames) == 0 {
		return ""
	}
	first := frames[0]
	remark := fmt.Sprintf("at +%d:%d", first.Offset, first.Column)
	if line := b.named(first.Function).declared[side].At(symbolmap.Position{Offset: first.Offset}, 0); line.Number > 0 {
		remark = fmt.Sprintf("%s:%d:%d", b.options.Sources.Path(line.File), line.Number, first.Column)
	}
	const shownCallers = 8
	for i, f := range frames[1:] {
		if i == shownCallers {
			return b.link(first.Function, remark+" ← …")
		}
		remark += " ← " + names.Short(b.named(f.Function).name)
	}
	return b.link(first.Function, remark)
}
