package dwarf

import (
	"debug/dwarf"
	"math"
)

// Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// extent gathers the attributes that say where an entry's code is.
type extent struct{ low, high, list Attr }

func (x *extent) take(a *Attr) {
	switch a.Name {
	case dwarf.AttrLowpc:
		x.low.form, x.low.Value = a.form, a.Value
	case dwarf.AttrHighpc:
		x.high.form, x.high.Value = a.form, a.Value
	case dwarf.AttrRanges:
		x.list.form, x.list.Value = a.form, a.Value
	}
}

func appendRange(ranges []Range, start, end uint64) []Range {
	if start < end {
		return append(ranges, Range{start, end})
	}
	return ranges
}

func (e *Entries) appendRanges(ranges []Range, x *extent) []Range {
	u := e.unit
	switch {
	case x.low.form != 0 && x.high.form != 0:
		low, _ := e.Address(x.low)
		high, absolute := e.Address(x.high)
		if !absolute {
			high = low + x.high.Value
		}
		return appendRange(ranges, low, high)
	case x.list.form == 0:
		return ranges
	case u.version < 5 && u.isSplit:
		return e.appendOldList(ranges, u.object.data.main, u.rangeBase+x.list.Value)
	case u.version < 5:
		return e.appendOldList(ranges, u.object, x.list.Value)
	case x.list.form == formRnglistx:
		return e.appendList(ranges, u.rnglistsBase+e.tableEntry(u.object, sectionRnglists, u.rnglistsBase, x.list.Value, u.offsetSize))
	}
	return e.appendList(ranges, x.list.Value)
}

func (e *Entries) appendOldList(ranges []Range, o *object, offset uint64) []Range {
	size, base := e.unit.addressSize, e.unit.base
	newBase := uint64(math.MaxUint64) >> (64 - 8*size)
	c := o.cursor(sectionRanges, offset)
	for {
		switch start, end := c.Uint(size), c.Uint(size); {
		case start == 0 && end == 0:
			e.check(o, &c)
			return ranges
		case start == newBase:
			base = end
		default:
			ranges = appendRange(ranges, base+start, base+end)
		}
	}
}

// The kinds of entry in .debug_rnglists.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsets
	listBase
	listStartEnd
	listStartLength
)

func (e *Entries) appendList(ranges []Range, offset uint64) []Range {
	size, base := e.unit.addressSize, e.unit.base
	c := e.unit.object.cursor(sectionRnglists, offset)
	for {
		var start, end uint64
		switch kind := c.U8(); kind {
		case listEnd:
			e.check(e.unit.object, &c)
			return ranges
		case listOffsets:
			start, end = base+c.ULEB(), base+c.ULEB()
		case listBaseIndex:
			base = e.addressAt(c.ULEB())
		case listIndexIndex:
			start, end = e.addressAt(c.ULEB()), e.addressAt(c.ULEB())
		case listIndexLength:
			start = e.addressAt(c.ULEB())
			end = start + c.ULEB()
		case listBase:
			base = c.Uint(size)
		case listStartEnd:
			start, end = c.Uint(size), c.Uint(size)
		case listStartLength:
			start = c.Uint(size)
			end = start + c.ULEB()
		default:
			c.Failf("the kind of range %d is unknown", kind)
		}
		ranges = appendRange(ranges, start, end)
	}
}
