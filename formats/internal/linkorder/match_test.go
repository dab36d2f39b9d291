package linkorder

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/symbolmap"
)

func TestMatcher(t *testing.T) {
	const rustA, rustB = "_ZN10$LT$a..b$GT$3one17h0123456789abcdefE", "_ZN10$LT$a..b$GT$3two17h0123456789abcdefE"
	text := &objfile.Section{Size: 100, Executable: true}
	var symbols []objfile.Symbol
	for i, name := range strings.Fields(`f f.cold g.constprop.0 g.isra.1 g.isra.1.cold _ZL1hi.__uniq.12.llvm.99 _ZL1hi.__uniq.34
		_ZN1a1mEi _ZN1a1mEl _Z1tISt6vectorIiSaIiEEEvv ` + rustA + ".llvm.1") {
		symbols = append(symbols, objfile.Symbol{Name: name, Address: uint64(i), Size: 1, Section: text, Function: true})
	}
	table := symtab.New(symbols)
	m := newMatcher(table)
	hashed := func(name string) string { return symbolmap.NameOfGUID(symbolmap.GUID(name)) }
	for name, want := range map[string]string{
		"f": "f", "f.llvm.7": "f", "f.cold": "f.cold", "g": "g.constprop.0 g.isra.1", "absent": "", "": "",
		"_ZL1hi.__uniq.12": "_ZL1hi.__uniq.12.llvm.99", "_ZL1hi.__uniq.56": "", "h": "_ZL1hi.__uniq.12.llvm.99 _ZL1hi.__uniq.34",
		hashed("f"): "f", hashed("_ZL1hi.__uniq.12"): "_ZL1hi.__uniq.12.llvm.99", hashed("absent"): "",
		"a::m(long)": "_ZN1a1mEl", "a::m": "_ZN1a1mEi _ZN1a1mEl", "a::m(int) [clone .part.0]": "_ZN1a1mEi",
		"t<std::vector<int, std::allocator<int>>>": "_Z1tISt6vectorIiSaIiEEEvv", "t": "_Z1tISt6vectorIiSaIiEEEvv",
		rustA: rustA + ".llvm.1", rustB: "",
	} {
		var got []string
		for _, f := range m.find(name) {
			got = append(got, table.Functions[f].Names...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", name, got, want)
		}
	}
}
