package dwarf

import (
	"debug/dwarf"

	"github.com/profconv/profconv/internal/cursor"
)

// encoding is what the sizes of forms depend on.
type encoding struct{ version, addressSize, offsetSize int }

const variableSize = -1

func (e encoding) sizeOf(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return e.addressSize
	case formStrp, formLineStrp, formSecOffset, formStrpSup, formGNURefAlt, formGNUStrpAlt:
		return e.offsetSize
	case formRefAddr:
		if e.version == 2 {
			return e.addressSize
		}
		return e.offsetSize
	}
	return variableSize
}

// abbrev is the layout of an entry.
type abbrev struct {
	tag      dwarf.Tag
	children bool
	passage  passage
	fields   []field
	// variable lists the fields without a fixed size, so that skipping an entry looks at no others.
	variable []field
	// tail is the size of the fields after the last variable one.
	tail uint64
}

type field struct {
	name     dwarf.Attr
	form     form
	size     int8
	gap      uint32 // the size of the fixed fields since the last variable one
	implicit uint64
}

// abbrevTable holds codes that count up from 1, as all compilers give them, in a slice.
type abbrevTable struct {
	dense  []abbrev
	sparse map[uint64]*abbrev
	// fields is the storage of those of the entries.
	fields []field
}

func (t *abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t.dense)) {
		return &t.dense[code-1]
	}
	return t.sparse[code]
}

// read replaces the table by the one at c, or by only the entry with the given code if that is not zero. It reuses its storage.
func (t *abbrevTable) read(c *cursor.Cursor, e encoding, only uint64) {
	t.dense, t.sparse, t.fields = t.dense[:0], nil, t.fields[:0]
	for c.Len() > 0 {
		code := c.ULEB()
		if code == 0 {
			break
		}
		a := abbrev{tag: dwarf.Tag(c.ULEB()), children: c.U8() != 0}
		if only != 0 && code != only {
			skipFields(c)
			continue
		}
		first := len(t.fields)
		t.fields = readFields(c, e, t.fields)
		switch t.lay(&a, first); {
		case code == uint64(len(t.dense)+1):
			t.dense = append(t.dense, a)
		case t.sparse == nil:
			t.sparse = map[uint64]*abbrev{code: new(a)}
		default:
			t.sparse[code] = new(a)
		}
		if only != 0 {
			break
		}
	}
}

// maxFields is far above the twenty or so of real entries. Fields can be empty, so without it
// each byte of a unit could cost any amount of work.
const maxFields = 256

// readPair reads the name and the form of a field, which nearly always have a byte each.
func readPair(c *cursor.Cursor) (name, code uint64) {
	if b := c.Rest(); len(b) >= 2 && b[0]|b[1] < 0x80 {
		c.Skip(2)
		return uint64(b[0]), uint64(b[1])
	}
	return c.ULEB(), c.ULEB()
}

func skipFields(c *cursor.Cursor) {
	for name, code := readPair(c); name|code != 0; name, code = readPair(c) {
		if code == uint64(formImplicitConst) {
			c.SLEB()
		}
	}
}

func readFields(c *cursor.Cursor, e encoding, fields []field) []field {
	most := len(fields) + maxFields
	for name, code := readPair(c); name|code != 0; name, code = readPair(c) {
		if len(fields) == most {
			c.Failf("an entry has more than %d attributes", maxFields)
		}
		fields = append(fields, field{})
		f := &fields[len(fields)-1]
		f.name, f.form = dwarf.Attr(name), form(min(code, 0xffff))
		if f.size = int8(e.sizeOf(f.form)); f.form == formImplicitConst {
			f.implicit = uint64(c.SLEB())
		} else if f.form == formFlagPresent {
			f.implicit = 1
		}
	}
	return fields
}

// lay gives a the fields of the table from first on, and works out how to skip them.
func (t *abbrevTable) lay(a *abbrev, first int) {
	end := len(t.fields)
	for _, f := range t.fields[first:] {
		if f.size == variableSize {
			f.gap, a.tail = uint32(a.tail), 0
			t.fields = append(t.fields, f)
		} else {
			a.tail += uint64(f.size)
		}
	}
	a.fields, a.variable = t.fields[first:end], t.fields[end:]
	a.passage = passageOf(a)
}
