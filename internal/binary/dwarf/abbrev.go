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
	hasCode  bool
	// passable says that it has a fixed size, and is neither a function nor an inlined copy.
	passable bool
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
}

func (t *abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t.dense)) {
		return &t.dense[code-1]
	}
	return t.sparse[code]
}

// readAbbrevs reads a table, or only the entry with the given code if that is not zero.
func readAbbrevs(c *cursor.Cursor, e encoding, only uint64) *abbrevTable {
	table := &abbrevTable{sparse: map[uint64]*abbrev{}}
	var fields []field
	for c.Len() > 0 {
		code := c.ULEB()
		if code == 0 {
			break
		}
		tag, children := dwarf.Tag(c.ULEB()), c.U8() != 0
		fields = readFields(c, e, fields[:0])
		switch {
		case only != 0 && code != only:
			continue
		case code == uint64(len(table.dense)+1):
			table.dense = append(table.dense, newAbbrev(tag, children, fields))
		default:
			table.sparse[code] = new(newAbbrev(tag, children, fields))
		}
		if only != 0 {
			break
		}
	}
	return table
}

// maxFields is far above the twenty or so of real entries. Fields can be empty, so without it
// each byte of a unit could cost any amount of work.
const maxFields = 256

func readFields(c *cursor.Cursor, e encoding, fields []field) []field {
	for {
		name, code := c.ULEB(), c.ULEB()
		if name == 0 && code == 0 {
			return fields
		}
		if len(fields) == maxFields {
			c.Failf("an entry has more than %d attributes", maxFields)
		}
		f := field{name: dwarf.Attr(name), form: form(min(code, 0xffff))}
		f.size = int8(e.sizeOf(f.form))
		if f.form == formImplicitConst {
			f.implicit = uint64(c.SLEB())
		} else if f.form == formFlagPresent {
			f.implicit = 1
		}
		fields = append(fields, f)
	}
}

func newAbbrev(tag dwarf.Tag, children bool, fields []field) abbrev {
	all := append(make([]field, 0, len(fields)+2), fields...)
	var gap uint32
	hasCode := false
	for _, f := range fields {
		hasCode = hasCode || f.name == dwarf.AttrLowpc || f.name == dwarf.AttrRanges
		if f.size == variableSize {
			f.gap, gap = gap, 0
			all = append(all, f)
		} else {
			gap += uint32(f.size)
		}
	}
	passable := len(all) == len(fields) && tag != dwarf.TagSubprogram && tag != dwarf.TagInlinedSubroutine
	return abbrev{tag: tag, children: children, hasCode: hasCode, passable: passable, fields: all[:len(fields)], variable: all[len(fields):], tail: uint64(gap)}
}
