// Package cursor decodes binary data. A cursor keeps its first error and then yields zeros,
// so a parser reads straight down and checks Err where it matters: in every loop, and at the end.
package cursor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// Cursor reads through a slice. It is little-endian unless BigEndian is set.
type Cursor struct {
	BigEndian bool
	name      string
	data      []byte
	offset    int
	err       error
}

// New returns a cursor over data. Errors use name for it, as in "the name table".
func New(name string, data []byte) Cursor { return Cursor{name: name, data: data} }

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Offset returns the number of bytes before the cursor.
func (c *Cursor) Offset() int { return c.offset }

// Len returns the number of bytes left, which is zero after an error.
func (c *Cursor) Len() int { return len(c.data) - c.offset }

// Rest returns the bytes left, and does not move.
func (c *Cursor) Rest() []byte { return c.data[c.offset:] }

// Failf records an error at the current offset, unless there is one already.
func (c *Cursor) Failf(format string, args ...any) {
	c.fail(fmt.Errorf("%s is damaged at byte %d: %w", c.name, c.offset, fmt.Errorf(format, args...)))
}

func (c *Cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.data = c.data[:c.offset]
}

func (c *Cursor) short(n uint64) {
	if c.err == nil {
		needed, carry := bits.Add64(uint64(c.offset), n, 0)
		c.fail(fmt.Errorf("%s is cut short: it has %d bytes and needs at least %d", c.name, len(c.data), needed|-carry))
	}
}

// Seek moves to an offset from the start.
func (c *Cursor) Seek(offset uint64) {
	if c.err == nil {
		c.offset = 0
		c.Skip(offset)
	}
}

// Limit ends the data n bytes after the cursor. Offsets still count from the start.
func (c *Cursor) Limit(n uint64) {
	if n > uint64(c.Len()) {
		c.short(n)
		return
	}
	c.data = c.data[:c.offset+int(n)]
}

// Skip moves n bytes on.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(c.Len()) {
		c.short(n)
		return
	}
	c.offset += int(n)
}

// Align moves on to the next multiple of n.
func (c *Cursor) Align(n int) { c.Skip(uint64((n - c.offset%n) % n)) }

// Bytes returns the next n bytes, which are not copied.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Len()) {
		c.short(n)
		return nil
	}
	start := c.offset
	c.offset += int(n)
	return c.data[start:c.offset:c.offset]
}

// Count returns n if the bytes left can hold that many items of at least size bytes, and else fails and returns zero.
// Pass every count from a file through it before allocating or looping.
func (c *Cursor) Count(n uint64, size int) int {
	if overflow, needed := bits.Mul64(n, uint64(size)); overflow != 0 || needed > uint64(c.Len()) {
		c.short(needed | -min(overflow, 1))
		return 0
	}
	return int(n)
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if c.offset >= len(c.data) {
		c.short(1)
		return 0
	}
	c.offset++
	return c.data[c.offset-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); len(b) == 2 {
		return U16(b, c.BigEndian)
	}
	return 0
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); len(b) == 4 {
		return U32(b, c.BigEndian)
	}
	return 0
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	if b := c.Bytes(8); len(b) == 8 {
		return U64(b, c.BigEndian)
	}
	return 0
}

// Uint reads a number of 1 to 8 bytes.
func (c *Cursor) Uint(size int) (n uint64) {
	switch size {
	case 4:
		return uint64(c.U32())
	case 8:
		return c.U64()
	}
	for i, b := range c.Bytes(uint64(size)) {
		if c.BigEndian {
			i = size - 1 - i
		}
		n |= uint64(b) << (8 * i)
	}
	return n
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	if c.offset < len(c.data) && c.data[c.offset] < 0x80 {
		c.offset++
		return uint64(c.data[c.offset-1])
	}
	// The length of a count cannot be predicted, so up to four bytes are taken without a branch on it.
	if b := c.data[c.offset:]; len(b) >= 4 {
		word := binary.LittleEndian.Uint32(b)
		if ends := ^word & 0x80808080; ends != 0 {
			c.offset += bits.TrailingZeros32(ends)/8 + 1
			word &= ends ^ (ends - 1)
			return uint64(word&0x7f | word>>1&0x3f80 | word>>2&0x1fc000 | word>>3&0xfe00000)
		}
	}
	return c.longULEB()
}

// longULEB allows the padding with 0x80 that assemblers and linkers use.
func (c *Cursor) longULEB() (n uint64) {
	for i, b := range c.Rest() {
		part := uint64(b & 0x7f)
		if i >= 9 && part<<(7*i)>>(7*i) != part {
			c.Failf("a number does not fit 64 bits")
			return 0
		}
		n |= part << (7 * i)
		if b < 0x80 {
			c.offset += i + 1
			return n
		}
	}
	c.short(uint64(c.Len()) + 1)
	return 0
}

// SLEB reads a signed LEB128 number. Bits beyond 64 are dropped.
func (c *Cursor) SLEB() (n int64) {
	for i, b := range c.Rest() {
		n |= int64(b&0x7f) << (7 * i)
		if b < 0x80 {
			c.offset += i + 1
			if b&0x40 != 0 {
				n |= -1 << (7 * (i + 1))
			}
			return n
		}
	}
	c.short(uint64(c.Len()) + 1)
	return 0
}

// CString reads up to a NUL and passes it. The bytes are not copied.
func (c *Cursor) CString() []byte {
	n := bytes.IndexByte(c.Rest(), 0)
	if n < 0 {
		c.short(uint64(c.Len()) + 1)
		return nil
	}
	return c.Bytes(uint64(n) + 1)[:n]
}

// End fails unless only padding is left, so that a file which was joined to another does not vanish.
func (c *Cursor) End() {
	if len(bytes.Trim(c.Rest(), "\x00\r\n")) > 0 {
		c.fail(fmt.Errorf("%s ends at byte %d, but %d more follow: %w", c.name, c.offset, c.Len(), ErrJoined))
	}
}

// ErrJoined ends the error of a reader that cannot take a second file after the first.
var ErrJoined = errors.New("files of this format cannot be joined; give each as an input of its own")
