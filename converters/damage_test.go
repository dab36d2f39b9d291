package converters_test

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
)

var examples = map[string]string{"app": "perf.data", "app-probes": "stacks.data"}

// symbolizeWith converts an example's recording against a binary, with and without contexts.
func symbolizeWith(t *testing.T, dir, name string, binary []byte) error {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, binary, 0o666); err != nil {
		t.Fatal(err)
	}
	var err error
	for _, step := range []string{"symbolize", "symbolize:no-contexts"} {
		if _, err = converters.Run(t.Context(), converters.Job{
			Plugins: slices.Concat(formats.Builtin(), converters.Builtin()), Steps: []string{step}, Jobs: 1,
			Inputs: []converters.Input{{Path: testenv.Path("testdata", "example", examples[name])}}, Binaries: []string{path}, Output: "-", Stdout: io.Discard,
		}); err != nil || name == "app" {
			break
		}
	}
	return err
}

func TestSurvivesDamagedBinaries(t *testing.T) {
	if testing.Short() {
		t.Skip("converts thousands of times")
	}
	t.Parallel()
	dir := t.TempDir()
	for name, sections := range map[string]string{"app": ".symtab .text", "app-probes": ".pseudo_probe .pseudo_probe_desc"} {
		whole := testenv.ReadFile(t, testenv.Path("testdata", "example", name))
		f, _ := elf.NewFile(bytes.NewReader(whole))
		for section := range strings.FieldsSeq(sections) {
			s := f.Section(section)
			start, size := s.Offset+s.Size-min(s.Size, 400), min(s.Size, 400)
			testenv.Damage(t, whole[start:][:size], 150, func(damaged []byte) error {
				binary := bytes.Clone(whole)
				clear(binary[start:][:size])
				copy(binary[start:], damaged)
				return symbolizeWith(t, dir, name, binary)
			})
		}
	}
}

func FuzzBinary(f *testing.F) {
	for name := range examples {
		f.Add(name == "app", testenv.ReadFile(f, testenv.Path("testdata", "example", name)))
	}
	f.Fuzz(func(t *testing.T, byLines bool, binary []byte) {
		name := map[bool]string{true: "app", false: "app-probes"}[byLines]
		testenv.Survive(t, func() error { return symbolizeWith(t, t.TempDir(), name, binary) })
	})
}
