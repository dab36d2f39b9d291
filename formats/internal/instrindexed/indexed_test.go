package instrindexed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/instrtext"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

var fixtures = map[string]int{"ir-14": 7, "ir-22": 13, "temporal-22": 13, "mcdc-19": 12, "mcdc-22": 13}

func fixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "instr", name))
}

func decode(t plugintest.T, data []byte) *symbolmap.Map {
	t.Helper()
	return plugintest.New(t, Plugin(), "").Decode(t, data)
}

func TestFixturesReadAndWriteAsTheirPeersDo(t *testing.T) {
	for name, version := range fixtures {
		data := fixture(t, name+".profdata")
		m := decode(t, data)
		if text := plugintest.New(t, instrtext.Plugin(), "").Encode(t, m); !bytes.Equal(text, fixture(t, name+".proftext")) {
			t.Errorf("%s reads as\n%s", name, text)
		}
		// Before LLVM 17, the order of names follows the input.
		if got := plugintest.New(t, Plugin(), fmt.Sprint("version=", version)).Encode(t, m); len(got) != len(data) || version > 7 && !bytes.Equal(got, data) {
			t.Errorf("%s is written differently", name)
		}
	}
}

func TestVersion14(t *testing.T) {
	m := decode(t, fixture(t, "kernel-23.profdata"))
	kernel := m.Counters.Named("kernel")[0]
	if got := fmt.Sprint(kernel.Counts, kernel.Bitmap, m.Counters.Named("up")[0].Counts); got != "[100 90 80 70 60 50 40 30 20] [11 33] [75]" {
		t.Errorf("got %s", got)
	}
	if !bytes.Equal(plugintest.New(t, Plugin(), "").Encode(t, m), fixture(t, "kernel-23.profdata")) {
		t.Error("it is written differently")
	}
	older := plugintest.New(t, Plugin(), "version=13")
	if older.Encode(t, m); !slices.Equal(older.Warnings(), []string{"uniform-counters"}) {
		t.Errorf("warnings %q", older.Warnings())
	}
	// A block stays uniform only if every input that knows says so.
	want := []byte{kernel.Uniform[0] & 0x0f, kernel.Uniform[1]}
	for _, uniform := range [][]byte{nil, {0x0f, 0xff}} {
		other := kernel.Clone()
		other.Uniform = uniform
		m.Counters.Add(other)
	}
	if got := m.Counters.Named("kernel")[0].Uniform; !bytes.Equal(got, want) {
		t.Errorf("merged to %x, want %x", got, want)
	}
}

func TestRoundTrip(t *testing.T) {
	kinds := []symbolmap.CounterKind{
		0, symbolmap.IRLevel | symbolmap.ContextSensitive | symbolmap.EntryFirst | symbolmap.LoopEntries,
		symbolmap.IRLevel | symbolmap.Temporal | symbolmap.ByteCoverage | symbolmap.EntryOnly,
	}
	maptest.Check(t, func(t *rapid.T) {
		version := rapid.SampledFrom([]string{"version=12", "version=14"}).Draw(t, "version")
		want := maptest.Counters(rapid.SampledFrom(kinds).Draw(t, "kind")).Draw(t, "map")
		want.Settle()
		got := decode(t, plugintest.New(t, Plugin(), version).Encode(t, want))
		if diff := maptest.DiffCounters(&want.Counters, &got.Counters); diff != "" {
			t.Fatal(diff)
		}
		rest := func(c *symbolmap.Counters) string {
			return fmt.Sprint(c.BuildIDs(), c.TargetNames(symbolmap.VTables), c.OmittedTraces)
		}
		if rest(&want.Counters) != rest(&got.Counters) {
			t.Fatalf("got %s, want %s", rest(&got.Counters), rest(&want.Counters))
		}
	})
}

// The sizes lie around those at which LLVM's table grows.
func TestTableAndSummaryHaveTheBytesOfThePeer(t *testing.T) {
	for _, size := range []int{1, 2, 3, 6, 23, 24, 47, 48, 49, 95, 96, 1535, 1536} {
		m := maptest.Instrumented(symbolmap.IRLevel | symbolmap.ContextSensitive)
		for i := range uint64(size) {
			f := &symbolmap.Function{Name: fmt.Sprint("f", i), Hash: i % 4 << 59, Counts: []uint64{i * i, i % 7, 5000}}
			if i%11 == 5 {
				f.Pseudo = symbolmap.PseudoWarm + symbolmap.Pseudo(i%2)
			}
			m.Counters.Add(f)
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in"), plugintest.New(t, instrtext.Plugin(), "").Encode(t, m), 0o666); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, dir, "llvm-profdata-22", "merge", "in", "-o", "out")
		if !bytes.Equal(plugintest.New(t, Plugin(), "version=13").Encode(t, m), testenv.ReadFile(t, filepath.Join(dir, "out"))) {
			t.Errorf("the bytes of %d functions differ", size)
		}
	}
}

func everything() *symbolmap.Map {
	f := &symbolmap.Function{Name: "f", Counts: []uint64{1}, Bitmap: []byte{3}}
	f.Sites[symbolmap.VTables] = []symbolmap.Site{{{Value: symbolmap.GUID("_ZTV1A"), Count: 1}}}
	m := maptest.Instrumented(symbolmap.IRLevel|symbolmap.Temporal, f)
	m.Counters.AddTargetName(symbolmap.VTables, "_ZTV1A")
	m.Counters.AddBuildID("abcdef")
	m.Counters.AddTrace(symbolmap.Trace{Weight: 1, Functions: []uint64{symbolmap.GUID("f")}})
	return m
}

func TestOlderVersionsReportWhatTheyLack(t *testing.T) {
	for version, want := range map[int]string{
		7:  "bitmaps-dropped build-ids-dropped traces-dropped vtables-dropped",
		8:  "bitmaps-dropped build-ids-dropped traces-dropped vtables-dropped",
		9:  "bitmaps-dropped traces-dropped vtables-dropped",
		10: "bitmaps-dropped vtables-dropped",
		11: "bitmaps-differ vtables-dropped",
		12: "",
		13: "",
	} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			run := plugintest.New(t, Plugin(), fmt.Sprint("version=", version))
			data := run.Encode(t, everything())
			if got := strings.Join(run.Warnings(), " "); got != want {
				t.Errorf("warnings %q, want %q", got, want)
			}
			path := filepath.Join(t.TempDir(), "out")
			if err := os.WriteFile(path, data, 0o666); err != nil {
				t.Fatal(err)
			}
			text := testenv.Run(t, ".", "llvm-profdata-22", "merge", "--text", "--keep-vtable-symbols", path, "-o", "-")
			for loss, trace := range map[string]string{"bitmaps-dropped": "\n0x3\n", "traces-dropped": "\nf,\n", "vtables-dropped": "\n_ZTV1A:1\n"} {
				if bytes.Contains(text, []byte(trace)) == strings.Contains(want, loss) {
					t.Errorf("the peer disagrees about %s:\n%s", loss, text)
				}
			}
		})
	}
}

func clang(major int) plugins.Compiler {
	return plugins.Compiler{Family: "clang", Major: major, LLVM: major}
}

func TestVersionNamesAndHashesSuitTheCompiler(t *testing.T) {
	const long, short = 0xf123456789abcdef, 0x0123456789abcdef
	const ir = symbolmap.IRLevel
	type function struct {
		name        string
		hash, count uint64
	}
	type functions = []function
	for name, test := range map[string]struct {
		kind              symbolmap.CounterKind
		producer          uint32
		in                functions
		compiler          plugins.Compiler
		options, warnings string
		version           uint32
		out               functions // nil for the same
	}{
		"unknown producer":    {in: functions{{"f", 1, 1}}, version: 7},
		"semicolons tell":     {kind: ir, in: functions{{"a.c;f", 1, 1}}, version: 11},
		"producer":            {producer: 12, in: functions{{"f", long, 1}}, version: 12},
		"colons for 16":       {kind: ir, in: functions{{"a.c:f", 1, 1}, {"a.c;f", 1, 2}}, compiler: clang(16), version: 9, out: functions{{"a.c:f", 1, 3}}},
		"both spellings":      {kind: ir, in: functions{{"a.c:f", 1, 1}, {"a.c;f", 1, 2}, {"a.c:g", 1, 1}}, compiler: clang(19), version: 12, out: functions{{"a.c:g", 1, 1}, {"a.c;f", 1, 3}}},
		"version alone":       {kind: ir, in: functions{{"a.c;f", 1, 1}}, options: "version=9", version: 9, warnings: "local-names"},
		"cut for 22":          {in: functions{{"f", long, 1}, {"f", short, 2}}, compiler: clang(22), version: 13, out: functions{{"f", short, 3}}},
		"12 for 22":           {in: functions{{"f", long, 1}}, compiler: clang(22), options: "version=12", version: 12},
		"13 without a target": {in: functions{{"f", long, 1}}, options: "version=13", version: 13, warnings: "front-end-hash"},
		"no way back":         {producer: 13, in: functions{{"f", short, 1}}, compiler: clang(19), version: 12, warnings: "front-end-hash"},
		"IR hashes stay":      {kind: ir, in: functions{{"f", long, 1}}, compiler: clang(22), version: 13},
		"Rust hashes stay":    {in: functions{{"_RNvCs1_1a4main", long, 1}}, compiler: clang(22), version: 13},
		"14 for 23":           {in: functions{{"f", long, 1}}, compiler: clang(23), version: 14, out: functions{{"f", short, 1}}},
		"14 stays":            {producer: 14, in: functions{{"f", short, 1}}, version: 14},
		"14 becomes 13":       {producer: 14, in: functions{{"f", short, 1}}, compiler: clang(22), version: 13},
		"rustc":               {in: functions{{"f", long, 1}}, compiler: plugins.Compiler{Family: "rustc", LLVM: 22}, version: 13},
	} {
		build := func(list functions) *symbolmap.Map {
			m := maptest.Instrumented(test.kind)
			for _, f := range list {
				m.Counters.Add(&symbolmap.Function{Name: f.name, Hash: f.hash, Counts: []uint64{f.count}})
			}
			m.Counters.Version = test.producer
			m.Settle()
			return m
		}
		run, in := plugintest.New(t, Plugin(), test.options), build(test.in)
		run.For = test.compiler
		data := run.Encode(t, in)
		if version, warnings := binary.LittleEndian.Uint32(data[8:]), strings.Join(run.Warnings(), " "); version != test.version || warnings != test.warnings {
			t.Errorf("%s: version %d, warnings %q", name, version, warnings)
		}
		if test.out == nil {
			test.out = test.in
		}
		if diff := maptest.DiffCounters(&build(test.out).Counters, &decode(t, data).Counters) + maptest.Diff(build(test.in), in); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestCompilerThatCannotReadItIsRefused(t *testing.T) {
	for _, test := range []struct {
		kind               symbolmap.CounterKind
		clang              int
		options, complaint string
	}{
		{0, 16, "version=12", "reads versions up to 9"},
		{0, 22, "version=14", "reads versions up to 13"},
		{0, 11, "", "only versions below 7"},
		{symbolmap.IRLevel | symbolmap.LoopEntries, 19, "", "loop entries"},
	} {
		run := plugintest.New(t, Plugin(), test.options)
		run.For = clang(test.clang)
		_, err := run.Write(maptest.Instrumented(test.kind, &symbolmap.Function{Name: "f", Counts: []uint64{1}}))
		if err == nil || !strings.Contains(err.Error(), test.complaint) || errors.Is(err, plugins.ErrUsage) != (test.kind == 0) {
			t.Errorf("got %v, want %q", err, test.complaint)
		}
	}
}

func TestWrongStampOfThePeerIsRepaired(t *testing.T) {
	data := fixture(t, "mcdc-19.profdata")
	data[8] = 13
	if got := plugintest.New(t, Plugin(), "").Encode(t, decode(t, data)); !bytes.Equal(got, fixture(t, "mcdc-19.profdata")) {
		t.Errorf("clang 19's data comes out as version %d", got[8])
	}
}

func TestLongSitesAndManyTracesAreCut(t *testing.T) {
	m := everything()
	var site symbolmap.Site
	for i := range uint64(300) {
		site = append(site, symbolmap.Value{Value: i, Count: i + 1})
		m.Counters.AddTrace(symbolmap.Trace{Weight: 1, Functions: []uint64{i, i, i}})
	}
	m.Counters.Named("f")[0].Sites[symbolmap.MemOpSizes] = []symbolmap.Site{site}
	got := decode(t, plugintest.New(t, Plugin(), "max-trace-length=2").Encode(t, m)).Counters
	if kept := got.Named("f")[0].Sites[symbolmap.MemOpSizes][0]; len(kept) != 255 || kept[0].Count != 300 || kept[254].Count != 46 {
		t.Errorf("kept %v", kept)
	}
	traces := slices.Collect(got.Traces())
	if len(traces) != 100 || got.OmittedTraces != 201 || len(traces[0].Functions) != 2 || traces[90].Functions[0] < 200 {
		t.Errorf("%d traces omitted, kept %v", got.OmittedTraces, traces)
	}
}

func TestTraceLengthOfZeroDropsTraces(t *testing.T) {
	got := decode(t, plugintest.New(t, Plugin(), "max-trace-length=0").Encode(t, everything())).Counters
	if traces := slices.Collect(got.Traces()); len(traces) > 0 || got.OmittedTraces > 0 {
		t.Errorf("%d traces omitted, kept %v", got.OmittedTraces, traces)
	}
}

func TestUnknownContentIsRefusedByName(t *testing.T) {
	for word, complaint := range map[uint64]string{15: "version 15, which is newer than the 14 of LLVM 23; update profconv", 0: "indexed version 0", 13 | 1<<54: "unknown flags"} {
		data := fixture(t, "ir-22.profdata")
		binary.LittleEndian.PutUint64(data[8:], word)
		if _, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", data)); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
	}
}

func TestNoCutPassesForWhole(t *testing.T) {
	for _, data := range [][]byte{fixture(t, "ir-14.profdata"), fixture(t, "kernel-23.profdata"), plugintest.New(t, Plugin(), "").Encode(t, everything())} {
		for size := len(magic); size < len(data); size++ {
			_, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", data[:size]))
			if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("it has %d bytes and needs", size)) {
				t.Errorf("with %d of %d bytes: %v", size, len(data), err)
			}
		}
		plugintest.SurviveDamage(t, Plugin(), data)
	}
}

func FuzzRead(f *testing.F) {
	for name := range fixtures {
		f.Add(fixture(f, name+".profdata"))
	}
	f.Add(fixture(f, "kernel-23.profdata"))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
