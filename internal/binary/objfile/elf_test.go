package objfile_test

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

var exampleELF = testenv.Path("testdata", "example", "app")

func TestELFEqualsTheStandardLibrarys(t *testing.T) {
	f, err := objfile.Open(exampleELF)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	oracle, _ := elf.Open(exampleELF)
	defer oracle.Close()
	if !f.Program || f.Arch != objfile.AMD64 || len(f.BuildID) != 40 || !f.HasCode() || !f.HasDWARF() {
		t.Errorf("got %+v", f)
	}
	// lld puts the code at another place in the file than in memory.
	text := oracle.Section(".text")
	if got, _ := f.AddressOf(text.Offset); got != text.Addr || text.Addr == text.Offset {
		t.Errorf("the offset %#x leads to %#x, want %#x", text.Offset, got, text.Addr)
	}
	got, _ := f.Symbols()
	want, _ := oracle.Symbols()
	for _, symbol := range want {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Value != 0 && !slices.ContainsFunc(got, func(s objfile.Symbol) bool {
			return s.Name == symbol.Name && s.Address == symbol.Value && s.Size == symbol.Size && s.Function
		}) {
			t.Errorf("%s is missing", symbol.Name)
		}
	}
}

func TestSameBuildID(t *testing.T) {
	const short, padded = "0123456789abcdef", "0123456789abcdef000000000000000000000000"
	for pair, want := range map[[2]string]bool{
		{short, padded}: true, {padded, short}: true, {padded + "ff", padded}: true, {padded, padded}: true,
		{short, short[:14]}: false, {"", padded}: false, {short + "01", padded}: false,
	} {
		if objfile.SameBuildID(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func readWholeELF(data []byte) error {
	f, err := objfile.Parse("input", data)
	if err != nil {
		return err
	}
	for _, s := range f.Sections {
		if _, err := s.Data(); err != nil {
			return err
		}
	}
	_, err = f.Symbols()
	return err
}

func TestELFSurvivesDamage(t *testing.T) {
	testenv.Damage(t, testenv.ReadFile(t, exampleELF), 3000, readWholeELF)
}

func FuzzELF(f *testing.F) {
	f.Add(testenv.ReadFile(f, exampleELF))
	f.Fuzz(func(t *testing.T, data []byte) { testenv.Survive(t, func() error { return readWholeELF(data) }) })
}
