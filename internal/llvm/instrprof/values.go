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
	data, order := c.Rest(), Target{BigEndian: c.BigEndian}
	if len(data) < 8 {
		c.Skip(8)
		return
	}
	size, kinds := uint64(order.U32(data)), order.U32(data[4:])
	if data = c.Bytes(size); size < 8 || size%8 != 0 || !b.split(data[min(8, len(data)):], kinds, order) {
		c.Failf("the values of a function do not fit their %d bytes, or are of an unknown kind", size)
	}
}

// split works on a slice, not a cursor, as it runs for every function of every input.
func (b *ValueBlock) split(data []byte, kinds uint32, order Target) bool {
	for range kinds {
		if len(data) < 8 {
			return false
		}
		kind, sites := order.U32(data), uint64(order.U32(data[4:]))
		start := 8 + (sites+7)&^7
		if kind >= uint32(symbolmap.ValueKinds) || b[kind].Lengths != nil || start > uint64(len(data)) {
			return false
		}
		lengths, end := data[8:8+sites], start
		for _, n := range lengths {
			end += uint64(n) * ValueSize
		}
		if end > uint64(len(data)) {
			return false
		}
		b[kind].Lengths, b[kind].Values, data = lengths, data[start:end], data[end:]
	}
	return true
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
