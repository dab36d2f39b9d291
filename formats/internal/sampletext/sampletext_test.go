package sampletext

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

var fixtures = []string{"line.txt", "probe.txt", "context.txt", "vtables.txt"}

func fixture(t testing.TB, name string) string {
	return string(testenv.ReadFile(t, testenv.Path("testdata", "sample", name)))
}

func rewrite(t *testing.T, text string) (rewritten string, warnings []string) {
	t.Helper()
	run := plugintest.New(t, Plugin(), "")
	rewritten = string(run.Encode(t, run.Decode(t, []byte(text))))
	return rewritten, run.Warnings()
}

func TestRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		kind := maptest.SampleKind{
			Probes: rapid.Bool().Draw(t, "probes"), Contexts: rapid.Bool().Draw(t, "contexts"), Attributes: true, GUIDs: true, Huge: true, VTables: true,
		}
		want, run := maptest.Samples(kind).Draw(t, "map"), plugintest.New(t, Plugin(), "")
		if diff := maptest.DiffSamples(&want.Samples, &run.Decode(t, run.Encode(t, want)).Samples); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestReadsTextAsPeopleSaveIt(t *testing.T) {
	for _, name := range fixtures[:3] {
		clean := fixture(t, name)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		for form, text := range map[string]string{
			"clean":            clean,
			"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
			"byte-order mark":  "\ufeff" + clean,
			"UTF-16":           wide,
			"trailing blanks":  strings.ReplaceAll(clean, "\n", " \t\n"),
			"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", "\n \n"),
			"comments":         "# a:1:2\n" + strings.ReplaceAll(clean, "\n", "\n # 1: 5\n"),
			"no final newline": strings.TrimSuffix(clean, "\n"),
			"wide gaps":        strings.ReplaceAll(clean, ": ", ":  "),
		} {
			if got, warnings := rewrite(t, text); got != clean || warnings != nil {
				t.Errorf("%s, %s: warnings %v\n%s", name, form, warnings, cmp.Diff(clean, got))
			}
		}
	}
}

func TestReads(t *testing.T) {
	for name, test := range map[string]struct {
		text, want string
		warnings   []string
	}{
		"repeats add up": {
			text: "f:10:1\n 2: 3 g:1 g:1\n 1: h:4\n  1: 4\n 2: 3\n 1: h:1\n  1: 1\nf:5:2\n 2: 1\n",
			want: "f:15:3\n 2: 7 g:2\n 1: h:5\n  1: 5\n",
		},
		"names with colons and spaces": {
			text: "-[A b:c:]:9:1\n 1: 5 ns::f<int, 2>:1 -[A b:]:4\n 2: a.c:static f:4\n  1: 4\n",
			want: "-[A b:c:]:9:1\n 1: 5 -[A b:]:4 ns::f<int, 2>:1\n 2: a.c:static f:4\n  1: 4\n",
		},
		"a checksum on the outer frame only": {
			text: "f:4:1\n 1: g:4\n  1: 4\n !CFGChecksum: 7\n",
			want: "f:4:1\n 1: g:4\n  1: 4\n  !CFGChecksum: 0\n !CFGChecksum: 7\n",
		},
		"a repeat under another checksum is not added": {
			text: "f:4:1\n 1: 4\n !CFGChecksum: 7\nf:9:1\n 2: 9\n !CFGChecksum: 8\n",
			want: "f:9:1\n 2: 9\n !CFGChecksum: 8\n",
		},
		"the next function leaves a repeat alone": {
			text: "f:4:1\n 1: 4\n !CFGChecksum: 7\nf:9:1\n 2: 9\n !CFGChecksum: 8\nf:5:1\n 3: 5\n !CFGChecksum: 9\ng:2:1\n 1: 2\n !CFGChecksum: 3\n",
			want: "f:9:1\n 2: 9\n !CFGChecksum: 8\ng:2:1\n 1: 2\n !CFGChecksum: 3\n",
		},
		"a function without a checksum": {
			text:     "f:4:1\n !CFGChecksum: 7\ng:3:1\n",
			want:     "f:4:1\n !CFGChecksum: 7\ng:3:1\n !CFGChecksum: 0\n",
			warnings: []string{"checksum-missing"},
		},
		"vtables and flat marks": {
			text:     fixture(t, "vtables.txt"),
			want:     "main:3064:1\n 9: 2064 _Z3bari:1471 _Z3fooi:593\n 9: vtables _ZTV3Bar:1471 _ZTV3Foo:593 \n 10: inline1:1000\n  1: 1000\n 10: vtables _ZTV3Baz:1000 \n",
			warnings: []string{"flat-mark-dropped"},
		},
		"hashes are ordered by value": {
			text:     "10:5:0\n 1: 2 10:1 9:1\n 2: 10:1\n 2: 9:1\n9:5:0\n",
			want:     "9:5:0\n10:5:0\n 1: 2 9:1 10:1\n 2: 9:1\n 2: 10:1\n",
			warnings: []string{"hashed-names"},
		},
	} {
		if got, warnings := rewrite(t, test.text); got != test.want || !slices.Equal(warnings, test.warnings) {
			t.Errorf("%s: warnings %v\n%s", name, warnings, cmp.Diff(test.want, got))
		}
	}
}

func TestDetectsAContextLongerThanTheHead(t *testing.T) {
	text := "[" + strings.Repeat("caller:1 @ ", 5000) + "leaf]:1:1\n 1: 1\n"
	if got, _ := rewrite(t, text); got != text {
		t.Error("the text changed")
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	var deep strings.Builder
	for depth := range symbolmap.MaxDepth + 1 {
		fmt.Fprintf(&deep, "%s1: g:1\n", strings.Repeat(" ", depth+1))
	}
	for text, want := range map[string]string{
		" 1: 5\n":                                     `line 1: " 1: 5": it is indented`,
		"f:1:1\n1: 5\n":                               `line 2: "1: 5": expected NAME:TOTAL:HEAD`,
		"f:1:1\n\n\t1: 5\n":                           `line 3: "\t1: 5": a tab`,
		"f:1:1\n 65536: 5\n":                          "offset of at most 65535",
		"f:1:1\n 1.4294967296: 5\n":                   "expected OFFSET",
		"f:1:1\n 1:\n":                                "expected OFFSET",
		"f:1:1\n 1: -5\n":                             "expected a count",
		"f:1:1\n 1: 1,000\n":                          "expected a count",
		"f:1:1\n 1: 1 000\n":                          "expected call targets",
		"f:1:1\n 1: 5 g:\n":                           "expected call targets",
		"f:1:1\n 1: 18446744073709551616":             "does not fit 64 bits",
		"f:18446744073709551616:1\n":                  "at most 64 bits",
		"f:1:1\n !Newer: 1\n":                         "expected !CFGChecksum:",
		"f:1:1\n !Attributes: x\n":                    "expected attributes",
		"f:1:1\n 1: 5 a\x00b:1\n":                     "NUL",
		"f:1:1\n[f]:1:1\n":                            "do not mix",
		"[f @ g]:1:1\n":                               "expected a context",
		"[f:1 @ g:1:1\n":                              "expected a context",
		"f:1:1\n" + deep.String():                     "deeper than the limit",
		"f:1:1\n !CFGChecksum: 1\n !CFGChecksum: 2\n": "one checksum",
	} {
		_, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("input", []byte(text)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error = %v, want %q", text, err, want)
		}
	}
}

func TestAnyNameComesBackOrIsRefused(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"f", "7", " ", ":", ":1", "@", " @ ", "[", "]", "#", "!", ".", "\n", "\r", "\t", "\x1b", "\ufeff", "\xff\xfe", "é", "vtables"})
	at := symbolmap.Position{Offset: 1}
	places := []func(*symbolmap.Samples, string){
		func(s *symbolmap.Samples, name string) { s.Root(name) },
		func(s *symbolmap.Samples, name string) { s.Root("main").Inline(at, name) },
		func(s *symbolmap.Samples, name string) {
			s.Root("main").AddTarget(at, name, 2)
			s.Root("main").AddTarget(at, "other", 1)
		},
		func(s *symbolmap.Samples, name string) {
			s.Contexts = true
			s.Root(name, symbolmap.Frame{Name: "main"}, symbolmap.Frame{Name: name})
		},
	}
	maptest.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 4), 40, 40).Draw(t, "names") {
			for _, place := range places {
				want, run := &symbolmap.Map{}, plugintest.New(t, Plugin(), "")
				place(&want.Samples, strings.Join(parts, ""))
				if text, err := run.Write(want); err != nil {
					if !strings.Contains(err.Error(), "cannot hold the name") {
						t.Fatal(err)
					}
				} else if diff := maptest.DiffSamples(&want.Samples, &run.Decode(t, text).Samples); diff != "" {
					t.Fatalf("%q\n%s", text, diff)
				}
			}
		}
	})
}

func TestMoreNamesThanAreRemembered(t *testing.T) {
	var text strings.Builder
	text.WriteString("first:1:0\n 1: 1 callee:7main:5:1\n")
	for i := range 2 * recentNames {
		fmt.Fprintf(&text, "f%d:1:0\n 1: 1 shared:1\nmain:1:0\n 1: 1 shared:1\n", i)
	}
	run := plugintest.New(t, Plugin(), "")
	samples := &run.Decode(t, []byte(text.String())).Samples
	if got, want := samples.Len(), 2*recentNames+2; got != want {
		t.Errorf("%d functions, want %d", got, want)
	}
	want := []symbolmap.Target{{At: symbolmap.Position{Offset: 1}, Name: "shared", Count: 2 * recentNames}}
	if got := slices.Collect(samples.Find("main").Targets()); !slices.Equal(got, want) {
		t.Errorf("main calls %v, want %v", got, want)
	}
	if got := run.Warnings(); !slices.Equal(got, []string{"unread-data"}) {
		t.Errorf("warnings = %v, want one about the joined line", got)
	}
}

func TestWarnsOfWhatTextCannotHold(t *testing.T) {
	m := &symbolmap.Map{Samples: symbolmap.Samples{FlowSensitive: true, Partial: true}}
	m.Samples.List("cold")
	s := m.Samples.Root("f")
	run := plugintest.New(t, Plugin(), "")
	run.Encode(t, m)
	if got, want := run.Warnings(), []string{"flow-sensitive-dropped", "partial-dropped", "symbol-list-dropped"}; !slices.Equal(got, want) {
		t.Errorf("warnings = %v, want %v", got, want)
	}
	s.AddCount(symbolmap.Position{Offset: 1 << 16}, 1)
	if _, err := run.Write(m); err == nil || !strings.Contains(err.Error(), "offset 65536") {
		t.Errorf("error = %v, want one about the offset", err)
	}
}

func TestSurvivesDamage(t *testing.T) {
	for _, name := range fixtures {
		plugintest.SurviveDamage(t, Plugin(), []byte(fixture(t, name)))
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range fixtures {
		f.Add([]byte(fixture(f, name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
