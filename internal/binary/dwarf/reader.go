package dwarf

import (
	"context"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// Reader reads the functions of units. It reuses its storage, so each goroutine needs its own.
type Reader struct {
	// IsCode tells the ranges of real code from those that the linker discarded.
	IsCode func(Range) bool
	// Wanted, if set, chooses the functions to return by their ranges.
	Wanted func([]Range) bool
	// Unmangled, if set, chooses more functions in the same way, but only among those without a linkage name.
	Unmangled func([]Range) bool
	// Folded, if set, chooses them by name instead. Each was folded into the function that it maps to, which has one range.
	Folded map[string]*Function
	// NamesOnly leaves out lines and inlined copies.
	NamesOnly bool
	// Columns fills [FunctionRange.Columns].
	Columns bool
	// ByColumn makes the Discriminator of every location its column. Nothing needs both, and spans stay small.
	ByColumn bool
	// Threads above one lets it read a unit's lines beside its entries, and then its functions side by side.
	// Those no longer share every declaration.
	Threads int

	abbrevs  abbrevTable
	lines    lineTable
	open     []openScope
	builders []*builder
	built    int // how many builders the current unit uses
	// The first of the workers also walks the unit.
	workers []*worker
}

// worker is the storage of one goroutine of a reader.
type worker struct {
	*Reader
	entries Entries
	declarer
	scopes  []Scope
	inlined []scopeRange
	// places has the index in scopes of each copy, or -1.
	places  []int32
	ranges  []Range
	owners  []int32
	scratch []Span
	columns []uint64
	// work is what the units so far have cost, less what their size allows.
	work int64
}

// Entries can share ranges, so a small file could ask for any amount of work. Real ones need a hundredth of this.
const (
	workPerByte = 1 << 10
	spareWork   = 1 << 29
	rangeWork   = 64
)

// spend reports whether there is an allowance for more work, which is counted in bytes of code.
func (w *worker) spend(work int) bool {
	if w.work += int64(work); w.work > spareWork {
		w.entries.cursor.Failf("its entries cover the same code far more often than a compiler's do")
	}
	return w.work <= spareWork
}

// openScope is an entry that encloses the current one. Without a builder, all in it is ignored but other functions.
type openScope struct {
	depth   int
	builder *builder
	// copy is an index into the builder's copies plus one, or zero for the function itself.
	copy int32
}

// builder is a function as the walk finds it.
type builder struct {
	declaration *Declaration
	own         []Range
	copies      []inlinedCopy
	// lender is the function whose addresses a folded one has taken.
	lender *Function
}

// inlinedCopy is an entry that is yet to be read.
type inlinedCopy struct {
	abbrev *abbrev
	offset int
	// caller is as [openScope.copy].
	caller int32
}

type scopeRange struct {
	Range
	scope int32
}

// Functions returns the functions of a unit, or a [*MissingError] if its split part cannot be found.
func (r *Reader) Functions(ctx context.Context, u *Unit) ([]*Function, error) {
	full, err := u.full()
	if err != nil {
		return nil, err
	}
	defer u.object.data.pass(u)
	table, err := full.abbrevs(&r.abbrevs)
	if err != nil {
		return nil, err
	}
	threads := max(r.Threads, 1)
	for len(r.workers) < threads {
		r.workers = append(r.workers, &worker{Reader: r})
	}
	for _, w := range r.workers[:threads] {
		w.entries.startWith(table, full, full.firstEntry)
		w.enter(&w.entries)
		w.work -= workPerByte * int64(full.Size())
	}
	if err := parallel.Tasks(ctx, threads, r.workers[0].walk, func() error { return r.readLines(u) }); err != nil {
		return nil, err
	}
	functions := make([]*Function, r.built)
	err = parallel.For(ctx, threads, r.built, func(worker, i int) error {
		w := r.workers[worker]
		functions[i] = w.finish(u, r.builders[i])
		return w.entries.Err()
	})
	if err != nil {
		return nil, err
	}
	return functions, nil
}

func (r *Reader) readLines(u *Unit) error {
	if r.NamesOnly {
		return nil
	}
	err := r.lines.read(u)
	r.lines.index(r.IsCode)
	return err
}

// walk fills a builder for each wanted function.
func (w *worker) walk() error {
	e := &w.entries
	w.open, w.built = w.open[:0], 0
	for {
		stops := withCode
		if len(w.open) > 0 {
			stops |= scoping
		}
		least, found := e.nextFunction(stops)
		if !found {
			return e.Err()
		}
		last := len(w.open) - 1
		for ; last >= 0 && w.open[last].depth >= least; last-- {
			w.open = w.open[:last]
		}
		switch {
		case len(w.open) > symbolmap.MaxDepth:
			e.cursor.Failf("functions nest more than %d deep", symbolmap.MaxDepth)
		case e.abbrev.passage.role&withCode != 0:
			if b := w.openFunction(); !w.NamesOnly && (b != nil || last >= 0) {
				w.open = append(w.open, openScope{depth: e.depth, builder: b})
			}
		case last < 0:
		case e.abbrev.tag == dwarf.TagSubprogram:
			w.open = append(w.open, openScope{depth: e.depth})
		case w.open[last].builder != nil:
			b := w.open[last].builder
			b.copies = list.Append(b.copies, inlinedCopy{e.abbrev, e.cursor.Offset(), w.open[last].copy})
			w.open = append(w.open, openScope{e.depth, b, int32(len(b.copies))})
		}
	}
}

// openFunction returns nil for one that is not wanted.
func (w *worker) openFunction() *builder {
	e := &w.entries
	var x extent
	attrs := e.Attrs()
	for i := range attrs {
		x.take(&attrs[i])
	}
	w.ranges = e.appendRanges(w.ranges[:0], &x)
	w.spend(rangeWork * len(w.ranges))
	w.ranges = slices.DeleteFunc(w.ranges, func(code Range) bool { return !w.IsCode(code) })
	unwanted := w.Folded == nil && (len(w.ranges) == 0 || w.Wanted != nil && !w.Wanted(w.ranges))
	if unwanted && (len(w.ranges) == 0 || w.Unmangled == nil || !w.Unmangled(w.ranges)) {
		return nil
	}
	declaration := w.declare(e)
	if unwanted && strings.HasPrefix(declaration.Name, "_Z") {
		return nil
	}
	lender, folded := w.takeFolded(declaration.Name)
	if declaration.Name == "" || w.Folded != nil && !folded {
		return nil
	}
	if w.built == len(w.builders) {
		w.builders = append(w.builders, &builder{})
	}
	b := w.builders[w.built]
	w.built++
	*b = builder{declaration, append(b.own[:0], w.ranges...), b.copies[:0], lender}
	return b
}

// finish reads the inlined copies of a function, and joins them with the lines of its unit.
func (w *worker) finish(u *Unit, b *builder) *Function {
	w.scopes, w.inlined, w.places = append(w.scopes[:0], Scope{Declaration: b.declaration, Caller: -1}), w.inlined[:0], append(w.places[:0], 0)
	for _, c := range b.copies {
		place := w.places[c.caller]
		if place >= 0 {
			w.entries.cursor.Seek(uint64(c.offset))
			w.entries.abbrev, w.entries.unread = c.abbrev, true
			place = w.readInlined(place)
		}
		w.places = append(w.places, place)
	}
	if b.lender != nil && !w.borrow(b.lender) {
		return b.lender.renamed(b.declaration.Name)
	}
	return &Function{Unit: u, Producer: w.entries.unit.producer, Scopes: slices.Clone(w.scopes), Ranges: w.parts(b.own)}
}

// readInlined returns the index of the entry's scope, or -1 if it has no name.
func (w *worker) readInlined(caller int32) int32 {
	e, index := &w.entries, int32(len(w.scopes))
	w.scopes = append(w.scopes, Scope{Caller: caller})
	scope := &w.scopes[index]
	var x extent
	attrs := e.Attrs()
	for i := range attrs {
		switch a := &attrs[i]; a.Name {
		case dwarf.AttrAbstractOrigin:
			scope.Declaration = w.declarationAt(e.reference(a))
		case dwarf.AttrCallFile:
			scope.Call.File = uint32(a.Value)
		case dwarf.AttrCallLine:
			scope.Call.Line = uint32(a.Value)
		case attrGNUDiscriminator, dwarf.AttrCallColumn:
			if w.ByColumn == (a.Name == dwarf.AttrCallColumn) {
				scope.Call.Discriminator = uint32(a.Value)
			}
		default:
			x.take(a)
		}
	}
	if scope.Declaration == nil {
		scope.Declaration = w.declare(e)
	}
	if scope.Name == "" {
		w.scopes = w.scopes[:index]
		return -1
	}
	w.ranges = e.appendRanges(w.ranges[:0], &x)
	w.spend(rangeWork * len(w.ranges))
	for _, code := range w.ranges {
		w.inlined = append(w.inlined, scopeRange{code, index})
	}
	return index
}
