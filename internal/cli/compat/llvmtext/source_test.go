package llvmtext

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

// The layouts are compared with those of llvm-profdata in the tests of the command line.

// FuzzNewSource stands for a file that changes after it was read: what is not found must not be a fault.
func FuzzNewSource(f *testing.F) {
	for _, name := range []string{"ir-22.profraw", "ir-22.profdata", "ir-22.proftext"} {
		file := testenv.ReadFile(f, testenv.Path("testdata", "instr", name))
		for size := len(file); size >= 0; size -= 101 {
			f.Add(file[:size])
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var c symbolmap.Counters
		c.Add(&symbolmap.Function{Name: "main", Hash: 0x00fd7576fd398548, Counts: []uint64{10, 1}})
		NewSource(&c, "instr-raw", file)
		for _, format := range []string{"instr-indexed", "instr-text"} {
			if text := Counters(NewSource(&c, format, file), Show{Covered: true}); text != "main\n" {
				t.Errorf("as %s, the functions are %q", format, text)
			}
		}
	})
}

func TestNamesStayText(t *testing.T) {
	const name = "a\x1b[2J\nb"
	var m symbolmap.Map
	m.Counters.Add(&symbolmap.Function{Name: name, Counts: []uint64{1}})
	m.Samples.Root(name).Inline(symbolmap.Position{}, name).AddTarget(symbolmap.Position{}, name, 1)
	all := Show{AllFunctions: true, Top: 1, HotList: true}
	var functions strings.Builder
	if err := WriteSampleFunctions(t.Context(), &functions, &m.Samples, all); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		Counters(NewSource(&m.Counters, "symbolmap", nil), all), functions.String(), SampleSummary(&m.Samples, all), SymbolMap(&m.Samples, 0),
	} {
		if strings.Contains(text, "\x1b") || !strings.Contains(text, `a\x1b[2J\nb`) {
			t.Errorf("the name is not escaped in %q", text)
		}
	}
}
