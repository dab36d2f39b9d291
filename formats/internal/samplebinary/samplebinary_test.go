package samplebinary

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func fixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "sample", name))
}

func textFixture(t testing.TB, name string) *symbolmap.Map {
	return plugintest.New(t, sampletext.Plugin(), "").Decode(t, fixture(t, name))
}

func expectSamples(t plugintest.T, want, got *symbolmap.Map) {
	t.Helper()
	if diff := maptest.DiffSamples(&want.Samples, &got.Samples); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

// encodings are the files that llvm-profdata made of the text fixtures.
var encodings = []struct {
	file, options string
	// change does to the text what the peer's flags did.
	change func(*symbolmap.Samples)
	// identical says that the bytes depend neither on a deflate library nor on the order of a hash table.
	identical bool
}{
	{file: "line.binary", identical: true},
	{file: "line.extbinary", identical: true},
	{file: "line.split.extbinary", options: "split", identical: true},
	{file: "line.md5.extbinary", options: "md5", change: maptest.HashNames, identical: true},
	{file: "line.listed.extbinary", identical: true, change: func(s *symbolmap.Samples) {
		s.Partial = true
		for _, name := range []string{"_Z3bari", "_Z3fooi", "cold", "main"} {
			s.List(name)
		}
	}},
	{file: "line.compressed.extbinary"},
	{file: "probe.extbinary"},
	{file: "context.extbinary"},
	{file: "vtables.extbinary", options: "vtables", identical: true},
}

func formatOf(file string) plugins.Plugin {
	if strings.HasSuffix(file, ".binary") {
		return Plain()
	}
	return Extended()
}

func TestAgreesWithLLVMsFiles(t *testing.T) {
	for _, e := range encodings {
		t.Run(e.file, func(t *testing.T) {
			source, _, _ := strings.Cut(e.file, ".")
			want, theirs, run := textFixture(t, source+".txt"), fixture(t, e.file), plugintest.New(t, formatOf(e.file), e.options)
			named := maptest.CloneSamples(&want.Samples)
			if e.change != nil {
				e.change(&want.Samples)
			}
			expectSamples(t, want, run.Decode(t, theirs))
			if run.Warnings() != nil {
				t.Errorf("warnings = %v", run.Warnings())
			}
			if e.options == "md5" {
				want = named
			}
			if ours := run.Encode(t, want); e.identical && !bytes.Equal(ours, theirs) {
				t.Errorf("we write\n%q\nand llvm-profdata\n%q", ours, theirs)
			}
		})
	}
}

func drawKind(t *rapid.T) maptest.SampleKind {
	return maptest.SampleKind{
		Probes: rapid.Bool().Draw(t, "probes"), Contexts: rapid.Bool().Draw(t, "contexts"), Attributes: rapid.Bool().Draw(t, "attributes"),
		Extras: true, GUIDs: true, Huge: true,
	}
}

func TestExtendedRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		options, kind := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"compress", "md5", "split", "vtables"}), rapid.ID).Draw(t, "options"), drawKind(t)
		kind.VTables = slices.Contains(options, "vtables")
		want := maptest.Samples(kind).Draw(t, "map")
		if want.Samples.Contexts {
			options = slices.DeleteFunc(options, func(option string) bool { return option == "split" })
		}
		run := plugintest.New(t, Extended(), strings.Join(options, ","))
		got := run.Decode(t, run.Encode(t, want))
		if slices.Contains(options, "md5") {
			maptest.HashNames(&want.Samples)
		}
		expectSamples(t, want, got)
		if run.Warnings() != nil {
			t.Fatalf("warnings = %v", run.Warnings())
		}
	})
}

func TestPlainRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		want, run := maptest.Samples(maptest.SampleKind{GUIDs: true, Huge: true}).Draw(t, "map"), plugintest.New(t, Plain(), "")
		expectSamples(t, want, run.Decode(t, run.Encode(t, want)))
	})
}

func TestMarksUniqueSuffixes(t *testing.T) {
	for _, test := range []struct {
		function, options string
		want              []string
	}{
		{"f", "", []string{}},
		{"f", "md5", []string{"fixlenmd5"}},
		{"f.__uniq.1", "", []string{"uniq"}},
		{"f.__uniq.1", "md5", []string{"fixlenmd5", "uniq"}},
		{symbolmap.NameOfGUID(7), "", []string{"fixlenmd5", "uniq"}},
	} {
		var m symbolmap.Map
		m.Samples.Root(test.function)
		sections, err := sampleprof.Sections(plugintest.New(t, Extended(), test.options).Encode(t, &m))
		if err != nil {
			t.Fatal(err)
		}
		if got := sections[1].FlagNames(); !slices.Equal(got, test.want) {
			t.Errorf("%s with %q: flags = %v, want %v", test.function, test.options, got, test.want)
		}
	}
}

func TestRefusesWhatItCannotHold(t *testing.T) {
	far := textFixture(t, "line.txt")
	far.Samples.Root("main").AddCount(symbolmap.Position{Offset: 1 << 16}, 1)
	for _, test := range []struct {
		format        plugins.Plugin
		m             *symbolmap.Map
		options, want string
	}{
		{Plain(), textFixture(t, "probe.txt"), "", "cannot hold the checksums"},
		{Plain(), maptest.Samples(maptest.SampleKind{Contexts: true}).Example(1), "", "cannot hold calling contexts"},
		{Plain(), far, "", "offset 65536"},
		{Extended(), far, "", "offset 65536"},
		{Extended(), textFixture(t, "context.txt"), "split", "no place for calling contexts"},
	} {
		_, err := plugintest.New(t, test.format, test.options).Write(test.m)
		expectError(t, err, test.want)
	}
}

func TestWarnsOfWhatItLeavesOut(t *testing.T) {
	plain := &symbolmap.Map{Samples: symbolmap.Samples{Partial: true}}
	plain.Samples.Root(symbolmap.NameOfGUID(7)).Attributes = symbolmap.WasInlined
	run := plugintest.New(t, Plain(), "")
	if run.Encode(t, plain); !slices.Equal(run.Warnings(), []string{"attributes-dropped", "hashed-names", "partial-dropped"}) {
		t.Errorf("plain: warnings = %v", run.Warnings())
	}
	contexts := textFixture(t, "context.txt")
	contexts.Samples.Root("main").Inline(symbolmap.Position{}, "f").Checksum = 1
	run = plugintest.New(t, Extended(), "")
	if run.Encode(t, contexts); !slices.Equal(run.Warnings(), []string{"inlined-metadata-dropped"}) {
		t.Errorf("contexts: warnings = %v", run.Warnings())
	}
}

func TestReadsLLVMsFileWithAnUnknownSection(t *testing.T) {
	path := filepath.Join(testenv.PublicData(t, "llvm"), "llvm-19.unknown.section.extbin.profdata")
	want := plugintest.New(t, sampletext.Plugin(), "").Decode(t, testenv.Run(t, "", peer, "merge", "--sample", "--text", path))
	run := plugintest.New(t, Extended(), "")
	expectSamples(t, want, run.Decode(t, testenv.ReadFile(t, path)))
	if !slices.Equal(run.Warnings(), []string{"unknown-section"}) {
		t.Errorf("warnings = %v", run.Warnings())
	}
}
