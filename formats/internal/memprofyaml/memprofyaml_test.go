package memprofyaml

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

func fixture(t testing.TB) string {
	return string(testenv.ReadFile(t, testenv.Path("testdata", "heap", "static.yaml")))
}

func TestRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m, r := maptest.ProfiledHeap().Draw(t, "heap"), plugintest.New(t, Plugin(), "")
		if diff := maptest.Diff(m, r.Decode(t, r.Encode(t, m))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestSavedInOtherWays(t *testing.T) {
	r, clean := plugintest.New(t, Plugin(), "names"), fixture(t)
	want := r.Encode(t, r.Decode(t, []byte(clean)))
	for _, text := range []string{
		string(want),
		"\xef\xbb\xbf" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		"# a header\n\n" + strings.Trim(clean, "-.\n"),
		strings.NewReplacer("false", "FALSE", "main", `"main"`, "4096", "0x1000 # bytes").Replace(clean),
	} {
		if got := r.Encode(t, r.Decode(t, []byte(text))); !bytes.Equal(got, want) {
			t.Errorf("%s\ngives\n%s", text, got)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for want, change := range map[string][2]string{
		`line 3: "123" is no function`:            {"GUID:            main", "GUID: 123"},
		`line 8: the key "alloccount" is unknown`: {"AllocCount", "alloccount"},
		`line 9: "4,096" is not a number`:         {"4096", "4,096"},
		"line 6: Column is missing":               {"Column: 10, ", ""},
		"line 9: AllocCount is there twice":       {"TotalSize", "AllocCount"},
		"neither true nor false":                  {"false", "maybe"},
		"give the raw profile itself":             {recordsKey, rawKey},
		"correct the YAML":                        {"false }", "false"},
	} {
		text := strings.Replace(fixture(t), change[0], change[1], 1)
		if _, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", []byte(text))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLongFilesAreReadInPieces(t *testing.T) {
	const records, linesEach = 4000, 4
	var text strings.Builder
	text.WriteString(recordsKey + ":\n")
	for i := range records {
		fmt.Fprintf(&text, "- GUID: f%d\n  AllocSites:\n  - Callstack: [{Function: f%[1]d, LineOffset: 1, Column: 1, IsInlineFrame: false}]\n    MemInfoBlock: {AllocCount: 2}\n", i)
	}
	r := plugintest.New(t, Plugin(), "")
	if m := r.Decode(t, []byte(text.String())); text.Len() < 2*pieceSize || m.Heap.Len() != records || m.Weight() != 2*records {
		t.Errorf("%d bytes give %d contexts", text.Len(), m.Heap.Len())
	}
	_, err := r.Read(plugintest.Input("in", []byte(text.String()+"- GUID: 5\n")))
	if want := fmt.Sprintf("line %d:", 2+records*linesEach); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestRecordsThatDisagreeStayApart(t *testing.T) {
	const site = "    - {Callstack: [{Function: f, LineOffset: 1, Column: 1, IsInlineFrame: true}, {Function: g, LineOffset: 1, Column: 1, IsInlineFrame: false}], MemInfoBlock: {AllocCount: %d}}\n"
	record := func(name string, counts ...int) (text string) {
		for _, count := range counts {
			text += fmt.Sprintf(site, count)
		}
		return "- GUID: " + name + "\n  AllocSites:\n" + text
	}
	for text, want := range map[string]string{
		record("f", 1, 2) + record("g", 2, 1):            " 3;",
		record("f", 1):                                   "f 1;",
		record("f", 1) + record("g", 1) + record("h", 5): " 1;h 5;",
	} {
		m, got := plugintest.New(t, Plugin(), "").Decode(t, []byte(recordsKey+":\n"+text)), ""
		for site, stats := range m.Heap.All() {
			count, _ := stats.Get(symbolmap.AllocCount)
			got += fmt.Sprintf("%s %d;", strings.TrimPrefix(m.Heap.Name(site.Owner), "0"), count)
		}
		if got != want {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(fixture(f)))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
