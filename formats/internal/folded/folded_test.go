package folded

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const example = "app;main;std::map<int, char>::at(int const&) 30\napp;main 5\napp;main;walk;walk 7\napp;main 2\n"

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestReadAndWrittenAgain(t *testing.T) {
	for _, c := range []struct{ options, text, want, warning string }{
		{"", example, "app;main 7\napp;main;std::map<int, char>::at(int const&) 30\napp;main;walk;walk 7\n", ""},
		{"", "# by hand\r\n\r\n  a;b\t18446744073709551615 \r\n;a;;b; 1e+03\r\n 4\r\n", "[unknown] 4\na;[unknown];b 1000\na;b 18446744073709551615\n", ""},
		{"", "a;b 0.5\na;b 1.5\na 3.0\n", "a 3\na;b 2\n", ""},
		{"", "a;b 0.001\na 2.6\n", "a 3\na;b 1\n", "rounded-weights"},
		{"scale=1000", "a;b 0.001\na 2.6\n", "a 2600\na;b 1\n", ""},
		{"column=before", "a;b 1 2\n", "a;b 1\n", ""},
		{"column=after", "a;b 1 2\n", "a;b 2\n", ""},
		{"column=only", "a;thread 1 2\n", "a;thread 1 2\n", ""},
		{"", "a;thread 1 2\na 1\n", "a 1\na;thread 1 2\n", ""},
		{"demangle", "main;_ZN2ns1fEi 1\n", "main;ns::f(int) 1\n", ""},
	} {
		r := plugintest.New(t, Plugin(), c.options)
		m, err := r.Read(plugintest.Input("text", []byte(c.text)))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(r.Encode(t, m)); !slices.Equal(sortedLines(got), sortedLines(c.want)) || strings.Join(r.Warnings(), " ") != c.warning {
			t.Errorf("%q gives %q and the warnings %q", c.text, got, r.Warnings())
		}
	}
}

func TestRoundTrip(t *testing.T) {
	stack := rapid.SliceOfN(rapid.SampledFrom([]string{"f", "operator new(unsigned long)", "[unknown]", "#é_[k]"}), 2, 5)
	maptest.Check(t, func(t *rapid.T) {
		text, sums := "f;f 1\n", map[string]uint64{"f;f": 1}
		for _, frames := range rapid.SliceOf(stack).Draw(t, "stacks") {
			name, n := strings.Join(frames, ";"), rapid.Uint64Max(1<<50).Draw(t, "weight")
			text, sums[name] = text+fmt.Sprintln(name, n), sums[name]+n
		}
		want := ""
		for name := range maps.Keys(sums) {
			want += fmt.Sprintln(name, sums[name])
		}
		r := plugintest.New(t, Plugin(), "")
		if got := string(r.Encode(t, r.Decode(t, []byte(text)))); !slices.Equal(sortedLines(got), sortedLines(want)) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestNamesStayOneFrame(t *testing.T) {
	var m symbolmap.Map
	root := m.Samples.Root("# a;b")
	root.Total, root.Inline(symbolmap.Position{Offset: 1}, "c 1\nd").Total = 5, 2
	r := plugintest.New(t, Plugin(), "")
	if got := string(r.Encode(t, &m)); got != "_# a:b;c 1\\nd 2\n_# a:b 3\n" || !slices.Equal(r.Warnings(), []string{"names-changed"}) {
		t.Errorf("got %q and the warnings %q", got, r.Warnings())
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a;b 1\na;b\n": `line 2: "a;b" is not a stack`, "a;b 1\na -1\n": "no sign", "a;b 1\na 1,234\n": "no commas",
		"a;b 1 2\na 3 4\n": "column=before",
	} {
		if !detect([]byte(text)) {
			t.Errorf("%q is not detected", text)
		}
		_, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("text", []byte(text)))
		perftest.ExpectError(t, err, want)
	}
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]bool{
		"main 3\nns::f(int, char) 4\n": true, strings.Repeat("frame;", 5000): true, strings.Repeat("a;b 123\n\n", 5000): true,
		"main:1:1\n 1: 1\n": false, "main f 5\n": false, "B 10 20 5 0\n": false, "401000 5\n": false, "int x;\nint y = 5\n": false, "version: 1\n": false, "1\n": false, "": false,
	} {
		if detect([]byte(text[:min(len(text), plugins.HeadSize)])) != want {
			t.Errorf("%.40q is detected: %t", text, !want)
		}
	}
}

func TestSurvivesDamage(t *testing.T) { plugintest.SurviveDamage(t, Plugin(), []byte(example)) }

func FuzzRead(f *testing.F) {
	f.Add([]byte(example))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
