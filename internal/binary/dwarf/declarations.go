package dwarf

import (
	"bytes"
	"debug/dwarf"
)

// declarer finds the names and first lines of functions.
type declarer struct {
	// main is the walk of the unit, which takes the errors.
	main  *Entries
	other Entries
	// near has the declarations in that unit by offset, and far those in others.
	near      map[uint64]*Declaration
	far       map[reference]*Declaration
	names     map[string]string
	longNames map[*byte]string
}

// enter starts a unit.
func (d *declarer) enter(main *Entries) {
	if d.main = main; d.names == nil {
		d.near, d.far, d.names, d.longNames = map[uint64]*Declaration{}, map[reference]*Declaration{}, map[string]string{}, map[*byte]string{}
	}
	clear(d.near)
	clear(d.far)
	d.other.unit = nil // its table may be overwritten
}

func (d *declarer) declarationAt(at reference) (declaration *Declaration) {
	near := at.unit == d.main.unit
	if near {
		declaration = d.near[at.offset]
	} else {
		declaration = d.far[at]
	}
	if declaration != nil || !d.visit(at) {
		return declaration
	}
	if declaration = d.declare(&d.other); near {
		d.near[at.offset] = declaration
	} else {
		d.far[at] = declaration
	}
	return declaration
}

// visit moves d.other to an entry, and passes its errors on to the main walk.
func (d *declarer) visit(at reference) bool {
	if at.unit == nil {
		return false
	}
	var err error
	if o := &d.other; o.unit == at.unit {
		o.abbrev = nil
		o.cursor.Seek(at.offset)
	} else if at.unit == d.main.unit {
		o.startWith(d.main.table, at.unit, at.offset)
	} else {
		err = o.start(at.unit, at.offset)
	}
	if err == nil && d.other.Next() {
		return true
	}
	if err == nil {
		err = d.other.Err()
	}
	d.fail(err)
	return false
}

func (d *declarer) fail(err error) {
	if err != nil && d.main.problem == nil {
		d.main.problem = err
		d.other.unit = nil
	}
}

// declare follows an entry to its abstract origin and its specification; the first to give an attribute decides.
func (d *declarer) declare(e *Entries) *Declaration {
	const maxHops = 16
	var linkageName, name []byte
	declaration, hasLine := &Declaration{}, false
	for range maxHops {
		var next reference
		attrs := e.Attrs()
		for i := range attrs {
			switch a := &attrs[i]; {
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
		if d.fail(e.Err()); hasText(linkageName) && hasLine || !d.visit(next) {
			break
		}
		e = &d.other
	}
	if hasText(linkageName) {
		name = linkageName
	}
	if hasText(name) {
		declaration.Name = d.intern(name)
	}
	return declaration
}

func hasText(onward []byte) bool { return len(onward) > 0 && onward[0] != 0 }

// intern returns the one copy of a name. Every unit of C++ names the same templates, and a linker
// keeps one copy of each, so long names are known by their place.
func (d *declarer) intern(onward []byte) string {
	const long = 64
	if name, found := d.longNames[&onward[0]]; found {
		return name
	}
	text, _, _ := bytes.Cut(onward, []byte{0})
	// Split units have their own strings, and those within an entry have no section behind them.
	if len(text) >= long && len(text) < len(onward) && !d.main.unit.isSplit {
		name := string(text)
		d.longNames[&onward[0]] = name
		return name
	}
	name := d.names[string(text)]
	if name == "" {
		name = string(text)
		d.names[name] = name
	}
	return name
}
