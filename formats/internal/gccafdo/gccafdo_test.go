package gccafdo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

var versions = []string{"1", "2", "3", legacyName}

func fixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "sample", name))
}

func fromText(t testing.TB, text string) *symbolmap.Map {
	return plugintest.New(t, sampletext.Plugin(), "").Decode(t, []byte(text))
}

func forGCC(t *testing.T, major int, options string) *plugintest.Run {
	run := plugintest.New(t, Plugin(), options)
	if major != 0 {
		run.For = plugins.Compiler{Family: "gcc", Major: major}
	}
	return run
}

func expectSamples(t plugintest.T, want, got *symbolmap.Map) {
	t.Helper()
	if diff := maptest.DiffSamples(&want.Samples, &got.Samples); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func TestReadsCreateGcovsFilesAsLLVMDoes(t *testing.T) {
	for _, name := range []string{"calls.legacy.afdo", "calls.mislabelled.afdo"} {
		expectSamples(t, fromText(t, string(fixture(t, "calls.txt"))), forGCC(t, 0, "").Decode(t, fixture(t, name)))
	}
}

// asGCCHolds copies what the format has a place for, and sums the totals as GCC does.
func asGCCHolds(to, from *symbolmap.Symbol) {
	for at, n := range from.Counts() {
		if at.Discriminator <= maxDiscriminator {
			to.AddCount(at, n)
			to.Total += n
			for target := range from.TargetsAt(at) {
				to.AddTarget(at, target.Name, target.Count)
			}
		}
	}
	for at, callee := range from.Inlined() {
		if at.Discriminator <= maxDiscriminator {
			copied := to.Inline(at, callee.Name())
			asGCCHolds(copied, callee)
			to.Total += copied.Total
		}
	}
}

func TestRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		drawn, want := maptest.Samples(maptest.SampleKind{}).Draw(t, "map"), &symbolmap.Map{}
		drawn.Samples.Rename(strings.NewReplacer(".", "_").Replace)
		for root := range drawn.Samples.Roots() {
			s := want.Samples.Root(root.Name())
			s.Head = root.Head
			asGCCHolds(s, root.Symbol)
		}
		run := plugintest.New(t, Plugin(), "discriminators,version="+rapid.SampledFrom(versions).Draw(t, "version"))
		expectSamples(t, want, run.Decode(t, run.Encode(t, want)))
	})
}

// words spells a file out: an int is one word, a uint64 two, and a string its bytes.
func words(items ...any) (data []byte) {
	for _, item := range items {
		switch item := item.(type) {
		case int:
			data = binary.LittleEndian.AppendUint32(data, uint32(item))
		case uint64:
			data = binary.LittleEndian.AppendUint64(data, item)
		case string:
			data = append(data, item...)
		}
	}
	return data
}

func TestReadsFilesAndTimesOfVersion3(t *testing.T) {
	const zero = uint64(0)
	run := forGCC(t, 0, "")
	got := run.Decode(t, words("adcg", 3, 0,
		summaryTag, zero, zero, zero, zero, zero, uint64(1), 10000, zero, zero,
		namesTag, 0, 2, 4, "a.c\x00", 4, "b.c\x00", 3, 1, "\x00", -1, 2, "f\x00", 0, 2, "f\x00", 1,
		functionsTag, 0, 2,
		uint64(1), uint64(1000), 1, 1, 0, 2<<16|1, 0, uint64(30),
		uint64(2), uint64(2000), 2, 1, 0, 5<<16, 0, uint64(40),
		modulesTag, 0, 0))
	expectSamples(t, fromText(t, "f:70:3\n 2.1: 30\n 5: 40\n"), got)
	if want := []string{"same-name", "timestamps-dropped"}; !slices.Equal(run.Warnings(), want) {
		t.Errorf("warnings = %v, want %v", run.Warnings(), want)
	}
}

func TestTheCompilerDecidesVersionAndDiscriminators(t *testing.T) {
	const (
		kept   = "f:62:1\n 1: 5 g:5\n 1.1: 20 g:20\n 1.2: 7\n 2.1: h:10\n  1: 10\n 2.2: h:20\n  1: 20\n"
		folded = "f:40:1\n 1: 20 g:25\n 2: h:20\n  1: 20\n"
	)
	for _, test := range []struct {
		major    int
		options  string
		version  uint32
		want     string
		warnings []string
	}{
		{11, "", 1, folded, nil},
		{12, "", 2, folded, nil},
		{13, "", 2, kept, nil},
		{15, "no-discriminators", 2, folded, nil},
		{16, "", 3, kept, nil},
		{0, "", 2, kept, []string{"gcc-version-unknown"}},
		{0, "version=1", 1, folded, nil},
		{0, "version=2,discriminators", 2, kept, nil},
		{0, "version=legacy", 0x3430372a, kept, nil},
	} {
		t.Run(fmt.Sprint(test.major, test.options), func(t *testing.T) {
			m, run := fromText(t, kept), forGCC(t, test.major, test.options)
			data := run.Encode(t, m)
			if got := binary.LittleEndian.Uint32(data[4:]); got != test.version || !slices.Equal(run.Warnings(), test.warnings) {
				t.Errorf("version %d, warnings %v", got, run.Warnings())
			}
			expectSamples(t, fromText(t, test.want), run.Decode(t, data))
			expectSamples(t, fromText(t, kept), m)
		})
	}
	if _, err := forGCC(t, 12, "version=1").Write(fromText(t, kept)); !errors.Is(err, plugins.ErrUsage) {
		t.Errorf("version 1 for GCC 12: error = %v", err)
	}
}

func TestFoldsDiscriminatorsThatAreNotGCCs(t *testing.T) {
	const text = "f:0:1\n 1: 5\n 1.1: 6\n 1.65536: 9\n"
	run := forGCC(t, 13, "")
	expectSamples(t, fromText(t, "f:15:1\n 1: 9\n 1.1: 6\n"), run.Decode(t, run.Encode(t, fromText(t, text))))
	flowSensitive := fromText(t, text)
	flowSensitive.Samples.FlowSensitive = true
	expectSamples(t, fromText(t, "f:9:1\n 1: 9\n"), run.Decode(t, run.Encode(t, flowSensitive)))
	if want := []string{"discriminator-too-large", "flow-sensitive-dropped"}; !slices.Equal(run.Warnings(), want) {
		t.Errorf("warnings = %v, want %v", run.Warnings(), want)
	}
}

func TestAddsClonesToTheirOrigin(t *testing.T) {
	run := forGCC(t, 12, "")
	got := run.Decode(t, run.Encode(t, fromText(t, "f:0:1\n 1: 5 g.isra.0:2 g:3\nf.constprop.0:0:2\n 1: 7\n 2: g.part.0:0\n  1: 4\n")))
	expectSamples(t, fromText(t, "f:16:3\n 1: 12 g:5\n 2: g:4\n  1: 4\n"), got)
}

func TestNamesTheConstructorThatGCC16Emits(t *testing.T) {
	for function, want := range map[string]string{
		"_ZN1AC4Ev":              "_ZN1AC2Ev",
		"_ZN1AD4Ev":              "_ZN1AD2Ev",
		"_ZN3RC4C4ERKS_":         "_ZN3RC4C2ERKS_",
		"_ZN1AIiEC4IdEET_":       "_ZN1AIiEC2IdEET_",
		"_ZN1AC4B5cxx11Ev":       "_ZN1AC2B5cxx11Ev",
		"_ZN3RC4C1Ev":            "_ZN3RC4C1Ev",
		"_ZN1A3MD4Ev":            "_ZN1A3MD4Ev",
		"_ZZN1AC4EvENKUlvE_clEv": "_ZZN1AC4EvENKUlvE_clEv",
		"hashMD4":                "hashMD4",
	} {
		run := forGCC(t, 16, "")
		expectSamples(t, fromText(t, want+":0:1\n"), run.Decode(t, run.Encode(t, fromText(t, function+":0:1\n"))))
	}
}

func TestRefusesWhatGCCCannotUse(t *testing.T) {
	for text, want := range map[string]string{
		"f:1:1\n 1: 1\n !CFGChecksum: 5\n":        "-fpseudo-probe-for-profiling",
		"[main:1 @ f]:1:1\n 1: 1\n":               "--step flatten",
		"f:1:1\n 1: 1 1234:1\n":                   "MD5",
		"f:1:1\n 1: 9223372036854775807\n 2: 1\n": "--step scale",
	} {
		if _, err := forGCC(t, 12, "").Write(fromText(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}

func TestExplainsFilesThatItCannotRead(t *testing.T) {
	start := words("adcg", 2, 0, namesTag, 0, 2, 1, "\x00", 2, "f\x00", functionsTag, 0, 1, uint64(0))
	for want, data := range map[string][]byte{
		"-fprofile-generate":    words("adcg", "*22B", 77, 0),
		"it has version 4":      words("adcg", 4, 0),
		"no name number 0":      slices.Concat(start, words(0, 0, 0, modulesTag)),
		"cut short":             slices.Concat(start, words(1, -1, 0, modulesTag)),
		"deeper than the limit": slices.Concat(start, bytes.Repeat(words(1, 0, 1, 0), symbolmap.MaxDepth+1), words(1, 0, 0, modulesTag)),
	} {
		if _, err := forGCC(t, 0, "").Read(plugintest.Input("input", data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

// seeds end before the working set, which is long and never read.
func seeds(t testing.TB) (files [][]byte) {
	for _, v := range versions {
		data := plugintest.New(t, Plugin(), "version="+v).Encode(t, fromText(t, string(fixture(t, "calls.txt"))))
		files = append(files, data[:bytes.LastIndex(data, words(workingSetTag))])
	}
	return files
}

func TestSurvivesDamage(t *testing.T) {
	for _, data := range seeds(t) {
		plugintest.SurviveDamage(t, Plugin(), data)
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range seeds(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
