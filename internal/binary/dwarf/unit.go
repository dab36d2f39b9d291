package dwarf

import (
	"debug/dwarf"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/cursor"
)

// Unit is a compilation unit.
type Unit struct {
	encoding
	object                  *object
	kind                    uint8
	offset, firstEntry, end uint64
	abbrevOffset            uint64
	sharesAbbrevs           bool

	rootOnce sync.Once
	rootErr  error
	root

	splitOnce sync.Once
	split     *Unit
	splitErr  error
}

// root is what the first entry says about the whole unit.
type root struct {
	base                                              uint64
	addrBase, strOffsetsBase, rnglistsBase, rangeBase uint64
	ranges                                            []Range
	lineOffset                                        uint64
	hasLines                                          bool
	id                                                uint64 // pairs a skeleton with its split unit
	splitName, folder                                 string
	producer                                          Producer
	inC                                               bool
	isSplit                                           bool
}

// readUnitHeader moves c past the unit. It returns nil for padding and after an error.
func readUnitHeader(o *object, c *cursor.Cursor) *Unit {
	u := &Unit{object: o, offset: uint64(c.Offset()), kind: unitCompile}
	var length uint64
	if length, u.offsetSize = readLength(c); length == 0 {
		return nil
	}
	header := *c
	c.Skip(length)
	header.Limit(length)
	switch u.version = int(header.U16()); {
	case c.Err() != nil:
		return nil
	case u.version < 2 || u.version > 5:
		c.Failf("%w", unsupportedVersion(u.version))
		return nil
	case u.version < 5:
		u.abbrevOffset, u.addressSize = header.Uint(u.offsetSize), int(header.U8())
	default:
		u.kind, u.addressSize, u.abbrevOffset = header.U8(), int(header.U8()), header.Uint(u.offsetSize)
	}
	switch u.kind {
	case unitSkeleton, unitSplitCompile:
		u.id = header.U64()
	case unitType, unitSplitType:
		header.Skip(8 + uint64(u.offsetSize))
	}
	if header.Err() != nil || u.addressSize < 1 || u.addressSize > 8 {
		c.Failf("the unit at %#x has no valid header", u.offset)
		return nil
	}
	u.firstEntry, u.end = uint64(header.Offset()), uint64(c.Offset())
	return u
}

func (u *Unit) cursor(offset uint64) cursor.Cursor {
	c := u.object.cursor(sectionInfo, 0)
	c.Limit(u.end)
	c.Seek(offset)
	return c
}

type abbrevKey struct {
	encoding
	offset uint64
}

// abbrevs returns the unit's table, and makes sure that its root has been read. If no other unit has that table,
// it is put in room, unless that is nil: the tables of a large program would take a tenth of its size.
func (u *Unit) abbrevs(room *abbrevTable) (*abbrevTable, error) {
	if err := u.readRootOnce(); err != nil {
		return nil, err
	}
	key := abbrevKey{u.encoding, u.abbrevOffset}
	if table, found := u.object.abbrevs.Load(key); found {
		return table.(*abbrevTable), nil
	}
	c := u.object.cursor(sectionAbbrev, u.abbrevOffset)
	table := room
	if table == nil || u.sharesAbbrevs {
		table = &abbrevTable{}
	}
	if table.read(&c, u.encoding, 0); c.Err() != nil {
		return nil, u.object.damaged(c.Err())
	}
	if table != room {
		u.object.abbrevs.Store(key, table)
	}
	return table, nil
}

// Size returns the bytes of the unit's entries, by which the work on it goes. For a skeleton that says little.
func (u *Unit) Size() uint64 { return u.end - u.offset }

// Ranges returns the addresses of the unit's code. Some may be those of code that the linker discarded.
func (u *Unit) Ranges() ([]Range, error) {
	err := u.readRootOnce()
	return u.ranges, err
}

func (u *Unit) readRootOnce() error {
	u.rootOnce.Do(func() { u.rootErr = u.readRoot() })
	return u.rootErr
}

// readRoot decodes only the root's abbreviation, since most units of a large binary are never looked into.
func (u *Unit) readRoot() error {
	defer u.object.data.pass(u)
	e := &Entries{unit: u, cursor: u.cursor(u.firstEntry), table: &abbrevTable{}}
	first := e.cursor
	c := u.object.cursor(sectionAbbrev, u.abbrevOffset)
	e.table.read(&c, u.encoding, first.ULEB())
	if e.check(u.object, &c); !e.Next() {
		return e.Err()
	}
	// Bases may follow the attributes that need them.
	for _, a := range e.Attrs() {
		switch a.Name {
		case dwarf.AttrAddrBase, attrGNUAddrBase:
			u.addrBase = a.Value
		case dwarf.AttrStrOffsetsBase:
			u.strOffsetsBase = a.Value
		case dwarf.AttrRnglistsBase:
			u.rnglistsBase = a.Value
		case attrGNURangesBase:
			u.rangeBase = a.Value
		case attrGNUDwoID:
			u.id = a.Value
		case dwarf.AttrLanguage:
			u.inC = slices.Contains(languagesC, a.Value)
		case dwarf.AttrStmtList:
			u.lineOffset, u.hasLines = a.Value, true
		}
	}
	var extent extent
	for _, a := range e.Attrs() {
		switch a.Name {
		case dwarf.AttrDwoName, attrGNUDwoName:
			u.splitName = string(e.String(a))
		case dwarf.AttrCompDir:
			u.folder = string(e.String(a))
		case dwarf.AttrProducer:
			u.producer = parseProducer(e.String(a))
		default:
			extent.take(&a)
		}
	}
	if !u.isSplit {
		u.base, _ = e.Address(extent.low)
		u.ranges = e.appendRanges(nil, &extent)
	}
	return e.Err()
}
