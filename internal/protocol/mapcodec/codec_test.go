package mapcodec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

// encode returns the chunks as the other side receives them.
func encode(t rapid.TB, m *symbolmap.Map) (chunks []*pluginpb.Chunk) {
	err := Encode(m, func(chunk *pluginpb.Chunk) error {
		data, err := proto.Marshal(chunk)
		if err != nil {
			return err
		}
		chunks = append(chunks, &pluginpb.Chunk{})
		return proto.Unmarshal(data, chunks[len(chunks)-1])
	})
	if err != nil {
		t.Fatal(err)
	}
	return chunks
}

func decode(ordered bool, chunks ...*pluginpb.Chunk) (*symbolmap.Map, error) {
	d := Decoder{Ordered: ordered}
	for _, chunk := range chunks {
		if err := d.Add(chunk); err != nil {
			return nil, err
		}
	}
	m, err := d.Map()
	if err == nil {
		m.SettleWith(symbolmap.Choice{KeepAll: true})
	}
	return m, err
}

func parse(t *testing.T, text string) *pluginpb.Chunk {
	t.Helper()
	chunk := &pluginpb.Chunk{}
	if err := prototext.Unmarshal([]byte(`names: ["f", "g", ""] `+text), chunk); err != nil {
		t.Fatal(err)
	}
	return chunk
}

func TestRoundTripLosesNothing(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		want := rapid.OneOf(maptest.Whole(), maptest.Shards()).Draw(t, "map")
		got, err := decode(true, encode(t, want)...)
		if err != nil {
			t.Fatal(err)
		}
		if diff := maptest.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

// Every table spans chunks here, and the deepest tree is far beyond protobuf's limit of recursion in Python and C++.
func TestLargeMapCrossesInSmallChunks(t *testing.T) {
	const rows = 200_000
	want := &symbolmap.Map{}
	deep := want.Samples.Root("deep")
	for range symbolmap.MaxDepth {
		deep = deep.Inline(symbolmap.Position{Offset: 1}, "deep")
	}
	wide, b := want.Samples.Root("wide"), want.Addresses.Binary(symbolmap.BinaryID{Path: "app"})
	var stats symbolmap.HeapStats
	for i := range uint64(rows) {
		stats.Set(symbolmap.TotalSize, i<<20)
		name := fmt.Sprintf("function%06d", i)
		wide.Inline(symbolmap.Position{Offset: uint32(i)}, "callee").AddTarget(symbolmap.Position{}, name, i)
		want.Samples.List(name + "-listed")
		b.AddHit(i, i)
		b.AddRange(symbolmap.Range{First: i, Last: i + 1}, i)
		b.AddBranch(symbolmap.Branch{From: i, To: 1}, i)
		if i%2 == 0 {
			want.Counters.Add(&symbolmap.Function{Name: name, Counts: []uint64{i}})
			frame := want.Heap.Intern(symbolmap.HeapFrame{Function: i})
			want.Heap.Add(symbolmap.HeapSite{Stack: want.Heap.Stack(frame, 0)}, &stats)
			want.Addresses.AddStack(symbolmap.Stack{Frames: []symbolmap.Address{{Binary: b, Offset: i}, {}}}, i)
		}
	}
	want.Settle()
	chunks := encode(t, want)
	for _, chunk := range chunks {
		if size := proto.Size(chunk); size > 2*chunkSize {
			t.Errorf("a chunk has %d bytes", size)
		}
	}
	got, err := decode(true, chunks...)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(want, got) {
		t.Error("the maps differ")
	}
}

func TestRowsAddUpInAnyOrder(t *testing.T) {
	got, err := decode(false, parse(t, `symbols {
		name: [0, 1, 0, 1] depth: [0, 1, 0, 1] total: [10, 4, 1, 2] num_counts: [3, 0, 0, 0]
		counts { count: [1, 2, 4] offset: [7, 3, 7] } }`))
	if err != nil {
		t.Fatal(err)
	}
	want := &symbolmap.Map{}
	f := want.Samples.Root("f")
	f.Total, f.Inline(symbolmap.Position{}, "g").Total = 11, 6
	f.AddCount(symbolmap.Position{Offset: 3}, 2)
	f.AddCount(symbolmap.Position{Offset: 7}, 5)
	if diff := maptest.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInvalidChunksAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`symbols { name: 3 }`:                                            "name 3 is used, but there are only 3",
		`symbols { name: 2 }`:                                            "is empty",
		`symbols { name: [0, 1] total: 5 }`:                              "columns of 2 and of 1 rows",
		`symbols { total: 5 }`:                                           "columns of 0 and of 1 rows",
		`symbols { name: 0 num_counts: 4000000000 }`:                     "4000000000 rows of counts are claimed, but there are 0",
		`symbols { name: 0 targets { name: 1 } }`:                        "0 rows of targets are claimed, but there are 1",
		`symbols { name: [0, 1] depth: [0, 2] }`:                         "follows no symbol of depth 1",
		`symbols { name: 0 depth: 10001 }`:                               "more than 10000 deep",
		`symbols { name: 0 num_callers: 1 callers { name: 1 } }`:         "not marked as having contexts",
		`heap { stacks { frame: 0 } }`:                                   "heap frame 0 is used, but there are 0",
		`heap { frames { function: 1 } stacks { frame: 0 callers: 1 } }`: "heap stack 1 is used, but there are 0",
		`heap { allocations { stack: 0 } }`:                              "heap stack 0 is used",
		`heap { call_sites { stack: 1 num_callees: 2 } }`:                "2 rows of callees are claimed",
		`heap { allocations { stack: 1 histogram_size: 2 } }`:            "2 rows of histograms are claimed",
		`heap { allocations { stack: 1 known: 1 } }`:                     "do not exist",
		`heap { allocations { stack: 1 fields { tag: 26 } } }`:           "heap field 26 is unknown",
		`heap { allocations { stack: 1 fields { tag: 2 values: 1 } } }`:  "not marked as known",
		`heap { names: 2 }`:                                              "is empty",
		`heap_addresses { frames { offset: 1 } }`:                        "heap binary 0 is used",
		`provenance { sources { build_id: "X" } }`:                       "lower-case hexadecimal",
		`hits { count: 1 }`:                                              "binary 0 is used",
		`binaries {} branches { binary: 2 count: 1 }`:                    "binary 2 is used, but there are 1",
		`binaries {} ranges { binary: 1 count: 1 first: 9 last: 1 }`:     "runs backwards",
		`binaries { origin: 256 }`:                                       "origin 256 is unknown",
		`binaries { build_id: "XY" }`:                                    "lower-case hexadecimal",
		`stacks { count: 1 num_jumps: 1 places { offset: 1 } }`:          "2 rows of places are claimed, but there are 1",
		`functions { name: 0 }`:                                          "has no counters",
		`functions { counts: 1 pseudo: 3 }`:                              "unknown pseudo count",
		`functions { counts: 1 vtables { num_values: 9 } }`:              "9 rows of values are claimed",
		`counter_kind { kind: 128 } functions { counts: 1 }`:             "kind of counters",
	} {
		if _, err := decode(false, parse(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestOrderedRefusesWhatWouldTakeQuadraticTime(t *testing.T) {
	for table, text := range map[string]string{
		"roots":           `symbols { name: [0, 0] checksum: [2, 1] }`,
		"inlined symbols": `symbols { name: [0, 1, 0] depth: [0, 1, 1] }`,
		"counts":          `symbols { name: 0 num_counts: 2 counts { count: [1, 1] offset: [2, 1] } }`,
		"targets":         `symbols { name: 0 num_counts: 1 num_targets: 2 counts { count: 1 } targets { name: [1, 0] } }`,
		"events":          `events { name: "b" } events { name: "a" }`,
		"traces":          `counter_kind { kind: 64 } traces { guids: 2 } traces { guids: 1 }`,
	} {
		if _, err := decode(false, parse(t, text)); err != nil {
			t.Errorf("%s: %v", table, err)
		}
		if _, err := decode(true, parse(t, text)); err == nil || err.Error() != "the "+table+" are out of order" {
			t.Errorf("%s: got %v", table, err)
		}
	}
}

func TestUnknownFieldIsRefused(t *testing.T) {
	chunk := parse(t, `symbols { name: 0 counts {} }`)
	chunk.Symbols.Counts.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
	if _, err := decode(false, chunk); err == nil || !strings.Contains(err.Error(), "Counts message has a field") {
		t.Errorf("got %v", err)
	}
}

func TestOptionalFieldIsIgnored(t *testing.T) {
	chunk := parse(t, `symbols { name: 0 }`)
	chunk.Symbols.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 1999, protowire.VarintType), 1))
	var d Decoder
	if err := d.Add(chunk); err != nil || !d.Ignored() || d.Trusted().Samples.Len() != 1 {
		t.Errorf("got %v, ignored %t", err, d.Ignored())
	}
}

// BenchmarkNames has 100,000 mangled names, each used 20 times.
func BenchmarkNames(b *testing.B) {
	names := make([]string, 100_000)
	for i := range names {
		names[i] = fmt.Sprintf("_ZN8nlohmann16json_abi_v3_11_26detail%dlexerINS0_10basic_jsonISt3mapSt6vectorNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEblmdEEE4scanEv", i)
	}
	// As in inline trees, a few names come again and again.
	use := func(visit func(string)) {
		for i := range 20 * len(names) {
			visit(names[(i/20+i*i%500)%len(names)])
		}
	}
	b.Run("by address", func(b *testing.B) {
		for b.Loop() {
			table := nameTable{indexes: map[string]uint32{}}
			use(func(name string) { table.index(name) })
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			indexes := map[string]uint32{}
			use(func(name string) {
				if _, found := indexes[name]; !found {
					indexes[name] = uint32(len(indexes))
				}
			})
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, chunk := range encode(f, maptest.Version2()) {
		data, _ := proto.Marshal(chunk)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		chunk := &pluginpb.Chunk{}
		if proto.Unmarshal(data, chunk) != nil {
			return
		}
		if m, err := decode(false, chunk); err == nil {
			if _, err := decode(true, encode(t, m)...); err != nil {
				t.Errorf("a valid map does not cross again: %v", err)
			}
		}
	})
}
