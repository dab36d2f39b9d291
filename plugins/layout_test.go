package plugins_test

import (
	"testing"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Programs of the first release use a Binary as a key.
var _ map[plugins.Binary]bool

func TestAddressOfEveryOrigin(t *testing.T) {
	b := plugins.Binary{Layout: &plugins.Layout{KernelText: 0x201000, Segments: []plugins.Segment{
		{Offset: 0, Address: 0x200000, Size: 0x700},
		{Offset: 0x6c0, Address: 0x2016c0, Size: 0x100, Executable: true},
		{Offset: 0x1000, Address: 0x400000, Size: 0x10, Executable: true},
	}}}
	for _, test := range []struct {
		origin       symbolmap.Origin
		offset, want uint64
	}{
		{symbolmap.FileStart, 0x6c4, 0x2016c4}, {symbolmap.FileStart, 0x100f, 0x40000f},
		{symbolmap.FileStart, 0x10, 0}, {symbolmap.FileStart, 0x7c0, 0}, {symbolmap.FileStart, symbolmap.External, 0},
		{symbolmap.AddressZero, 0x2016c4, 0x2016c4}, {symbolmap.AddressZero, 0x200010, 0},
		{symbolmap.CodePage, 0x6c4, 0x2016c4}, {symbolmap.CodePage, 0x1ff000, 0x400000},
		{symbolmap.KernelText, 0x6c4, 0x2016c4}, {symbolmap.KernelStext, 0x2016c4, 0},
	} {
		if got, inCode := b.Address(test.origin, test.offset); got != test.want || inCode != (test.want != 0) {
			t.Errorf("%#x from origin %d gives %#x, %t; want %#x", test.offset, test.origin, got, inCode, test.want)
		}
	}
	if _, inCode := (plugins.Binary{}).Address(symbolmap.AddressZero, 1); inCode {
		t.Error("a binary with no layout has code")
	}
}
