package dwarf

import (
	"cmp"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/list"
)

// parts joins a function's inline tree with the line table.
func (w *worker) parts(own []Range) []FunctionRange {
	parts := make([]FunctionRange, len(own))
	for i, code := range own {
		w.columns = w.columns[:0]
		parts[i] = FunctionRange{Range: code, Spans: w.spans(code)}
		parts[i].Columns = slices.Clone(w.columns)
	}
	return parts
}

func (w *worker) spans(code Range) []Span {
	if w.NamesOnly {
		return []Span{{}}
	}
	// Callees come after their callers, so painting in order leaves the innermost scope on each byte.
	size := int(code.End - code.Start)
	if !w.spend(size + len(w.inlined)) {
		return nil
	}
	w.owners = list.Grow(w.owners[:0], size)
	owners := w.owners[:size]
	clear(owners)
	for _, inlined := range w.inlined {
		if start, end := max(inlined.Start, code.Start), min(inlined.End, code.End); start < end && w.spend(int(end-start)) {
			painted := owners[start-code.Start : end-code.Start]
			for i := range painted {
				painted[i] = inlined.scope
			}
		}
	}
	spans := list.Grow(w.scratch[:0], size/4)
	for offset := 0; offset < size; {
		rows, until := w.lines.rowsFrom(code.Start+uint64(offset), w.scopes[owners[offset]].Line)
		for i := 0; offset < size && code.Start+uint64(offset) < until; i++ {
			var at Location
			end := min(until, code.End)
			if i < len(rows) {
				at = Location{rows[i].file, rows[i].line, rows[i].discriminator}
				if w.ByColumn {
					at.Discriminator = rows[i].column
				}
			}
			if i+1 < len(rows) {
				end = max(min(end, rows[i+1].address), code.Start)
			}
			for stop := int(end - code.Start); offset < stop; {
				scope := owners[offset]
				if last := len(spans) - 1; last < 0 || spans[last].Scope != scope || spans[last].Location != at {
					spans = append(spans, Span{uint32(offset), scope, at})
				}
				if w.Columns {
					w.addColumn(len(spans)-1, rows, i)
				}
				for offset++; offset < stop && owners[offset] == scope; offset++ {
				}
			}
		}
	}
	w.scratch = spans
	return slices.Clone(spans)
}

func (w *worker) addColumn(span int, rows []row, i int) {
	if span == len(w.columns) {
		w.columns = append(w.columns, 0)
	}
	if i < len(rows) && rows[i].column != 0 {
		w.columns[span] |= 1 << (rows[i].column % 64)
	}
}

// index drops the sequences of discarded code, and sorts the others.
func (t *lineTable) index(isCode func(Range) bool) {
	t.sequences = slices.DeleteFunc(t.sequences, func(s sequence) bool { return s.Start >= s.End || !isCode(Range{s.Start, s.Start + 1}) })
	slices.SortStableFunc(t.sequences, func(a, b sequence) int { return cmp.Compare(a.Start, b.Start) })
}

// rowsFrom returns the rows from the one that covers an address, and where they end.
// Where no row covers it, it returns none, and where the next begin.
func (t *lineTable) rowsFrom(address uint64, declaredAt uint32) (rows []row, until uint64) {
	next := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].Start > address })
	until = ^uint64(0)
	if next < len(t.sequences) {
		until = t.sequences[next].Start
	}
	// Folding identical code leaves the sequences of all copies at one address.
	// The right one starts nearest after the function's declaration.
	var best *sequence
	for i := next - 1; i >= 0 && t.sequences[i].Start == t.sequences[next-1].Start; i-- {
		if s := &t.sequences[i]; address < s.End && (best == nil || t.rows[s.first].line-declaredAt <= t.rows[best.first].line-declaredAt) {
			best = s
		}
	}
	if best == nil {
		return nil, until
	}
	rows = t.rows[best.first:best.end]
	return rows[max(sort.Search(len(rows), func(i int) bool { return rows[i].address > address })-1, 0):], best.End
}

// SpanAt returns the span that covers an address of the range.
func (p *FunctionRange) SpanAt(address uint64) *Span {
	offset := uint32(address - p.Start)
	return &p.Spans[sort.Search(len(p.Spans), func(i int) bool { return p.Spans[i].Offset > offset })-1]
}
