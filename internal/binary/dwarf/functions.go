package dwarf

import (
	"bytes"
	"context"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// Function is a function that has code of its own.
type Function struct {
	Unit *Unit
	Producer
	// Scopes is the function itself, then every copy inlined in it, each after its caller.
	Scopes []Scope
	// Ranges is its code. The first holds the entry as a rule.
	Ranges []FunctionRange
}

// Name returns the linkage name, or the plain one if there is none.
func (f *Function) Name() string { return f.Scopes[0].Name }

// Declaration is what all copies of a function share.
type Declaration struct {
	Name string
	// Line is where the function starts, or zero if the compiler did not say.
	Line uint32
}

// Scope is a function or an inlined copy of one.
type Scope struct {
	*Declaration
	// Caller is the index of the scope that this one is inlined in, or -1.
	Caller int32
	// Call is where in the caller.
	Call Location
}

// Location is a place in the source. File is an index into [Unit.Files].
type Location struct{ File, Line, Discriminator uint32 }

// FunctionRange is a contiguous piece of a function.
type FunctionRange struct {
	Range
	// Spans cover it whole, in order.
	Spans []Span
	// Columns has a set for each span, if the reader was asked for them: bit n for a column of n modulo 64.
	Columns []uint64
}

// Span is code with one location in one scope. It lasts until the next span.
type Span struct {
	// Offset counts from the start of the range.
	Offset uint32
	Scope  int32
	Location
}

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
	// Threads above one lets it read a unit's lines beside its entries.
	Threads int

	entries, other Entries
	lines          lineTable
	declarations   map[reference]*Declaration
	names          map[string]string
	longNames      map[*byte]string
	open           []openScope
	builders       []*builder
	built          int // how many builders the current unit uses
	ranges         []Range
	owners         []int32
	scratch        []Span
	columns        []uint64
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
func (r *Reader) spend(work int) bool {
	if r.work += int64(work); r.work > spareWork {
		r.entries.cursor.Failf("its entries cover the same code far more often than a compiler's do")
	}
	return r.work <= spareWork
}

// openScope is an entry that encloses the current one. Without a builder, all in it is ignored but other functions.
type openScope struct {
	depth   int
	builder *builder
	scope   int32
}

// builder collects one function.
type builder struct {
	scopes  []Scope
	own     []Range
	inlined []scopeRange
	// lender is the function whose addresses a folded one has taken.
	lender *Function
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
	err = parallel.For(ctx, r.Threads, 2, func(_, task int) error {
		if task == 0 {
			return r.walk(full)
		}
		return r.readLines(u)
	})
	if err != nil {
		return nil, err
	}
	functions := make([]*Function, r.built)
	for i, b := range r.builders[:r.built] {
		if b.lender != nil && !b.borrow() {
			functions[i] = b.lender.renamed(b.scopes[0].Name)
			continue
		}
		functions[i] = &Function{Unit: u, Producer: full.producer, Scopes: slices.Clone(b.scopes), Ranges: r.parts(b)}
	}
	return functions, r.entries.Err()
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
func (r *Reader) walk(u *Unit) error {
	e := &r.entries
	if err := e.start(u, u.firstEntry); err != nil {
		return err
	}
	if r.names == nil {
		r.declarations, r.names, r.longNames = map[reference]*Declaration{}, map[string]string{}, map[*byte]string{}
	}
	clear(r.declarations)
	r.work -= workPerByte * int64(u.end-u.offset)
	r.open, r.built = r.open[:0], 0
	for least, found := e.nextFunction(); found; least, found = e.nextFunction() {
		last := len(r.open) - 1
		for ; last >= 0 && r.open[last].depth >= least; last-- {
			r.open = r.open[:last]
		}
		switch {
		case len(r.open) > symbolmap.MaxDepth:
			e.cursor.Failf("functions nest more than %d deep", symbolmap.MaxDepth)
		case e.abbrev.tag == dwarf.TagSubprogram && e.abbrev.hasCode:
			r.open = append(r.open, r.openFunction())
		case e.abbrev.tag == dwarf.TagSubprogram && last >= 0:
			r.open = append(r.open, openScope{depth: e.depth})
		case e.abbrev.tag == dwarf.TagInlinedSubroutine && last >= 0 && r.open[last].builder != nil && !r.NamesOnly:
			r.open = append(r.open, r.openInlined(r.open[last]))
		}
	}
	return e.Err()
}

func (r *Reader) openFunction() openScope {
	e := &r.entries
	var x extent
	attrs := e.Attrs()
	for i := range attrs {
		x.take(&attrs[i])
	}
	r.ranges = e.appendRanges(r.ranges[:0], &x)
	r.spend(rangeWork * len(r.ranges))
	r.ranges = slices.DeleteFunc(r.ranges, func(code Range) bool { return !r.IsCode(code) })
	unwanted := r.Folded == nil && (len(r.ranges) == 0 || r.Wanted != nil && !r.Wanted(r.ranges))
	if unwanted && (len(r.ranges) == 0 || r.Unmangled == nil || !r.Unmangled(r.ranges)) {
		return openScope{depth: e.depth}
	}
	declaration := r.declare(e)
	if unwanted && strings.HasPrefix(declaration.Name, "_Z") {
		return openScope{depth: e.depth}
	}
	lender, folded := r.takeFolded(declaration.Name)
	if declaration.Name == "" || r.Folded != nil && !folded {
		return openScope{depth: e.depth}
	}
	if r.built == len(r.builders) {
		r.builders = append(r.builders, &builder{})
	}
	b := r.builders[r.built]
	r.built++
	*b = builder{append(b.scopes[:0], Scope{Declaration: declaration, Caller: -1}), append(b.own[:0], r.ranges...), b.inlined[:0], lender}
	return openScope{e.depth, b, 0}
}

func (r *Reader) openInlined(caller openScope) openScope {
	e, b := &r.entries, caller.builder
	scope := Scope{Caller: caller.scope}
	var x extent
	attrs := e.Attrs()
	for i := range attrs {
		switch a := &attrs[i]; a.Name {
		case dwarf.AttrAbstractOrigin:
			scope.Declaration = r.declarationAt(e.reference(*a))
		case dwarf.AttrCallFile:
			scope.Call.File = uint32(a.Value)
		case dwarf.AttrCallLine:
			scope.Call.Line = uint32(a.Value)
		case attrGNUDiscriminator, dwarf.AttrCallColumn:
			if r.ByColumn == (a.Name == dwarf.AttrCallColumn) {
				scope.Call.Discriminator = uint32(a.Value)
			}
		default:
			x.take(a)
		}
	}
	if scope.Declaration == nil {
		scope.Declaration = r.declare(e)
	}
	if scope.Name == "" {
		return openScope{depth: e.depth}
	}
	index := int32(len(b.scopes))
	b.scopes = append(b.scopes, scope)
	r.ranges = e.appendRanges(r.ranges[:0], &x)
	r.spend(rangeWork * len(r.ranges))
	for _, code := range r.ranges {
		b.inlined = append(b.inlined, scopeRange{code, index})
	}
	return openScope{e.depth, b, index}
}

func (r *Reader) declarationAt(at reference) *Declaration {
	declaration := r.declarations[at]
	if declaration == nil && r.visit(at) {
		declaration = r.declare(&r.other)
		r.declarations[at] = declaration
	}
	return declaration
}

// visit moves r.other to an entry, and passes its errors on to the main walk.
func (r *Reader) visit(at reference) bool {
	if at.unit == nil {
		return false
	}
	var err error
	if o := &r.other; o.unit == at.unit {
		o.abbrev = nil
		o.cursor.Seek(at.offset)
	} else {
		err = o.start(at.unit, at.offset)
	}
	if err == nil && r.other.Next() {
		return true
	}
	if err == nil {
		err = r.other.Err()
	}
	r.fail(err)
	return false
}

func (r *Reader) fail(err error) {
	if err != nil && r.entries.problem == nil {
		r.entries.problem = err
		r.other.unit = nil
	}
}

// declare follows an entry to its abstract origin and its specification; the first to give an attribute decides.
func (r *Reader) declare(e *Entries) *Declaration {
	const maxHops = 16
	var linkageName, name []byte
	declaration, hasLine := &Declaration{}, false
	for range maxHops {
		var next reference
		for _, a := range e.Attrs() {
			switch {
			case (a.Name == dwarf.AttrLinkageName || a.Name == attrMIPSLinkageName) && linkageName == nil:
				linkageName = e.stringOnward(a)
			case a.Name == dwarf.AttrName && name == nil:
				name = e.stringOnward(a)
			case a.Name == dwarf.AttrDeclLine && !hasLine:
				declaration.Line, hasLine = uint32(a.Value), true
			case a.Name == dwarf.AttrAbstractOrigin || a.Name == dwarf.AttrSpecification:
				next = e.reference(a)
			}
		}
		if r.fail(e.Err()); hasText(linkageName) && hasLine || !r.visit(next) {
			break
		}
		e = &r.other
	}
	if hasText(linkageName) {
		name = linkageName
	}
	if hasText(name) {
		declaration.Name = r.intern(name)
	}
	return declaration
}

func hasText(onward []byte) bool { return len(onward) > 0 && onward[0] != 0 }

// intern returns the one copy of a name. Every unit of C++ names the same templates, so long names are known by their place.
func (r *Reader) intern(onward []byte) string {
	const long = 64
	if name, found := r.longNames[&onward[0]]; found {
		return name
	}
	text, _, _ := bytes.Cut(onward, []byte{0})
	name := r.names[string(text)]
	if name == "" {
		name = string(text)
		r.names[name] = name
	} else if len(name) >= long {
		r.longNames[&onward[0]] = name
	}
	return name
}
