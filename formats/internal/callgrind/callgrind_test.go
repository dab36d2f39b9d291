package callgrind

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/plugintest"
)

// example has a call through a lazily bound stub at 0x103, a rep at 0x108, and a conditional tail call at 0x10a.
const example = `# callgrind format
version: 1
creator: callgrind-3.19.0
cmd:  ./app -e one line
2 lines
part: 1

positions: instr line
events: Dr Ir
summary: 0 195

ob=(1) /no/such/app
fl=(1) app.c
fn=(1) main
0x100 9 7 10
+3 * 0 10
cob=(2) /no/such/libc.so
cfn=(2) strlen
calls=10 0x900 +50
* * 0 130
cob=(3) /no/such/ld.so
cfn=(3) _dl_runtime_resolve_xsave
calls=1 0x700 +61
* * 0 667
* * 0 24
+5 +1 0 110
jcnd=100/110 * *
* *
+2 -1 0 10
cfn=(4) next
calls=4 +22 3
* * 0 4
+2 * 0 6
jump=6 -12 *
* *
fn=(4)
0x120 3 0 4
+1 3

ob=(2)
fn=(2)
0x900 1 0 20
ob=(4) ???
0x7000 0 0 1
totals: 7 195
`

func readText(t *testing.T, text string) (perftest.Outcome, error) {
	return perftest.Read(t, Plugin(), "", 1, plugintest.Input("text", []byte(text)))
}

func TestRead(t *testing.T) {
	outcome, err := readText(t, example+example)
	if err != nil {
		t.Fatal(err)
	}
	const app, libc = " /no/such/app@zero ", " /no/such/libc.so@zero "
	outcome.Expect(t, "event range branch tally warning", "event Ir x390 branches counted",
		"range"+app+"100-100 x20", "range"+app+"103-103 x20", "range"+app+"108-108 x20", "range"+app+"10a-10a x20", "range"+app+"10c-10c x12", "range"+app+"120-120 x8",
		"branch"+app+"10a->120 x8", "branch"+app+"10c->100 x12", "branch /no/such/ld.so@zero out->700 x2", "range"+libc+"900-900 x40", "branch"+libc+"out->900 x20",
		"tally ranges dropped: further rounds of a rep x200", "tally ranges in library stubs x48", "tally ranges outside the text of any binary x2")
}

func TestReadsTheManualsForm(t *testing.T) {
	outcome, err := readText(t, "positions: instr\nevents: Ir\nob=/no/such/app\n16 9\njcnd=9 2 0x20\n16\n")
	if err != nil {
		t.Fatal(err)
	}
	outcome.Expect(t, "range branch", "range /no/such/app@zero 10-10 x9", "branch /no/such/app@zero 10->20 x2")
}

func TestWarnings(t *testing.T) {
	outcome, err := readText(t, "positions: instr\nevents: Ir\nob=???\n16 9\n")
	if err != nil {
		t.Fatal(err)
	}
	outcome.Expect(t, "warning", "warning no-jumps x1", "warning unknown-code x1")
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"totals: 7 195\n", "", "cut short"},
		{"0x900 1 0 20\n", "", "its total is 195, and its costs add up to 175"},
		{"instr line", "line", "--dump-instr=yes"},
		{"Dr Ir", "Time Memory", "does not count instructions"},
		{"ob=(2)\nfn", "ob=(9)\nfn", `the object "(9)" has no name`},
		{"+5 +1 0 110", "+5 +1 0 1,10", "line 26: cannot read"},
		{"version: 1", "version: 2", "not supported"},
	} {
		text := strings.Replace(example, c.old, c.changed, 1)
		if !detect([]byte(text)) || !detect([]byte(text[len("# callgrind format\n"):])) {
			t.Errorf("with %q it is not detected", c.changed)
		}
		_, err := readText(t, text)
		perftest.ExpectError(t, err, c.want)
	}
}

func TestSurvivesDamage(t *testing.T) { plugintest.SurviveDamage(t, Plugin(), []byte(example)) }

func FuzzRead(f *testing.F) {
	f.Add([]byte(example))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
