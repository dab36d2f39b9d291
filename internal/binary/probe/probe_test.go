package probe

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

func guid(name string) string {
	return string(binary.LittleEndian.AppendUint64(nil, symbolmap.GUID(name)))
}

// decode reads a section in which f is at 0x100 and f.cold at 0x900, and only f and g have descriptors.
func decode(section []byte) (*Table, error) {
	f, g := symbolmap.GUID("f"), symbolmap.GUID("g")
	d := decoder{
		Cursor: cursor.New(probeSection, section), table: &Table{}, wanted: map[uint64]bool{f: true},
		descriptors: map[uint64]*Descriptor{f: {"f", 1}, g: {"g", 2}},
		starts:      map[uint64][]uint64{f: {0x100}, symbolmap.GUID("f.cold"): {0x900}},
	}
	for d.Len() > 0 {
		d.readFrame(-1, 0, 0, true)
	}
	return d.table, d.Err()
}

// In f: block 1 at +0, call 2 at +4, g inlined at 3 with block 1.5 at -2, and h inlined at 4. In f.cold: block 7 at +1.
var sample = guid("f") + "\x02\x02" + "\x01\x80\x00" + "\x02\x82\x04" +
	"\x03" + guid("g") + "\x01\x00" + "\x01\xc0\x7e\x05" +
	"\x04" + guid("h") + "\x01\x00" + "\x01\x80\x08" +
	guid("f") + "\x02\x00" + "\x00\x20" + guid("f.cold") + "\x07\x80\x01" +
	guid("unwanted") + "\x01\x00" + "\x01\x80\x00"

func TestDecode(t *testing.T) {
	table, err := decode([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range table.Probes {
		frame := table.Frames[p.Frame]
		got = append(got, fmt.Sprintf("%s at %d: %v %#x %v", frame.Name, frame.Site, p.At, p.Address, p.Call))
	}
	want := []string{"f at 0: {1 0} 0x100 false", "f at 0: {2 0} 0x104 true", "g at 3: {1 5} 0x102 false", "f at 0: {7 0} 0x901 false"}
	if !slices.Equal(got, want) || table.Undescribed != 1 {
		t.Errorf("got %q and %d without a descriptor", got, table.Undescribed)
	}
	if table.Sort(); len(table.In(0x100, 0x102)) != 2 || table.CallAt(0x104) == nil || table.CallAt(0x100) != nil {
		t.Error("a search by address fails")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.Survive(t, func() error { _, err := decode(data); return err })
	})
}
