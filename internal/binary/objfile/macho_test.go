package objfile_test

import (
	"bytes"
	"debug/macho"
	"debug/pe"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/testing/testenv"
)

const bundledFile = "macho.dSYM/Contents/Resources/DWARF/macho"

func barePath(name string) string { return testenv.Path("testdata", "instr", "bare", name) }

func openOrFail(t *testing.T, path string) *objfile.File {
	t.Helper()
	f, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func TestMachOAgreesWithTheStandardLibrary(t *testing.T) {
	f := openOrFail(t, barePath("macho.binary"))
	oracle, err := macho.NewFile(bytes.NewReader(testenv.ReadFile(t, f.Path)))
	if err != nil {
		t.Fatal(err)
	}
	if f.Format != objfile.MachO || f.Arch != objfile.AMD64 || f.PointerSize != 8 || !f.Program || !f.HasCode() || f.HasDWARF() {
		t.Errorf("%+v", f)
	}
	for _, want := range oracle.Sections {
		got := f.Section(want.Name)
		data, _ := got.Data()
		if content, _ := want.Data(); got.Address != want.Addr || got.Size != want.Size || got.Stored && !bytes.Equal(data, content) {
			t.Errorf("section %s: %+v", want.Name, got)
		}
	}
	symbols, err := f.Symbols()
	want := oracle.Symtab.Syms[slices.IndexFunc(oracle.Symtab.Syms, func(s macho.Symbol) bool { return s.Name == "_pick" })]
	if !slices.Contains(symbols, objfile.Symbol{Name: "pick", Address: want.Value, Section: f.Section("__text"), Function: true}) {
		t.Errorf("symbols %v, %v", symbols, err)
	}
}

func TestBundleGivesItsDebugFile(t *testing.T) {
	f := openOrFail(t, barePath("macho.dSYM"))
	if f.Path != barePath(bundledFile) || !f.HasDWARF() || f.HasCode() || !f.Has(".debug_str_offsets") {
		t.Errorf("%+v", f)
	}
	uuid := strings.Fields(string(testenv.Run(t, ".", "llvm-dwarfdump-22", "--uuid", f.Path)))[1]
	if f.BuildID != strings.ToLower(strings.ReplaceAll(uuid, "-", "")) {
		t.Errorf("build id %s, want %s", f.BuildID, uuid)
	}
}

func TestUniversalFileHasAllItsArchitectures(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, dir, "clang-22", "--target=arm64-apple-macos", "-c", testenv.Path("testdata", "instr", "bare.c"), "-o", "arm.o")
	for _, flags := range [][]string{nil, {"-fat64"}} {
		testenv.Run(t, dir, "llvm-lipo-22", append(flags, "-create", barePath("macho.binary"), "arm.o", "-output", "universal")...)
		var got []objfile.Arch
		for _, f := range openOrFail(t, filepath.Join(dir, "universal")).Architectures() {
			got = append(got, f.Arch)
		}
		if slices.Sort(got); !slices.Equal(got, []objfile.Arch{objfile.ARM64, objfile.AMD64}) {
			t.Errorf("%v: architectures %v", flags, got)
		}
	}
}

func TestPEAgreesWithTheStandardLibrary(t *testing.T) {
	f := openOrFail(t, barePath("windows.binary"))
	content := testenv.ReadFile(t, f.Path)
	oracle, err := pe.NewFile(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	_, afterSignature, _ := bytes.Cut(content, []byte("RSDS"))
	if f.Format != objfile.COFF || f.Arch != objfile.AMD64 || f.PointerSize != 8 || !f.Program || f.BuildID != hex.EncodeToString(afterSignature[:16]) {
		t.Errorf("%+v", f)
	}
	base := oracle.OptionalHeader.(*pe.OptionalHeader64).ImageBase
	for _, want := range oracle.Sections {
		got := f.Section(want.Name)
		data, _ := got.Data()
		if content, _ := want.Data(); got.Address != base+uint64(want.VirtualAddress) || !bytes.Equal(data, content[:min(want.VirtualSize, want.Size)]) {
			t.Errorf("section %s: %+v", want.Name, got)
		}
	}
}

func surviveForeign(t *testing.T, data []byte) {
	err := parallel.Guard(func() error {
		f, err := objfile.Parse("file", data)
		if err != nil {
			return err
		}
		for _, s := range f.Sections {
			_, _ = s.Data() // an error is as good as data
		}
		_, err = f.Symbols()
		return err
	})
	if errors.Is(err, parallel.ErrInternal) {
		t.Fatal(err)
	}
}

func foreignSeeds(t testing.TB) (seeds [][]byte) {
	for _, name := range []string{"macho.binary", bundledFile, "windows.binary"} {
		seeds = append(seeds, testenv.ReadFile(t, barePath(name)))
	}
	universal := []byte("\xca\xfe\xba\xbe\x00\x00\x00\x01processo\x00\x00\x00\x1c\x00\x00\x08\x00\x00\x00\x00\x00")
	return append(seeds, append(universal, seeds[0][:2048]...))
}

func TestDamagedMachOAndPEGiveErrors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range foreignSeeds(t) {
		for i := range min(len(data), 2048) { // the headers
			surviveForeign(t, data[:i])
			mask := byte(1 + random.IntN(255))
			data[i] ^= mask
			surviveForeign(t, data)
			data[i] ^= mask
		}
	}
}

func FuzzMachOAndPE(f *testing.F) {
	for _, seed := range foreignSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(surviveForeign)
}
