package symtab

import (
	"reflect"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
)

func TestNew(t *testing.T) {
	text := &objfile.Section{Address: 100, Size: 100, Executable: true}
	function := func(name string, address, size uint64) objfile.Symbol {
		return objfile.Symbol{Name: name, Address: address, Size: size, Section: text, Function: true}
	}
	table := New([]objfile.Symbol{
		function("g", 110, 5), function("f@@V2", 110, 5), function("f", 110, 5), function(".Lf$local", 110, 5),
		function("static", 100, 50), function("static", 190, 0), function("beyond", 200, 1),
		function("__AArch64ADRPThunk_f", 120, 12), function("__f_veneer", 132, 12),
		{Name: "g.cold", Address: 150, Size: 4, Section: text}, {Name: "label", Address: 152, Section: text},
		{Name: "absolute", Address: 160, Function: true},
	})
	want := []Function{{100, 110, []string{"static"}}, {110, 115, []string{"f", "g"}}, {150, 154, []string{"g.cold"}}, {190, 200, []string{"static"}}}
	if !reflect.DeepEqual(table.Functions, want) {
		t.Fatalf("got %v", table.Functions)
	}
	if !slices.Equal(table.Named("static"), []int{0, 3}) || !slices.Equal(table.Wholes(), []int{0, 1, 1, 3}) {
		t.Errorf("got the namesakes %v and the wholes %v", table.Named("static"), table.Wholes())
	}
	for address, want := range map[uint64]int{99: -1, 100: 0, 114: 1, 115: -1, 199: 3, 200: -1} {
		if got, found := table.At(address); found != (want >= 0) || found && got != want {
			t.Errorf("%d is in %d, %v", address, got, found)
		}
	}
}

// With its version, a name sorts behind the longer ones that go on with a digit or a dot.
func TestVersionsOfAName(t *testing.T) {
	text := &objfile.Section{Size: 1, Executable: true}
	var symbols []objfile.Symbol
	for _, name := range []string{"open", "open64", "open@@V2"} {
		symbols = append(symbols, objfile.Symbol{Name: name, Section: text, Function: true})
	}
	if table := New(symbols); !slices.Equal(table.Functions[0].Names, []string{"open", "open64"}) || len(table.Named("open")) != 1 {
		t.Errorf("got %v, with open at %v", table.Functions, table.Named("open"))
	}
}
