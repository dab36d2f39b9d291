package instrtext

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

var fixtures = []string{"ir-14", "temporal-22", "mcdc-22"}

func fixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "instr", name+".proftext"))
}

func TestTextOfThePeerComesBackUnchanged(t *testing.T) {
	for _, name := range fixtures {
		run := plugintest.New(t, Plugin(), "")
		want := fixture(t, name)
		saved := append([]byte("\ufeff"), bytes.ReplaceAll(want, []byte("\n"), []byte(" \r\n"))...)
		for _, text := range [][]byte{want, saved} {
			if got := run.Encode(t, run.Decode(t, text)); !bytes.Equal(got, want) {
				t.Errorf("%s comes back as\n%s", name, got)
			}
		}
		plugintest.SurviveDamage(t, Plugin(), want)
	}
}

func TestRoundTrip(t *testing.T) {
	kinds := []symbolmap.CounterKind{
		0, symbolmap.IRLevel | symbolmap.ContextSensitive | symbolmap.EntryFirst | symbolmap.LoopEntries,
		symbolmap.IRLevel | symbolmap.Temporal | symbolmap.ByteCoverage | symbolmap.EntryOnly,
	}
	maptest.Check(t, func(t *rapid.T) {
		want := maptest.Counters(rapid.SampledFrom(kinds).Draw(t, "kind")).Draw(t, "map")
		want.Settle()
		run := plugintest.New(t, Plugin(), "")
		got := run.Decode(t, run.Encode(t, want))
		if diff := maptest.DiffCounters(&want.Counters, &got.Counters); diff != "" || got.Counters.OmittedTraces != want.Counters.OmittedTraces {
			t.Fatalf("%d traces omitted; %s", got.Counters.OmittedTraces, diff)
		}
	})
}

func TestTextWrittenByHand(t *testing.T) {
	text := ":IR\n:entry_first\n:not_entry_first\nf\n0x10\n1\n18446744073709551615\n$s4main\n1\n1\n2\n$ 2\n0x1d\n7\n:ir\n$s4main\n1\n1\n3"
	want := maptest.Instrumented(symbolmap.IRLevel,
		&symbolmap.Function{Name: "f", Hash: 16, Counts: []uint64{0}, Pseudo: symbolmap.PseudoHot},
		&symbolmap.Function{Name: "$s4main", Hash: 1, Counts: []uint64{5}, Bitmap: []byte{0x1d, 7}})
	if diff := maptest.DiffCounters(&want.Counters, &plugintest.New(t, Plugin(), "").Decode(t, []byte(text)).Counters); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for text, complaint := range map[string]string{
		":irr\nf\n1\n1\n1\n":                    `line 1: expected a flag`,
		"f\n1\n3\n1\n2\n":                       "it ends before a counter of f",
		"f\n1\n99999999999999\n1\ng\n":          `line 5: expected a counter of f, but found "g"`,
		"f\n1\n0\n":                             "line 3: expected at least one counter",
		"f\n1\n1\n18446744073709551616\n":       "line 4: expected a counter",
		"f\n1\n1\n1\n7\n":                       "line 5: expected the number of kinds",
		"f\n1\n1\n1\n1\n3\n":                    "line 6: expected a kind of value",
		"f\n1\n1\n1\n1\n1\n1\n1\nsize:3\n":      "line 9: expected a VALUE:COUNT",
		"f\n1\n1\n1\n$1\n256\n":                 "line 6: expected a byte of the bitmap",
		"f\n1\n1\n1\n:ir\ng\n1\n1\n1\n":         "does not mix",
		":ir\n:temporal_prof_traces\n2\n2\n1\n": "it ends before the functions of the traces",
	} {
		_, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", []byte(text)))
		if !detect([]byte(text)) || err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q: got %v, want %q", text, err, complaint)
		}
	}
}

func TestOtherTextIsNotDetected(t *testing.T) {
	for _, text := range []string{"PERF_RECORD_MMAP2 1/1: [0x1000(0x1000) @ 0]: r-xp /app\n2\n", "main:10:1\n 1: 10\n", "2\n10-20:1\n", "0\n1\n10->20:1\n", "[main:1 @ f]\n  1\n", "# nothing\n", ":-)\n"} {
		if detect([]byte(text)) {
			t.Errorf("%q is detected", text)
		}
	}
}

func TestNameThatWouldBeMisreadIsRefused(t *testing.T) {
	for _, name := range []string{"f\n1\n1\n9\ng", "#f", ":ir", "3", "$3", "f "} {
		m := maptest.Instrumented(0, &symbolmap.Function{Name: name, Counts: []uint64{1}})
		if _, err := plugintest.New(t, Plugin(), "").Write(m); err == nil {
			t.Errorf("%q is written", name)
		}
	}
}

func TestRepeatedSizesAreSummed(t *testing.T) {
	run := plugintest.New(t, Plugin(), "")
	if text := run.Encode(t, run.Decode(t, []byte("f\n1\n1\n1\n1\n1\n1\n3\n8:2\n4:3\n8:2\n"))); !bytes.HasSuffix(text, []byte("\n2\n8:4\n4:3\n\n")) {
		t.Errorf("got\n%s", text)
	}
	f := &symbolmap.Function{Name: "f", Counts: []uint64{1}}
	f.Sites[symbolmap.MemOpSizes] = []symbolmap.Site{{{Value: 8, Count: 2}, {Value: 8, Count: 3}}}
	run = plugintest.New(t, Plugin(), "")
	if text := run.Encode(t, maptest.Instrumented(0, f)); !bytes.HasSuffix(text, []byte("\n1\n8:5\n\n")) || !slices.Equal(run.Warnings(), []string{"repeated-size"}) {
		t.Errorf("warnings %v for\n%s", run.Warnings(), text)
	}
}

func TestTargetWithoutANameIsReported(t *testing.T) {
	f := &symbolmap.Function{Name: "f", Counts: []uint64{1}}
	f.Sites[symbolmap.CallTargets] = []symbolmap.Site{{{Value: 77, Count: 5}}}
	run := plugintest.New(t, Plugin(), "")
	if text := run.Encode(t, maptest.Instrumented(0, f)); !bytes.Contains(text, []byte(unknownTarget+":5")) || !slices.Equal(run.Warnings(), []string{"names-unknown"}) {
		t.Errorf("warnings %v for\n%s", run.Warnings(), text)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
