package unsymbolized

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/symbolmap"
)

const example = "3\n10-2f:5\n40-30:7\n10-2F:1\n3\nfffffffffffff001->10:2\n2f->10:4\n1->20:1\n"

func readText(t *testing.T, options, text string) (perftest.Outcome, error) {
	return perftest.Read(t, Plugin(), options, 1, plugintest.Input("text", []byte(text)))
}

func TestRead(t *testing.T) {
	for options, want := range map[string][]string{
		"":           {"range unnamed@page 10-2f x12", "branch unnamed@page 1->20 x2", "branch unnamed@page 2f->10 x8", "branch unnamed@page out->10 x4"},
		"no-offsets": {"range unnamed@zero 10-2f x12", "branch unnamed@zero 2f->10 x8", "branch unnamed@zero fffffffffffff001->10 x4", "branch unnamed@zero out->20 x2"},
	} {
		outcome, err := readText(t, options, example+example)
		if err != nil {
			t.Fatal(err)
		}
		outcome.Expect(t, "range branch tally", append(want, "tally ranges dropped: backwards x14")...)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"[main:1 @ foo]\n  1\n  10-20:1\n  0\n": "line 1: it has calling contexts",
		"1\n10-20:1\n0\n[main]\n0\n0\n":         "line 4: lists with and without a [context] do not mix",
		"2\n10-20:1\n":                          "it has 1 of its 2 ranges",
		"1\n10-20:1\n":                          "the number of branches is missing",
		"1\n10-20:1\n30-40:1\n0\n":              `line 3: "30-40:1" is not the number of branches`,
		"1\n10-20:1\n1\n20-30:1\n":              `line 4: "20-30:1" is not one of 1 branches`,
		"18446744073709551615\n10-20:1\n":       "cut short",
	} {
		if !detect([]byte(text)) {
			t.Errorf("%q is not detected", text)
		}
		_, err := readText(t, "", text)
		perftest.ExpectError(t, err, want)
	}
}

func TestLeavesOtherFormatsAlone(t *testing.T) {
	for _, text := range []string{"main:1:1\n 1: 1\n", "[main]:1:1\n 1: 1\n", "123\n456\n1\n7\n", "0\n0\n1\n7\n", "3\n 4005dc 0x1/0x2/P\n", "3\n", ""} {
		if detect([]byte(text)) {
			t.Errorf("it claims %q", text)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	offset, count := rapid.Uint64Range(2, 1<<62), rapid.Uint64Min(1)
	maptest.Check(t, func(t *rapid.T) {
		r := plugintest.New(t, Plugin(), rapid.SampledFrom([]string{"", "no-offsets"}).Draw(t, "options"))
		var m symbolmap.Map
		b := m.Addresses.Binary(symbolmap.BinaryID{Origin: originOf(&r.Env)})
		for range rapid.IntRange(0, 5).Draw(t, "ranges") {
			first := offset.Draw(t, "first")
			b.AddRange(symbolmap.Range{First: first, Last: first + offset.Draw(t, "length")}, count.Draw(t, "count"))
		}
		for range rapid.IntRange(1, 5).Draw(t, "branches") {
			from := rapid.OneOf(offset, rapid.Just(symbolmap.External)).Draw(t, "from")
			b.AddBranch(symbolmap.Branch{From: from, To: offset.Draw(t, "to")}, count.Draw(t, "count"))
		}
		again := r.Decode(t, r.Encode(t, &m))
		perftest.Outcome{Lines: perftest.Describe(&again.Addresses)}.Expect(t, "range branch", perftest.Describe(&m.Addresses)...)
	})
}

func TestSurvivesDamage(t *testing.T) { plugintest.SurviveDamage(t, Plugin(), []byte(example)) }

func FuzzRead(f *testing.F) {
	f.Add([]byte(example))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
