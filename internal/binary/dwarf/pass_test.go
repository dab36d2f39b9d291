package dwarf

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

var (
	byGCC = testenv.Path("testdata", "gcc16", "loops")
	large = testenv.Path("testdata", "plain", "pack")
)

func unitsOf(t testing.TB, path string) []*Unit {
	t.Helper()
	f, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	d, err := Open(t.Context(), f, Config{})
	if err != nil {
		t.Fatal(err)
	}
	return d.Units()
}

func checkPassing(t *testing.T, path string) {
	var got, want []string
	for _, u := range unitsOf(t, path) {
		e, _ := u.Entries()
		for _, found := e.nextFunction(withCode | scoping); found; _, found = e.nextFunction(withCode | scoping) {
			got = append(got, fmt.Sprint(e.Tag(), e.Depth(), len(e.Attrs())))
		}
	}
	f, _ := elf.Open(path)
	defer f.Close()
	oracle, _ := f.DWARF()
	depth, entries := 0, oracle.Reader()
	for entry, _ := entries.Next(); entry != nil; entry, _ = entries.Next() {
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			want = append(want, fmt.Sprint(entry.Tag, depth, len(entry.Field)))
		}
		if entry.Children {
			depth++
		} else if entry.Tag == 0 {
			depth--
		}
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%s has %d functions: %s", path, len(want), cmp.Diff(want, got))
	}
}

func TestPassingFindsWhatTheStandardLibraryDoes(t *testing.T) {
	checkPassing(t, byGCC)
	checkPassing(t, large)
}

// GCC gives types their siblings, and defines a lambda within its type.
func TestPassingTheTypesOfGCC(t *testing.T) {
	dir := t.TempDir()
	testenv.Shell(t, dir, `cat >c.c <<'END'
#include <stdio.h>
enum { a, b } e;
int f(FILE *p, int (*g)(int, long[2])) { union { int i; } u = {1}; int nested(void) { return u.i; } return nested() + e + !p + !g; }
END
cat >x.cc <<'END'
int g(int n) { struct local { int m() { return 1; } }; return [&] { return n + local().m(); }(); }
int main() {}
END
gcc -g -c c.c && g++ -g c.o x.cc -o app`, "gcc", "g++")
	checkPassing(t, filepath.Join(dir, "app"))
}

func TestRowsEqualTheStandardLibrarys(t *testing.T) {
	// Advances of one, two and three bytes, forwards and backwards.
	dir := t.TempDir()
	testenv.Shell(t, dir, `{ echo 'volatile int v; int main(void) {'
for line in 1 50 2 9000 1000 900000 10 70 3000000 5; do echo "#line $line"; echo 'v++; if (v) v--;'; done
echo '}'; } >far.c && clang-22 -g far.c -o far`, "clang-22")
	for _, path := range []string{filepath.Join(dir, "far"), large, byGCC} {
		f, _ := elf.Open(path)
		defer f.Close()
		oracle, _ := f.DWARF()
		for _, u := range unitsOf(t, path) {
			var got lineTable
			if _, err := u.Ranges(); err != nil || got.read(u) != nil {
				t.Fatalf("%s cannot be read", path)
			}
			entries := oracle.Reader()
			entries.Seek(dwarf.Offset(u.firstEntry))
			root, _ := entries.Next()
			lines, _ := oracle.LineReader(root)
			var want []row
			open := false
			for entry := (dwarf.LineEntry{}); lines.Next(&entry) == nil; open = !entry.EndSequence {
				if entry.EndSequence {
					continue
				}
				if open && want[len(want)-1].address == entry.Address {
					want = want[:len(want)-1]
				}
				want = append(want, row{address: entry.Address, line: uint32(entry.Line), discriminator: uint32(entry.Discriminator), column: uint32(entry.Column)})
			}
			if len(want) == 0 || !slices.EqualFunc(got.rows, want, func(a, b row) bool { b.file = a.file; return a == b }) {
				t.Errorf("%s: the %d rows differ from the %d of debug/dwarf", path, len(got.rows), len(want))
			}
		}
	}
}

func TestThreadsChangeNoFunction(t *testing.T) {
	var all [2][]*Function
	for i := range all {
		r := Reader{IsCode: func(code Range) bool { return code.Start > 0 }, Threads: 1 + 3*i}
		for _, u := range unitsOf(t, large) {
			functions, err := r.Functions(t.Context(), u)
			if err != nil {
				t.Fatal(err)
			}
			all[i] = append(all[i], functions...)
		}
	}
	if diff := cmp.Diff(all[0], all[1], cmp.Comparer(func(a, b *Unit) bool { return a.offset == b.offset })); diff != "" || len(all[0]) == 0 {
		t.Errorf("%d functions: %s", len(all[0]), diff)
	}
}

func BenchmarkNextFunction(b *testing.B) {
	units := unitsOf(b, large)
	for name, next := range map[string]func(*Entries) bool{
		"pass": func(e *Entries) bool { _, found := e.nextFunction(withCode); return found },
		"next": (*Entries).Next,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, u := range units {
					for e, _ := u.Entries(); next(e); {
					}
				}
			}
		})
	}
}

func BenchmarkLines(b *testing.B) {
	units, usual := unitsOf(b, large), usualOperands
	defer func() { usualOperands = usual }()
	for name, operands := range map[string][]byte{"common": usual, "cursor": bytes.Repeat([]byte{9}, len(usual))} {
		b.Run(name, func(b *testing.B) {
			var t lineTable
			for usualOperands = operands; b.Loop(); {
				for _, u := range units {
					if _, err := u.Ranges(); err != nil || t.read(u) != nil {
						b.Fatal("it cannot be read")
					}
				}
			}
		})
	}
}
