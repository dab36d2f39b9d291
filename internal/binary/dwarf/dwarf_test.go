package dwarf

import (
	"bytes"
	"context"
	"debug/dwarf"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

var example = testenv.Path("testdata", "example", "app")

func readAll(f *objfile.File) ([]*Function, error) {
	d, err := Open(context.Background(), f, Config{})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	r := Reader{IsCode: func(code Range) bool {
		return f.InCode(code.Start) && f.InCode(code.End-1) && code.End-code.Start < 1<<20
	}}
	var all []*Function
	for _, u := range d.Units() {
		functions, err := r.Functions(context.Background(), u)
		if err == nil {
			_, err = u.Files()
		}
		if err != nil {
			return nil, err
		}
		all = append(all, functions...)
	}
	return all, nil
}

func functionsOf(t *testing.T, path string) []*Function {
	t.Helper()
	f, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	functions, err := readAll(f)
	if err != nil || len(functions) < 5 {
		t.Fatalf("got %d functions, %v", len(functions), err)
	}
	return functions
}

func TestLinesEqualTheStandardLibrarys(t *testing.T) {
	f, _ := elf.Open(example)
	defer f.Close()
	oracle, _ := f.DWARF()
	for _, function := range functionsOf(t, example) {
		files, _ := function.Unit.Files()
		part := function.Ranges[0]
		unit, _ := oracle.Reader().SeekPC(part.Start)
		lines, _ := oracle.LineReader(unit)
		for address := part.Start; address < part.End; address++ {
			var want dwarf.LineEntry
			if err := lines.SeekPC(address, &want); err != nil {
				t.Fatal(err)
			}
			got := part.SpanAt(address)
			if int(got.Line) != want.Line || int(got.Discriminator) != want.Discriminator || files[got.File] != filepath.Clean(want.File.Name) {
				t.Fatalf("%#x: got %+v in %s, want %+v in %s", address, got, files[got.File], want, want.File.Name)
			}
		}
	}
}

func TestInlineStacksEqualTheSymbolizers(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	for compiler, script := range map[string]string{
		"clang++-22": "clang++-22 -O2 -g -fdebug-info-for-profiling shapes.cpp -o app",
		"g++":        "g++ -O2 -g shapes.cpp -o app",
		"rustc":      "rustc -O -g words.rs -o app",
		"go":         `echo 'package main; func main() { println(1) }' >main.go; GOOS=linux go build -o app main.go`,
	} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Sources(t)
			testenv.Shell(t, dir, script, compiler, "llvm-symbolizer-22")
			var addresses bytes.Buffer
			var got []string
			for _, f := range functionsOf(t, filepath.Join(dir, "app")) {
				for _, part := range f.Ranges {
					for i := 0; i < len(part.Spans); i += 7 {
						fmt.Fprintf(&addresses, "%#x\n", part.Start+uint64(part.Spans[i].Offset))
						got = append(got, describe(f, part.Spans[i]))
					}
				}
			}
			if err := os.WriteFile(filepath.Join(dir, "addresses"), addresses.Bytes(), 0o666); err != nil {
				t.Fatal(err)
			}
			answers := json.NewDecoder(bytes.NewReader(testenv.Run(t, dir, "sh", "-c", "llvm-symbolizer-22 --no-demangle --output-style=JSON -e app <addresses")))
			for _, got := range got {
				if address, want := nextAnswer(t, answers); got != want {
					t.Fatalf("%s: got %s, want %s", address, got, want)
				}
			}
		})
	}
}

// describe leaves out the outermost name, which the symbolizer takes from the symbol table.
func describe(f *Function, span Span) string {
	var text strings.Builder
	for i, at := span.Scope, span.Location; i >= 0; i, at = f.Scopes[i].Caller, f.Scopes[i].Call {
		if fmt.Fprintf(&text, "%d.%d from %d ", at.Line, at.Discriminator, f.Scopes[i].Line); i > 0 {
			text.WriteString(f.Scopes[i].Name + " < ")
		}
	}
	return text.String()
}

func nextAnswer(t *testing.T, answers *json.Decoder) (address, text string) {
	var answer struct {
		Address string
		Symbol  []struct {
			FunctionName                   string
			Line, Discriminator, StartLine int
		}
	}
	if err := answers.Decode(&answer); err != nil {
		t.Fatal(err)
	}
	for i, frame := range answer.Symbol {
		if text += fmt.Sprintf("%d.%d from %d ", frame.Line, frame.Discriminator, frame.StartLine); i+1 < len(answer.Symbol) {
			text += frame.FunctionName + " < "
		}
	}
	return answer.Address, text
}

func parse(data []byte) error {
	f, err := objfile.Parse("input", data)
	if err == nil {
		_, err = readAll(f)
	}
	return err
}

func TestSurvivesDamage(t *testing.T) {
	whole := testenv.ReadFile(t, example)
	f, _ := elf.Open(example)
	defer f.Close()
	for _, name := range sectionNames {
		if s := f.Section(name); s != nil {
			testenv.Damage(t, whole[s.Offset:][:s.Size], 500, func(section []byte) error {
				data := bytes.Clone(whole)
				clear(data[s.Offset:][:s.Size])
				copy(data[s.Offset:], section)
				return parse(data)
			})
		}
	}
}

func FuzzFunctions(f *testing.F) {
	f.Add(testenv.ReadFile(f, example))
	f.Fuzz(func(t *testing.T, data []byte) { testenv.Survive(t, func() error { return parse(data) }) })
}

func FuzzPackageIndex(f *testing.F) {
	f.Add([]byte("\x05\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00identity\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, index []byte) {
		p := unitPackage{whole: &object{file: &objfile.File{}, sections: [sectionCount][]byte{make([]byte, 8)}}, shares: map[uint64][sectionCount][]byte{}}
		testenv.Survive(t, func() error { return p.readIndex(index) })
	})
}
