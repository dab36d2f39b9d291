package dwarf

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"

	"github.com/profconv/profconv/internal/cursor"
)

// Entries walks the entries of a unit in the order of the file. Attributes cost nothing unless they are asked for.
type Entries struct {
	unit    *Unit
	cursor  cursor.Cursor
	table   *abbrevTable
	abbrev  *abbrev
	unread  bool
	depth   int
	attrs   []Attr
	problem error // from another file, already worded
}

// Attr is an attribute of an entry. The methods of [Entries] resolve strings and addresses.
type Attr struct {
	Name dwarf.Attr
	form form
	// Value is a constant, a flag, an offset or an index.
	Value uint64
	// Bytes is a block or an expression.
	Bytes []byte
}

// Entries starts a walk before the root entry. For a skeleton it walks the split unit;
// if that cannot be found, the error is a [*MissingError].
func (u *Unit) Entries() (*Entries, error) {
	full, err := u.full()
	if err != nil {
		return nil, err
	}
	e := &Entries{}
	return e, e.start(full, full.firstEntry)
}

func (e *Entries) start(u *Unit, offset uint64) error {
	table, err := u.abbrevs(nil)
	if err != nil {
		return err
	}
	e.startWith(table, u, offset)
	return nil
}

func (e *Entries) startWith(table *abbrevTable, u *Unit, offset uint64) {
	*e = Entries{unit: u, cursor: u.cursor(offset), table: table, attrs: e.attrs}
}

// Next moves to the next entry. It returns false at the end of the unit or after an error.
func (e *Entries) Next() bool {
	c := &e.cursor
	if a := e.abbrev; a != nil {
		if e.unread {
			var discard Attr
			for i := range a.variable {
				c.Skip(uint64(a.variable[i].gap))
				e.unit.readVariable(c, a.variable[i].form, &discard)
			}
			c.Skip(a.tail)
		}
		if a.children {
			e.depth++
		}
	}
	for e.abbrev = nil; c.Len() > 0 && e.problem == nil; {
		code := c.ULEB()
		if code == 0 {
			e.depth = max(e.depth-1, 0)
			continue
		}
		if e.abbrev, e.unread = e.table.find(code), true; e.abbrev == nil {
			c.Failf("the abbreviation %d is not defined", code)
			return false
		}
		return true
	}
	return false
}

// Err returns the first error of the walk or of resolving an attribute.
func (e *Entries) Err() error {
	if e.problem != nil {
		return e.problem
	}
	return e.unit.object.damaged(e.cursor.Err())
}

// Tag returns the tag of the entry.
func (e *Entries) Tag() dwarf.Tag { return e.abbrev.tag }

// Depth returns how many entries enclose this one.
func (e *Entries) Depth() int { return e.depth }

// Attrs returns the attributes of the entry. They are valid until Next.
func (e *Entries) Attrs() []Attr {
	if e.unread {
		e.unread = false
		fields := e.abbrev.fields
		if cap(e.attrs) < len(fields) {
			e.attrs = make([]Attr, len(fields), 2*len(fields))
		}
		e.attrs = e.attrs[:len(fields)]
		for i := 0; i < len(fields); i++ {
			if i += e.readPlain(fields[i:], e.attrs[i:]); i < len(fields) {
				e.unit.readField(&e.cursor, &fields[i], &e.attrs[i])
			}
		}
	}
	return e.attrs
}

// readPlain reads fields for as long as one load gives each, and returns how many.
func (e *Entries) readPlain(fields []field, attrs []Attr) (n int) {
	data, at := e.cursor.Rest(), uint(0)
	for ; n < len(fields) && n < len(attrs) && at+8 <= uint(len(data)) && !e.cursor.BigEndian; n++ {
		f, a := &fields[n], &attrs[n]
		size := uint(f.size)
		if size > 8 || a.Bytes != nil {
			break
		}
		a.Name, a.form, a.Value = f.name, f.form, f.implicit|binary.LittleEndian.Uint64(data[at:])&(1<<(8*size)-1)
		at += size
	}
	e.cursor.Skip(uint64(at))
	return n
}

func (u *Unit) readField(c *cursor.Cursor, f *field, a *Attr) {
	a.Name, a.form, a.Value = f.name, f.form, f.implicit
	if a.Bytes != nil { // spares most stores of a pointer, which the collector watches
		a.Bytes = nil
	}
	switch f.size {
	case 0:
	case 1:
		a.Value = uint64(c.U8())
	case 4:
		a.Value = uint64(c.U32())
	case 16:
		a.Bytes = c.Bytes(16)
	case variableSize:
		u.readVariable(c, f.form, a)
	default:
		a.Value = c.Uint(int(f.size))
	}
}

func (u *Unit) readVariable(c *cursor.Cursor, f form, a *Attr) {
	switch f {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		a.Value = c.ULEB()
	case formSdata:
		a.Value = uint64(c.SLEB())
	case formString:
		a.Bytes = c.CString()
	case formExprloc, formBlock:
		a.Bytes = c.Bytes(c.ULEB())
	case formBlock1:
		a.Bytes = c.Bytes(uint64(c.U8()))
	case formBlock2:
		a.Bytes = c.Bytes(uint64(c.U16()))
	case formBlock4:
		a.Bytes = c.Bytes(uint64(c.U32()))
	case formAddrxOffset:
		a.Value = c.ULEB()<<32 | uint64(c.U32())
	case formIndirect:
		actual := form(min(c.ULEB(), 0xffff))
		if actual == formIndirect {
			c.Failf("an indirect form names itself")
			return
		}
		u.readField(c, &field{name: a.Name, form: actual, size: int8(u.sizeOf(actual))}, a)
	default:
		c.Failf("the form %#x is unknown", f)
	}
}

func (e *Entries) check(o *object, c *cursor.Cursor) {
	if c.Err() != nil && e.problem == nil {
		e.problem = o.damaged(c.Err())
	}
}

// String returns the text of an attribute, or nil if it is no string. The bytes are not copied.
func (e *Entries) String(a Attr) []byte {
	text, _, _ := bytes.Cut(e.stringOnward(&a), []byte{0})
	return text[:len(text):len(text)]
}

// stringOnward is [Entries.String], but does not look for the end: after a NUL, the rest of a section may follow.
func (e *Entries) stringOnward(a *Attr) []byte {
	u := e.unit
	o, section, offset := u.object, sectionStr, a.Value
	switch a.form {
	case formString:
		return a.Bytes
	case formStrp:
	case formLineStrp:
		section = sectionLineStr
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		offset = e.tableEntry(o, sectionStrOffsets, u.strOffsetsBase, a.Value, u.offsetSize)
	case formStrpSup, formGNUStrpAlt:
		if o = e.supplement(); o == nil {
			return nil
		}
	default:
		return nil
	}
	if all := o.sections[section]; offset < uint64(len(all)) && all[len(all)-1] == 0 {
		return all[offset:]
	}
	c := o.cursor(section, offset)
	text := c.CString()
	e.check(o, &c)
	return text
}

func (e *Entries) supplement() *object {
	o, err := e.unit.object.data.supplement()
	if err != nil && e.problem == nil {
		e.problem = err
	}
	return o
}

func (e *Entries) tableEntry(o *object, section sectionID, base, index uint64, size int) uint64 {
	if all := o.sections[section]; base|index < 1<<56 && base+index*uint64(size)+8 <= uint64(len(all)) && !o.file.BigEndian {
		return binary.LittleEndian.Uint64(all[base+index*uint64(size):]) & (1<<(8*size) - 1)
	}
	c := o.cursor(section, base)
	c.Skip(uint64(c.Count(index, size) * size))
	value := c.Uint(size)
	e.check(o, &c)
	return value
}

// addressAt returns an entry of the unit's table of addresses, which stays in the binary when the unit is split.
func (e *Entries) addressAt(index uint64) uint64 {
	u := e.unit
	return e.tableEntry(u.object.data.main, sectionAddr, u.addrBase, index, u.addressSize)
}

// Address returns the value of an attribute, and whether it is an address.
func (e *Entries) Address(a Attr) (uint64, bool) {
	switch a.form {
	case formAddr:
		return a.Value, true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return e.addressAt(a.Value), true
	case formAddrxOffset:
		return e.addressAt(a.Value>>32) + a.Value&0xffffffff, true
	}
	return 0, false
}

// StaticLocation returns the address in a location that starts with one, as that of a global variable does.
func (e *Entries) StaticLocation(a Attr) (uint64, bool) {
	const opAddr, opPlusUconst, opAddrx, opGNUAddrIndex = 0x03, 0x23, 0xa1, 0xfb
	c := cursor.New("a location", a.Bytes)
	c.BigEndian = e.cursor.BigEndian
	var address uint64
	switch c.U8() {
	case opAddr:
		address = c.Uint(e.unit.addressSize)
	case opAddrx, opGNUAddrIndex:
		address = e.addressAt(c.ULEB())
	default:
		return 0, false
	}
	if c.Len() > 0 && c.U8() == opPlusUconst { // a variable merged with others
		address += c.ULEB()
	}
	return address, c.Err() == nil
}

// reference is where an entry is.
type reference struct {
	unit   *Unit
	offset uint64
}

// reference resolves an attribute that points to an entry. It returns no unit for one in a type unit.
func (e *Entries) reference(a *Attr) reference {
	u := e.unit
	o := u.object
	switch a.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return reference{u, u.offset + a.Value}
	case formRefAddr:
	case formGNURefAlt, formRefSup4, formRefSup8:
		if o = e.supplement(); o == nil {
			return reference{}
		}
	default:
		return reference{}
	}
	target := o.unitAt(a.Value)
	if target == nil {
		e.cursor.Failf("a reference to %#x leads to no unit", a.Value)
	}
	return reference{target, a.Value}
}
