package symbolize

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// countLines gives each line the largest count among its instructions. Totals weigh each instruction by its bytes.
func (c *conversion) countLines(ctx context.Context, samples *symbolmap.Samples) error {
	functions := c.program.Functions
	roots := make([]*symbolmap.Symbol, len(functions))
	var activities []activity
	var disjoint counts.DisjointRanges
	err := parallel.Tasks(ctx, c.env.Threads(), func() error {
		activities = c.activities()
		for i, f := range functions {
			if activities[i].touched {
				roots[i] = samples.Root(f.Name)
			}
		}
		return nil
	}, func() error {
		disjoint = counts.Sum(c.Ranges)
		return nil
	})
	if err != nil {
		return err
	}
	counters := make([]lineCounter, c.env.Threads())
	return parallel.For(ctx, c.env.Threads(), len(functions), func(worker, i int) error {
		if roots[i] != nil {
			counter := &counters[worker]
			counter.program, counter.disjoint = c.program, disjoint
			counter.count(functions[i], &activities[i], roots[i])
		}
		return nil
	})
}

// lineCounter fills the inline tree of one function after another.
type lineCounter struct {
	program  *program.Program
	disjoint counts.DisjointRanges

	root   *symbolmap.Symbol
	source *dwarf.Function
	// symbols and totals are by scope of source. A symbol is made when its scope first gets a count.
	symbols []*symbolmap.Symbol
	totals  []uint64
	// copies has the largest count of each copy of a line, where the compiler tells those apart.
	copies map[lineCopy]uint64
}

type lineCopy struct {
	symbol *symbolmap.Symbol
	at     symbolmap.Position
	// id is made of the copy ids of the line and of the calls that it is inlined at.
	id uint64
}

func (l *lineCounter) count(f *program.Function, a *activity, root *symbolmap.Symbol) {
	l.root, root.Head = root, a.entered
	for _, part := range f.Ranges {
		l.source = part.Source
		l.symbols, l.totals = zeroed(l.symbols, len(l.source.Scopes)), zeroed(l.totals, len(l.source.Scopes))
		l.countBody(part, a.ran)
		for _, call := range a.calls {
			if part.Start <= call.from && call.from < part.End {
				span := part.SpanAt(call.from)
				l.symbol(span.Scope).AddTarget(l.position(span.Scope, span.Location), call.callee, call.count)
			}
		}
		for i := len(l.symbols) - 1; i >= 0; i-- {
			if s := l.symbols[i]; s != nil {
				s.Total = symbolmap.Add(s.Total, l.totals[i])
				if caller := l.source.Scopes[i].Caller; caller >= 0 {
					l.totals[caller] = symbolmap.Add(l.totals[caller], l.totals[i])
				}
			}
		}
	}
	l.addCopies()
	counts.RaiseToCalls(root)
}

func (l *lineCounter) raise(span *dwarf.Span, n uint64) {
	symbol, at := l.symbol(span.Scope), l.position(span.Scope, span.Location)
	symbol.RaiseCount(at, n)
	if !l.program.HasCopyIDs(l.source) {
		return
	}
	const ids = 2053 // a prime above the largest
	line := lineCopy{symbol, at, uint64(program.CopyID(span.Location))}
	for scope := &l.source.Scopes[span.Scope]; scope.Caller >= 0; scope = &l.source.Scopes[scope.Caller] {
		line.id = line.id*ids + uint64(program.CopyID(scope.Call))
	}
	if l.copies == nil {
		l.copies = map[lineCopy]uint64{}
	}
	l.copies[line] = max(l.copies[line], n)
}

// addCopies gives each line the sum of its copies.
func (l *lineCounter) addCopies() {
	if len(l.copies) == 0 {
		return
	}
	sums := map[lineCopy]uint64{}
	for line, n := range l.copies {
		line.id = 0
		sums[line] = symbolmap.Add(sums[line], n)
		line.symbol.RaiseCount(line.at, sums[line])
	}
	l.copies = nil
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (l *lineCounter) countBody(part *program.FunctionRange, ran bool) {
	shapes, disjoint := l.program.Text.Shapes(part.Start, part.End), l.disjoint.From(part.Start)
	offset := 0
	for i := range part.Spans {
		span, end := &part.Spans[i], len(shapes)
		if i+1 < len(part.Spans) {
			end = min(end, int(part.Spans[i+1].Offset))
		}
		var largest, total uint64
		found := false
		for offset < end {
			size := program.SizeOf(shapes[offset])
			if size > 0 {
				disjoint = disjoint.Advance(part.Start + uint64(offset))
				n := disjoint[0].Count
				largest, total, found = max(largest, n), symbolmap.Add(total, symbolmap.Multiply(n, size)), true
			}
			offset += max(int(size), 1)
		}
		if found && (ran || largest > 0) {
			l.raise(span, symbolmap.Multiply(largest, l.program.Copies(l.source, span.Location)))
			l.totals[span.Scope] = symbolmap.Add(l.totals[span.Scope], total)
		}
	}
}

func (l *lineCounter) position(scope int32, at dwarf.Location) symbolmap.Position {
	return l.program.Position(l.source, l.source.Scopes[scope].Declaration, at)
}

func (l *lineCounter) symbol(index int32) *symbolmap.Symbol {
	if l.symbols[index] == nil {
		if scope := &l.source.Scopes[index]; scope.Caller < 0 {
			l.symbols[index] = l.root
		} else {
			l.symbols[index] = l.symbol(scope.Caller).Inline(l.position(scope.Caller, scope.Call), scope.Name)
		}
	}
	return l.symbols[index]
}
