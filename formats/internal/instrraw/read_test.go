package instrraw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/instrtext"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

var (
	amd64    = instrprof.Target{PointerSize: 8}
	targets  = []instrprof.Target{amd64, {PointerSize: 4}, {BigEndian: true, PointerSize: 8}, {BigEndian: true, PointerSize: 4}}
	fixtures = []string{"ir-14", "ir-22", "temporal-22", "mcdc-19", "mcdc-22"}
)

func fixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "instr", name))
}

func decode(t plugintest.T, data []byte) *symbolmap.Map {
	t.Helper()
	return plugintest.New(t, Plugin(), "").Decode(t, data)
}

func inputsOf(files ...[]byte) (inputs []plugins.Input) {
	for i, data := range files {
		inputs = append(inputs, plugintest.Input(fmt.Sprint("file", i), data))
	}
	return inputs
}

func wantSame(t plugintest.T, want, got *symbolmap.Map) {
	t.Helper()
	if diff := maptest.DiffCounters(&want.Counters, &got.Counters); diff != "" {
		t.Fatalf("%s", diff)
	}
}

func TestFixturesReadAsTheirPeersDo(t *testing.T) {
	for _, name := range fixtures {
		got := plugintest.New(t, instrtext.Plugin(), "").Encode(t, decode(t, fixture(t, name+".profraw")))
		if want := fixture(t, name+".proftext"); !bytes.Equal(got, want) {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

// The same program ran in the same way, so only the values can differ.
func TestVersion11AndContinuousMode(t *testing.T) {
	want := plugintest.New(t, instrtext.Plugin(), "").Decode(t, fixture(t, "ir-22.proftext"))
	wantSame(t, want, decode(t, fixture(t, "ir-23.profraw")))

	dump, whole := fixture(t, "continuous-22.profraw"), fixture(t, "ir-22.profraw")
	for name, files := range map[string][][]byte{
		"alone":                {dump, whole},
		"in a larger buffer":   {whole, slices.Concat(dump, make([]byte, 1000))},
		"before another part":  {slices.Concat(dump, whole)},
		"before a padded part": {slices.Concat(dump, make([]byte, 64), whole)},
	} {
		want := plugintest.New(t, instrtext.Plugin(), "").Decode(t, fixture(t, "ir-22.proftext"))
		for f := range want.Counters.Functions() {
			for i := range f.Counts {
				f.Counts[i] *= 2
			}
		}
		run := plugintest.New(t, Plugin(), "")
		got, err := run.Read(inputsOf(files...)...)
		if err != nil || !slices.Equal(run.Warnings(), []string{"values-missing"}) {
			t.Fatalf("%s: %v, warnings %q", name, err, run.Warnings())
		}
		wantSame(t, want, got)
	}
}

func TestProducerIsInferred(t *testing.T) {
	for name, want := range map[string]uint32{"ir-14": 7, "ir-22": 12, "mcdc-19": 12, "mcdc-22": 13} {
		if got := decode(t, fixture(t, name+".profraw")).Counters.Version; got != want {
			t.Errorf("%s: version %d, want %d", name, got, want)
		}
	}
}

// program returns the functions of one program, with what draw gives as their counts.
func program(version uint32, draw func() uint64) []*symbolmap.Function {
	site := func(values ...uint64) (site symbolmap.Site) {
		for _, value := range values {
			if n := draw(); n%3 != 1 {
				site = append(site, symbolmap.Value{Value: value, Count: n})
			}
		}
		return site
	}
	functions := []*symbolmap.Function{
		{Name: "z.c;local", Hash: 1 << 59, Counts: []uint64{draw()}},
		{Name: "main", Hash: 24, Counts: []uint64{draw(), draw(), draw(), draw(), draw()}},
		{Name: "f", Hash: 3, Counts: []uint64{draw(), draw()}},
	}
	functions[1].Sites[symbolmap.CallTargets] = []symbolmap.Site{site(symbolmap.GUID("f"), 0, symbolmap.GUID("z.c;local"), 0), site(symbolmap.GUID("main"))}
	functions[2].Sites[symbolmap.MemOpSizes] = []symbolmap.Site{site(513, 0, 8, 17)}
	if version >= 9 {
		functions[0].Bitmap, functions[2].Bitmap = []byte{byte(draw())}, []byte{byte(draw()), byte(draw())}
	}
	return functions
}

func counting() func() uint64 {
	var n uint64
	return func() uint64 { n += 3; return n }
}

func TestRunsOfAnyVersionAndTargetAddUp(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		builds := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) runtime {
			return runtime{
				version: rapid.SampledFrom([]uint32{5, 7, 8, 9, 10, 11}).Draw(t, "version"), kind: symbolmap.IRLevel,
				target: rapid.SampledFrom(targets).Draw(t, "target"), buildID: rapid.SampledFrom([]string{"", "0123456789"}).Draw(t, "id"),
			}
		}), 1, 3).Draw(t, "builds")
		count := rapid.OneOf(rapid.Uint64Range(0, 100), rapid.Uint64Range(0, largestCount))
		want := &symbolmap.Map{}
		var inputs []plugins.Input
		for range rapid.IntRange(1, 6).Draw(t, "files") {
			var file []byte
			weight := rapid.SampledFrom([]uint64{1, 1, 5, 200}).Draw(t, "weight")
			for range rapid.IntRange(1, 2).Draw(t, "parts") {
				r := rapid.SampledFrom(builds).Draw(t, "build")
				r.base, r.stray = rapid.Uint64Range(1, 0xfff).Draw(t, "base")<<20, rapid.SampledFrom([]uint64{0, 0, 0x8000}).Draw(t, "stray")
				functions := program(r.version, func() uint64 { return count.Draw(t, "count") })
				file = append(append(file, r.encode(functions...)...), make([]byte, 8*rapid.IntRange(0, 2).Draw(t, "zeros"))...)
				part := maptest.Instrumented(r.kind, functions...)
				part.Scale(func(n uint64) uint64 { return symbolmap.Multiply(n, weight) })
				if err := want.Merge(part); err != nil {
					t.Fatal(err)
				}
			}
			inputs = append(inputs, inputsOf(file)...)
			inputs[len(inputs)-1].Weight = weight
		}
		want.Settle()
		read := func(threads, room int) *symbolmap.Map {
			m, err := newReader(&plugins.Env{Jobs: threads}, room).read(context.Background(), inputs)
			if err != nil {
				t.Fatal(err)
			}
			m.Settle()
			return m
		}
		got := read(1, cacheSize)
		wantSame(t, want, got)
		slices.Reverse(inputs)
		for _, other := range []*symbolmap.Map{read(3, cacheSize), read(2, 0), read(2, 1)} {
			if diff := maptest.Diff(got, other); diff != "" {
				t.Fatalf("order, threads or the cache matter: %s", diff)
			}
		}
	})
}

func TestPeersReadTheTestRuntime(t *testing.T) {
	for peer, version := range map[string]uint32{"llvm-profdata-16": 8, "llvm-profdata-22": 10} {
		for _, target := range targets {
			path := filepath.Join(t.TempDir(), "raw")
			functions := program(version, counting())
			if err := os.WriteFile(path, runtime{version: version, target: target, base: 1 << 24}.encode(functions...), 0o666); err != nil {
				t.Fatal(err)
			}
			got := plugintest.New(t, instrtext.Plugin(), "").Decode(t, testenv.Run(t, ".", peer, "merge", "--text", path, "-o", "-"))
			if target.BigEndian && version == 8 { // LLVM 16 forgets to swap the GUIDs of called functions
				functions[1].Sites[symbolmap.CallTargets], got.Counters.Named("main")[0].Sites[symbolmap.CallTargets] = nil, nil
			}
			wantSame(t, maptest.Instrumented(0, functions...), got)
		}
	}
}

func TestValueThatIsFrequentOnlyInTotalStays(t *testing.T) {
	var files [][]byte
	const common = 1 << 40
	for run := range uint64(40) {
		site := symbolmap.Site{{Value: common, Count: 1}}
		for i := range uint64(200) {
			site = append(site, symbolmap.Value{Value: (run*200 + i) * 0x0101010101010101, Count: 2})
		}
		f := &symbolmap.Function{Name: "f", Counts: []uint64{1}}
		f.Sites[symbolmap.MemOpSizes] = []symbolmap.Site{site}
		files = append(files, runtime{version: 10, target: amd64}.encode(f))
	}
	m, err := plugintest.New(t, Plugin(), "").Read(inputsOf(files...)...)
	if err != nil {
		t.Fatal(err)
	}
	site := m.Counters.Named("f")[0].Sites[symbolmap.MemOpSizes][0]
	sorted := slices.IsSortedFunc(site, func(a, b symbolmap.Value) int { return cmp.Compare(a.Value, b.Value) })
	if top := site.Heaviest()[0]; len(site) != 8001 || !sorted || top != (symbolmap.Value{Value: common, Count: 40}) {
		t.Errorf("%d values, sorted: %v, the heaviest is %v", len(site), sorted, top)
	}
}

func TestCountersSaturate(t *testing.T) {
	file := runtime{version: 10, target: amd64}.encode(&symbolmap.Function{Name: "f", Counts: []uint64{largestCount, 1, 2, 3, largestCount}})
	m, err := plugintest.New(t, Plugin(), "").Read(inputsOf(slices.Repeat([][]byte{file}, 300)...)...)
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, maptest.Instrumented(0, &symbolmap.Function{Name: "f", Counts: []uint64{symbolmap.MaxCounter, 300, 600, 900, symbolmap.MaxCounter}}), m)
}

func TestEveryPartKeepsItsBuildID(t *testing.T) {
	r := runtime{version: 10, target: amd64, buildID: "aa"}
	file := r.encode(program(10, counting())...)
	r.buildID = "bb"
	if got := decode(t, append(r.encode(), file...)).Counters.BuildIDs(); !slices.Equal(got, []string{"aa", "bb"}) {
		t.Errorf("ids %v", got)
	}
}

func TestBadInputIsNamedAndLeftOutWhole(t *testing.T) {
	r := runtime{version: 10, target: amd64, kind: symbolmap.IRLevel, base: 1 << 24}
	good := r.encode(program(10, counting())...)
	patched := func(at int, word uint64) []byte {
		file := bytes.Clone(good)
		binary.LittleEndian.PutUint64(file[at:], word)
		return file
	}
	lite, frontEnd := r, r
	lite.countersOnly, frontEnd.kind = true, 0
	packed := fixture(t, "ir-22.profraw")
	packed[bytes.Index(packed, []byte("\x78\xda"))+9] ^= 0xff
	for complaint, bad := range map[string][]byte{
		fmt.Sprintf("it has %d bytes and needs at least %d", len(good)-8, len(good)): good[:len(good)-8],
		"it has 200 bytes and needs at least":                                        good[:200],
		"it has 5 bytes":                                                             good[:5],
		fmt.Sprintf("it has %d bytes", len(good)+200):                                slices.Concat(good, good[:200]),
		"are not a raw profile":                                                      slices.Concat(good, []byte("garbage!")),
		"lacks the name of function 2":                                               bytes.Replace(good, []byte("main"), []byte("mail"), 1),
		"name section is corrupt: the compressed data":                               packed,
		"raw version 12":                                                             patched(8, 12),
		"raw version 6":                                                              patched(8, 6),
		"unknown flags":                                                              patched(8, 10|1<<40),
		"unknown flags 0x4000000000000000":                                           patched(8, 10|1<<62),

		"is a contextual profile":                []byte("CTXP\x01\x08\x00\x00"),
		"are not among the 64 bytes of counters": patched(16*8+16, 1<<20),
		"needs its binary":                       slices.Concat(good, lite.encode(program(10, counting())...)),
		"one is a front-end profile":             frontEnd.encode(program(10, counting())...),
		"holds profiles that do not mix":         slices.Concat(good, frontEnd.encode(program(10, counting())...)),
	} {
		if !detect(bad) {
			t.Errorf("%s: not detected", complaint)
		}
		run := plugintest.New(t, Plugin(), "")
		if _, err := run.Read(inputsOf(good, bad)...); err == nil || !strings.HasPrefix(err.Error(), "file1: ") || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
		run.SkipDamaged = true
		got, err := run.Read(inputsOf(bad, good, good)...)
		if err != nil {
			t.Fatalf("%s: %v", complaint, err)
		}
		wantSame(t, decode(t, slices.Concat(good, good)), got)
	}
}

func TestNoCutOfOnePartPassesForWhole(t *testing.T) {
	for _, name := range fixtures {
		data := fixture(t, name+".profraw")
		for size := range data {
			// A file that ends before its first value is also what some runtimes write, so it gets a warning.
			run := plugintest.New(t, Plugin(), "")
			if _, err := run.Read(inputsOf(data[:size])...); err == nil && (size%8 != 0 || !slices.Contains(run.Warnings(), "values-missing")) {
				t.Errorf("%s passes with %d of %d bytes", name, size, len(data))
			}
		}
		plugintest.SurviveDamage(t, Plugin(), data)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name+".profraw"))
	}
	for i, version := range []uint32{5, 7, 9, 11} {
		f.Add(runtime{version: version, target: targets[i], buildID: "abcdef"}.encode(program(version, counting())...))
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}

// BenchmarkCompare sets the comparison of the usual records beside that of any others, here those of a big-endian target.
func BenchmarkCompare(b *testing.B) {
	records := bytes.Repeat([]byte{1}, 64*20_000)
	for name, bigEndian := range map[string]bool{"wide": false, "any": true} {
		l := &layout{shape: shape{Target: instrprof.Target{BigEndian: bigEndian, PointerSize: 8}, version: 10}, rawRecords: records}
		p := &part{records: bytes.Clone(records)}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, same := l.compare(p); !same {
					b.Fatal("they differ")
				}
			}
		})
	}
}

func TestAnyByteButThePointersTellsBinariesApart(t *testing.T) {
	for _, bigEndian := range []bool{false, true} {
		l := &layout{shape: shape{Target: instrprof.Target{BigEndian: bigEndian, PointerSize: 8}, version: 10}, rawRecords: bytes.Repeat([]byte{1}, 3*64)}
		for i := range l.rawRecords {
			p := &part{records: bytes.Clone(l.rawRecords)}
			p.records[i]++
			isFunction, isValues := i%64/8 == 4, i%64/8 == 5
			if moved, same := l.compare(p); same != (isFunction || isValues) || same && moved.apart != isFunction {
				t.Errorf("with byte %d changed: %+v, and same is %v", i, moved, same)
			}
		}
	}
}
