package instrprof

import (
	"encoding/binary"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// MaxValues is the most that one site can hold in a file.
const MaxValues = 255

// ValueSize is the size of a value with its count.
const ValueSize = 16

// ValueBlock is the value sites of one function, by kind. It is ValueProfData in InstrProfData.inc.
type ValueBlock [symbolmap.ValueKinds]struct {
	// Lengths has the number of values of each site.
	Lengths []byte
	// Values has those of all sites, each followed by its count.
	Values []byte
}

// Read splits the block at the cursor, without copying.
func (b *ValueBlock) Read(c *cursor.Cursor) {
	*b = ValueBlock{}
	start := c.Offset()
	size, kinds := c.U32(), c.U32()
	if kinds > uint32(symbolmap.ValueKinds) {
		c.Failf("a function has %d kinds of value", kinds)
		return
	}
	for range kinds {
		kind, sites := c.U32(), uint64(c.U32())
		if kind >= uint32(symbolmap.ValueKinds) || len(b[kind].Lengths) > 0 {
			c.Failf("the kind of value %d is unknown or repeated", kind)
			return
		}
		lengths, values := c.Bytes(sites), uint64(0)
		for _, n := range lengths {
			values += uint64(n)
		}
		c.Skip(-sites & 7)
		b[kind].Lengths, b[kind].Values = lengths, c.Bytes(values*ValueSize)
	}
	if used := c.Offset() - start; uint64(size) < uint64(used) || size%8 != 0 {
		c.Failf("values of %d bytes claim to have %d", used, size)
	} else {
		c.Skip(uint64(size) - uint64(used))
	}
}

// AppendValueBlock encodes sites of at most [MaxValues] values, in little-endian order.
func AppendValueBlock(out []byte, sites *[symbolmap.ValueKinds][]symbolmap.Site) []byte {
	order, start, kinds := binary.LittleEndian, len(out), uint32(0)
	out = order.AppendUint64(out, 0)
	for kind, ofKind := range sites {
		if len(ofKind) == 0 {
			continue
		}
		kinds++
		out = order.AppendUint32(order.AppendUint32(out, uint32(kind)), uint32(len(ofKind)))
		for _, site := range ofKind {
			out = append(out, byte(len(site)))
		}
		out = append(out, make([]byte, -len(ofKind)&7)...)
		for _, site := range ofKind {
			for _, v := range site {
				out = order.AppendUint64(order.AppendUint64(out, v.Value), v.Count)
			}
		}
	}
	order.PutUint32(out[start:], uint32(len(out)-start))
	order.PutUint32(out[start+4:], kinds)
	return out
}
