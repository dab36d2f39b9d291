package dwarf

import (
	"bytes"
	"cmp"
	"slices"
)

// A linker that folds identical functions points the line tables of all of them to the code that it keeps.
// gold does so with their entries too; lld leaves those without addresses.

// UnitsSharing returns the units whose line tables start at one of the addresses, where several do.
// It only searches the bytes, so it may return too many.
func (d *Data) UnitsSharing(addresses map[uint64]bool) ([]*Unit, error) {
	var units []*Unit
	for _, u := range d.Units() {
		if err := u.readRootOnce(); err != nil {
			return nil, err
		} else if u.hasLines {
			units = append(units, u)
		}
	}
	if len(units) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(units, func(a, b *Unit) int { return cmp.Compare(a.lineOffset, b.lineOffset) })
	lines, size := d.main.sections[sectionLine], units[0].addressSize
	setAddress, starts, current := []byte{lineExtended, byte(1 + size), lineSetAddress}, map[uint64][]int{}, 0
	for at := 0; ; {
		// The search is quickest for a first byte that is rare.
		next := bytes.Index(lines[at:], setAddress[1:])
		if next < 0 {
			break
		}
		at += next + len(setAddress[1:])
		for current+1 < len(units) && units[current+1].lineOffset < uint64(at) {
			current++
		}
		c := d.main.cursor(sectionLine, uint64(at))
		if address := c.Uint(size); addresses[address] && bytes.HasSuffix(lines[:at], setAddress) {
			starts[address] = append(starts[address], current)
		}
	}
	sharing := map[*Unit]bool{}
	for _, indexes := range starts {
		for _, i := range indexes {
			sharing[units[i]] = sharing[units[i]] || len(indexes) > 1
		}
	}
	return slices.DeleteFunc(units, func(u *Unit) bool { return !sharing[u] }), nil
}

// takeFolded reports whether a function is among [Reader.Folded]. If the linker has taken its addresses,
// it gets those of the function that was kept, which is returned.
func (w *worker) takeFolded(name string) (lender *Function, found bool) {
	kept := w.Folded[name]
	switch {
	case kept == nil:
		return nil, false
	case len(w.ranges) > 0:
		return nil, len(w.ranges) == 1 && w.ranges[0] == kept.Ranges[0].Range
	}
	w.ranges = append(w.ranges, kept.Ranges[0].Range)
	return kept, true
}

// borrow places the inlined calls of a function that has no addresses as those of the one that was kept.
// It reports whether they correspond.
func (w *worker) borrow(lender *Function) bool {
	if !slices.EqualFunc(w.scopes, lender.Scopes, func(x, y Scope) bool { return x.Caller == y.Caller }) {
		return false
	}
	code := lender.Ranges[0]
	w.inlined = w.inlined[:0]
	for i, span := range code.Spans {
		end := code.End
		if i+1 < len(code.Spans) {
			end = code.Start + uint64(code.Spans[i+1].Offset)
		}
		w.inlined = append(w.inlined, scopeRange{Range{code.Start + uint64(span.Offset), end}, span.Scope})
	}
	return true
}

// renamed returns a function with the lines and the inlined calls of f.
func (f *Function) renamed(name string) *Function {
	twin, declaration := *f, *f.Scopes[0].Declaration
	twin.Scopes, declaration.Name = slices.Clone(f.Scopes), name
	twin.Scopes[0].Declaration = &declaration
	return &twin
}
