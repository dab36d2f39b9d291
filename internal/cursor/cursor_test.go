package cursor

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"
)

func TestNumbers(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	for size, want := range map[int][2]uint64{
		1: {1, 1}, 2: {0x0201, 0x0102}, 3: {0x030201, 0x010203}, 4: {0x04030201, 0x01020304}, 8: {0x0807060504030201, 0x0102030405060708},
	} {
		little, big := New("x", data), New("x", data)
		big.BigEndian = true
		if got := [2]uint64{little.Uint(size), big.Uint(size)}; got != want {
			t.Errorf("%d bytes: got %#x, want %#x", size, got, want)
		}
	}
}

// The examples are those of the DWARF standard, then padded and extreme ones.
func TestLEB128(t *testing.T) {
	for text, want := range map[string]uint64{"\x02": 2, "\x80\x01": 128, "\xb9\x64": 12857, "\x81\x80\x80\x00": 1, strings.Repeat("\xff", 9) + "\x01": math.MaxUint64} {
		if c := New("x", []byte(text)); c.ULEB() != want || c.Len() != 0 || c.Err() != nil {
			t.Errorf("%q is not read as %d", text, want)
		}
	}
	for text, want := range map[string]int64{"\x7e": -2, "\xff\x00": 127, "\x81\x7f": -127, "\xff\x7e": -129, strings.Repeat("\x80", 9) + "\x7f": math.MinInt64} {
		if c := New("x", []byte(text)); c.SLEB() != want || c.Len() != 0 {
			t.Errorf("%q is not read as %d", text, want)
		}
	}
	if c := New("x", []byte(strings.Repeat("\xff", 9)+"\x02")); c.ULEB() != 0 || c.Err() == nil {
		t.Error("a number of 65 bits is accepted")
	}
}

func TestKeepsItsFirstError(t *testing.T) {
	c := New("the table", []byte{1, 2, 3, 4, 5})
	c.U16()
	c.U64()
	c.Failf("later")
	c.Seek(0)
	if c.U8() != 0 || c.Len() != 0 || c.Err().Error() != "the table is cut short: it has 5 bytes and needs at least 10" {
		t.Errorf("got %v", c.Err())
	}
}

func TestCountDoesNotOverflow(t *testing.T) {
	if c := New("x", make([]byte, 16)); c.Count(2, 8) != 2 || c.Count(1<<61, 8) != 0 || c.Err() == nil {
		t.Error("a count whose size wraps to zero is accepted")
	}
}

func FuzzULEB(f *testing.F) {
	f.Add([]byte{0xb9, 0x64})
	f.Fuzz(func(t *testing.T, data []byte) {
		c := New("x", data)
		if want, n := binary.Uvarint(data); n > 0 && (c.ULEB() != want || c.Offset() != n) {
			t.Errorf("%x is not read as %d", data, want)
		}
	})
}
