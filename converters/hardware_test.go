package converters_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestDoubledBackwardCallCountsOnce(t *testing.T) {
	app := testenv.Path("testdata", "example", "app")
	f, err := elf.Open(app)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	address := func(name string) uint64 {
		return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
	}
	text := f.Section(".text")
	code, _ := text.Data()
	// main lies after step, so its call goes backwards.
	step, call := address("step"), address("main")
	for code[call-text.Addr] != 0xe8 || call+5+uint64(int32(binary.LittleEndian.Uint32(code[call-text.Addr+1:]))) != step {
		call++
	}
	dir := t.TempDir()
	recording := fmt.Sprintf("2\n%x-%x:100\n%x-%x:3\n1\n%x->%x:103\n", step, step, step, call, call, step)
	if err := os.WriteFile(filepath.Join(dir, "ranges"), []byte(recording), 0o666); err != nil {
		t.Fatal(err)
	}
	result, err := converters.Run(t.Context(), converters.Job{
		Plugins: formats.Builtin(), Inputs: []converters.Input{{Path: dir}}, From: "unsymbolized:no-offsets", Binaries: []string{app},
	})
	if err != nil {
		t.Fatal(err)
	}
	if head := result.Map.Samples.Find("step").Head; head != 100 {
		t.Errorf("step is entered %d times, want 100", head)
	}
}
