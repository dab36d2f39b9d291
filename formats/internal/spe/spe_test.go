package spe

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/spetest"
)

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

// decode takes a trace in pieces of a size, as a reader would.
func decode(trace []byte, pieceSize int) (records []Record, left []byte) {
	var d Decoder
	for piece := range slices.Chunk(trace, pieceSize) {
		left = append(bytes.Clone(left), piece...)
		for found := true; found; {
			var r Record
			if left, found = d.Next(left, &r); r.Damaged {
				r = Record{Damaged: true}
			}
			if found {
				records = append(records, r)
			}
		}
	}
	return records, left
}

const (
	userPC = "b0 2041c0adffff0080 "
	atPC   = 0xffffadc04120
)

func TestPackets(t *testing.T) {
	retired := Record{PC: atPC, Thread: NoThread, events: 2}
	with := func(change func(*Record)) []Record {
		r := retired
		change(&r)
		return []Record{r}
	}
	damagedFirst := []Record{{Damaged: true}, retired}
	for name, c := range map[string]struct {
		trace string
		want  []Record
	}{
		"the least":       {userPC + "42 02 01", []Record{retired}},
		"padding":         {"00 00" + userPC + strings.Repeat("00", 19) + "52 0200 01 0000", []Record{retired}},
		"long events":     {userPC + "72 0200000000000171 01", []Record{retired}},
		"a long header":   {"20" + userPC + "62 02000000 01", []Record{retired}},
		"unknown indexes": {userPC + "21 b0 0101010101010101 22 98 7101 b4 7171717171717171 b6 0101010101010101 53 0171 42 02 01", []Record{retired}},
		"the address last": {"4a 01 b1 2441c0adffff0080 42 c2" + userPC + "71 803ef746e9010000",
			[]Record{{PC: atPC, Target: atPC + 4, Ticks: 0x1e946f73e80, Thread: NoThread, isBranch: true, subclass: 1, events: 0xc2}}},
		"the kernel at EL1": {"b0 f4d329100080ffa0 42 02 01", with(func(r *Record) { r.PC = 0xffff80001029d3f4 })},
		"the kernel at EL2": {"b0 f4d329100080ffc0 42 02 01", with(func(r *Record) { r.PC = 0xffff80001029d3f4 })},
		"a thread":          {userPC + "64 e7420000 42 02 01", with(func(r *Record) { r.Thread = 0x42e7 })},
		"a guest's thread":  {userPC + "65 07000000 64 e7420000 42 02 01", with(func(r *Record) { r.Thread = 7 })},
		"no address":        {"42 02 01" + userPC + "42 02 01", damagedFirst},
		"no packet":         {userPC + "42 02 1f 01" + userPC + "42 02 01", damagedFirst},
		"a cut record":      {userPC + "4a 01 000000" + userPC + "42 02 01", damagedFirst},
		"no end":            {"4a 01" + strings.Repeat("00", 2*maxRecordSize) + userPC + "42 02 01", damagedFirst},
	} {
		// The copies are decoded by their remembered layout.
		trace, want := bytes.Repeat(unhex(c.trace), 40), slices.Repeat(c.want, 40)
		for _, pieceSize := range []int{61, len(trace)} {
			if got, left := decode(trace, pieceSize); !slices.Equal(got, want) || len(left) > 0 {
				t.Errorf("%s, in pieces of %d: got %+v and %x, want %+v", name, pieceSize, got[:min(len(got), 3)], left, c.want)
			}
		}
	}
}

func TestOnlyAConditionalBranchFallsThrough(t *testing.T) {
	records, _ := decode(unhex(userPC+"4a 01 42 42 01"+userPC+"4a 02 42 42 01"), 100)
	if !records[0].NotTaken() || records[1].NotTaken() {
		t.Errorf("got %+v", records)
	}
}

// In small pieces no layout is ever used.
func checkCutsAlike(t rapid.TB, trace []byte) {
	want, wantLeft := decode(trace, 7)
	if got, left := decode(trace, max(len(trace), 1)); !slices.Equal(got, want) || !bytes.Equal(left, wantLeft) {
		t.Fatalf("whole: %+v and %x; in pieces: %+v and %x", got, left, want, wantLeft)
	}
}

func TestRecordsDoNotDependOnCuts(t *testing.T) {
	headers := rapid.SampledFrom([]byte{0, 0, 1, 0x20, 0x21, 0x42, 0x52, 0x48, 0x4a, 0x64, 0x65, 0x71, 0x98, 0xb0, 0xb1, 0xb2})
	rapid.Check(t, func(t *rapid.T) {
		shapes := rapid.SliceOfN(rapid.SliceOfN(headers, 0, 24), 1, 10).Draw(t, "shapes")
		var trace []byte
		for _, shape := range rapid.SliceOfN(rapid.SampledFrom(shapes), 10, 40).Draw(t, "records") {
			for _, header := range slices.Concat([]byte{pc, events8}, shape, []byte{end}) {
				if trace = append(trace, header); header >= firstSized {
					for range 1 << (header >> 4 & 3) {
						trace = append(trace, byte(len(trace)*7))
					}
				}
			}
		}
		checkCutsAlike(t, trace)
	})
}

func sampleTrace(records int) (trace []byte) {
	for i := range uint64(records) {
		trace = spetest.Operation{PC: 4 * i, Target: i, Kind: spetest.Conditional, NotTaken: i%3 == 0}.Append(trace, 7, i+1)
	}
	return trace
}

func FuzzNext(f *testing.F) {
	f.Add(sampleTrace(8))
	f.Fuzz(func(t *testing.T, trace []byte) { checkCutsAlike(t, trace) })
}

func BenchmarkNext(b *testing.B) {
	trace := sampleTrace(4096)
	var r Record
	b.Run("by layout", func(b *testing.B) {
		b.SetBytes(int64(len(trace)))
		for d := new(Decoder); b.Loop(); {
			for rest := trace; len(rest) > 0; {
				rest, _ = d.Next(rest, &r)
			}
		}
	})
	b.Run("packet by packet", func(b *testing.B) {
		b.SetBytes(int64(len(trace)))
		for b.Loop() {
			for rest := trace; len(rest) > 0; {
				rest = rest[new(layout).follow(rest, &r):]
			}
		}
	})
}
