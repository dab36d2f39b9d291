package probe

import (
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// Table holds the probes of some functions.
type Table struct {
	// Frames has each frame after its parent.
	Frames []Frame
	// Probes has those of each frame side by side.
	Probes []Probe
	// Undescribed counts the probes that were skipped because a function has no descriptor.
	Undescribed uint64

	// sorted has indexes into Probes, by address. Those at addresses[i] start at starts[i], which has one more entry for the end.
	sorted    []int32
	addresses []uint64
	starts    []int32
}

// Frame is a function, or a copy of one inlined at a call probe.
type Frame struct {
	*Descriptor
	// Parent is an index into [Table.Frames], or -1. Site is the id of the call probe there.
	Parent int32
	Site   uint32
	// First and End delimit its own probes in [Table.Probes].
	First, End int32
}

// Caller returns the frame that a profile has this one under, or -1.
// A copy inlined at a call that had lost its probe has a parent, but no place in it.
func (f *Frame) Caller() int32 {
	if f.Site == 0 {
		return -1
	}
	return f.Parent
}

// Probe marks a block or a call of the source at an instruction.
type Probe struct {
	Address uint64
	At      symbolmap.Position
	Frame   int32
	Call    bool
}

// IsEntry reports whether the probe marks the first block of its function.
func (p *Probe) IsEntry() bool { return p.At.Offset == 1 }

// Read decodes the probes of the named functions in the code of the given symbols, and skips all others.
// Its errors name the file.
func Read(f *objfile.File, descriptors map[uint64]*Descriptor, functions []string, symbols []objfile.Symbol) (_ *Table, err error) {
	d := decoder{descriptors: descriptors, starts: map[uint64][]uint64{}, wanted: map[uint64]bool{}, table: &Table{}}
	if d.Cursor, err = open(f, probeSection); err != nil {
		return nil, err
	}
	for _, symbol := range symbols {
		guid := symbolmap.GUID(symbol.Name)
		d.starts[guid], d.wanted[guid] = append(d.starts[guid], symbol.Address), true
	}
	for _, name := range functions {
		d.wanted[symbolmap.GUID(name)] = true
	}
	d.table.Frames = make([]Frame, 0, min(d.Len()/32, 1<<18))
	// The smallest probe takes three bytes, and few take more.
	d.table.Probes = make([]Probe, 0, min(d.Len()/3, 1<<20))
	for d.Len() > 0 {
		d.readFrame(-1, 0, 0, true)
	}
	return d.table, damaged(f, d.Err())
}

type decoder struct {
	cursor.Cursor
	descriptors map[uint64]*Descriptor
	// starts has the addresses of symbols by GUID, ascending.
	starts map[uint64][]uint64
	wanted map[uint64]bool
	// skipping is set for the whole tree of a function that is not wanted.
	skipping bool
	table    *Table
	// address is that of the last probe; it is known unless the function is not wanted.
	address uint64
	known   bool
	// absolute marks the scheme of clang 14 and 15, in which distances run on from one function to the next.
	absolute bool
}

// moveTo goes to a symbol. Static functions of one name are taken in turn, as linkers keep probes and code in one order.
func (d *decoder) moveTo(guid uint64) {
	starts := d.starts[guid]
	if d.known = len(starts) > 0; d.known {
		d.address = starts[0]
	}
	if len(starts) > 1 {
		d.starts[guid] = starts[1:]
	}
}

// The bits of the byte after a probe's id.
const (
	kindMask         = 0x0f
	sentinel         = 0x20
	hasDiscriminator = 0x40
	isDistance       = 0x80
)

func (d *decoder) readFrame(parent int32, site uint32, depth int, described bool) {
	t := d.table
	guid, probes, inlined := d.U64(), d.Count(d.ULEB(), 3), d.Count(d.ULEB(), 11)
	if depth > symbolmap.MaxDepth {
		d.Failf("functions nest more than %d deep", symbolmap.MaxDepth)
		return
	}
	if depth == 0 {
		if d.skipping = !d.wanted[guid]; !d.absolute && !d.startsWithSentinel(probes) {
			d.moveTo(guid)
		}
	}
	frame := Frame{Parent: parent, Site: site, First: int32(len(t.Probes))}
	if !d.skipping {
		frame.Descriptor = d.descriptors[guid]
	}
	index := int32(len(t.Frames))
	described = described && frame.Descriptor != nil
	for range probes {
		t.Probes = append(t.Probes, Probe{Frame: index})
		counts := d.readProbe(&t.Probes[len(t.Probes)-1]) && d.known && !d.skipping
		if counts && !described {
			t.Undescribed++
		}
		if !counts || !described {
			t.Probes = t.Probes[:len(t.Probes)-1]
		}
	}
	if frame.End = int32(len(t.Probes)); described {
		t.Frames = append(t.Frames, frame)
	}
	for range inlined {
		d.readFrame(index, uint32(d.ULEB()), depth+1, described)
	}
	if described && frame.First == int32(len(t.Probes)) {
		t.Frames = t.Frames[:index]
	}
}

func (d *decoder) startsWithSentinel(probes int) bool {
	ahead := d.Cursor
	ahead.ULEB()
	return probes > 0 && ahead.U8()&sentinel != 0
}

// readProbe returns false for a sentinel, which names the symbol that the following probes count from.
func (d *decoder) readProbe(probe *Probe) (real bool) {
	// Nearly all have an id and a distance of one byte each.
	if b := d.Rest(); len(b) >= 3 && (b[0]|b[2]) < 0x80 && b[1]&^kindMask == isDistance {
		d.Skip(3)
		d.address += uint64(int8(b[2]<<1) >> 1)
		probe.Address, probe.At.Offset, probe.Call = d.address, uint32(b[0]), b[1]&kindMask != 0
		return true
	}
	probe.At.Offset = uint32(d.ULEB())
	bits := d.U8()
	switch {
	case bits&isDistance != 0:
		d.address += uint64(d.SLEB())
	case bits&sentinel != 0:
		d.moveTo(d.U64())
	default:
		d.address, d.absolute, d.known = d.U64(), true, true
	}
	if bits&hasDiscriminator != 0 {
		probe.At.Discriminator = uint32(d.ULEB())
	}
	probe.Address, probe.Call = d.address, bits&kindMask != 0
	return bits&sentinel == 0 || d.absolute
}
