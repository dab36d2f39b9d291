package pclntab

import (
	"bytes"
	"context"
	"debug/gosym"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

// build compiles the test program for Linux. Arguments with an equals sign and no dash are environment variables.
func build(t testing.TB, args ...string) string {
	t.Helper()
	testenv.Need(t, "go")
	path := filepath.Join(t.TempDir(), "hot")
	command := exec.Command("go", "build", "-buildvcs=false", "-o", path)
	command.Dir, command.Env = testenv.Path("testdata", "pprof", "hot"), append(os.Environ(), "GOOS=linux")
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			command.Args = append(command.Args, arg)
		} else {
			command.Env = append(command.Env, arg)
		}
	}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return path
}

func open(t testing.TB, path string) (*objfile.File, *Table) {
	t.Helper()
	f, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	table, err := Open(f)
	if table == nil {
		t.Fatalf("no table in %s: %v", path, err)
	}
	return f, table
}

func named(t testing.TB, table *Table, name string) *Func {
	t.Helper()
	for f := range table.Funcs() {
		if f.Name == name {
			return f
		}
	}
	t.Fatalf("there is no function %s", name)
	return nil
}

func TestLinesAgreeWithGosym(t *testing.T) {
	file, table := open(t, build(t))
	data, _ := file.Section(".gopclntab").Data()
	oracle, err := gosym.NewTable(nil, gosym.NewLineTable(data, file.Section(".text").Address))
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for f := range table.Funcs() {
		for address := f.Entry; address < f.End; address += 13 {
			path, line, outer := oracle.PCToLine(address)
			frames := f.AppendFrames(nil, address)
			if line < 0 {
				continue // padding
			}
			if got := frames[0]; got.File != path || int(got.Line) != line || frames[len(frames)-1].Name != outer.Name || table.FuncAt(address) != f {
				t.Fatalf("at %#x: got %+v, want %s:%d in %s", address, frames, path, line, outer.Name)
			}
			checked++
		}
	}
	if checked < 10000 {
		t.Errorf("only %d addresses were checked", checked)
	}
}

// The compiler writes DWARF and the table separately, so each is an oracle for the reader of the other.
func TestInlinedCallsAgreeWithDWARF(t *testing.T) {
	path := build(t)
	_, table := open(t, path)
	p, err := program.Open(plugins.Binary{Path: path}, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	p.WantAll()
	if err := p.Load(context.Background(), &plugins.Env{}); err != nil {
		t.Fatal(err)
	}
	type level struct {
		name        string
		start, line int
	}
	inlined, differing := 0, 0
	for f := range table.Funcs() {
		for _, address := range f.Stretches() {
			frames, part := f.AppendFrames(nil, address), p.RangeAt(address)
			if len(frames) < 2 || part == nil || table.IsWrapper(f.Declaration) {
				continue
			}
			var got, want []level
			for _, frame := range frames {
				got = append([]level{{frame.Name, int(frame.StartLine), int(frame.Line)}}, got...)
			}
			for _, frame := range part.AppendFrames(nil, address) {
				want = append(want, level{frame.Name, int(frame.Line), int(frame.At.Line)})
			}
			if inlined++; !reflect.DeepEqual(got, want) {
				if differing++; differing < 5 {
					t.Errorf("at %#x: got %v, DWARF has %v", address, got, want)
				}
			}
		}
	}
	if inlined < 1000 || differing > 0 {
		t.Errorf("%d of %d inline stacks differ", differing, inlined)
	}
}

func TestKindsOfBuild(t *testing.T) {
	for name, c := range map[string]struct{ tools, args []string }{
		"stripped":   {nil, []string{"-ldflags=-s -w"}},
		"PIE":        {nil, []string{"-buildmode=pie", "-ldflags=-s -w"}},
		"GNU ld":     {[]string{"gcc"}, []string{"-ldflags=-s -w -linkmode=external"}},
		"PIE by lld": {[]string{"gcc", "ld.lld"}, []string{"-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"}},
	} {
		t.Run(name, func(t *testing.T) {
			if testenv.Need(t, c.tools...); c.tools != nil && runtime.GOOS != "linux" {
				t.Skip("the system's linker does not make ELF")
			}
			_, table := open(t, build(t, c.args...))
			checkProgram(t, table)
		})
	}
}

// checkProgram compares with the source of the test program.
func checkProgram(t *testing.T, table *Table) {
	source := string(testenv.ReadFile(t, testenv.Path("testdata", "pprof", "hot", "main.go")))
	lineOf := func(text string) int32 { return int32(strings.Count(source[:strings.Index(source, text)], "\n") + 1) }
	run, found := named(t, table, "main.run"), false
	for _, address := range run.Stretches() {
		frames := run.AppendFrames(nil, address)
		found = found || len(frames) == 2 && frames[0].Name == "main.step" && frames[0].StartLine == lineOf("func step") &&
			frames[1].Line == lineOf("sum = step") && frames[1].StartLine == lineOf("func run") && strings.HasSuffix(frames[1].File, "/main.go")
	}
	if !found {
		t.Error("main.step is not inlined in main.run")
	}
	for name, want := range map[string]bool{"main.(*square).area": true, "main.fold[go.shape.uint64]": false, "runtime.main": false, "runtime.goexit": false} {
		if table.IsWrapper(named(t, table, name).Declaration) != want {
			t.Errorf("%s: wrapper is not %v", name, want)
		}
	}
	mix := named(t, table, "main.mix")
	if mix.StackDepth(mix.Entry+16) != 0 || run.StackDepth(run.Stretches()[1]) <= 0 {
		t.Error("main.mix must have no frame, and main.run one")
	}
}

// Which function has the name at offset 0 depends on the release. In Go 1.21 it is the first to be inlined.
func TestFirstNameMayBeInlined(t *testing.T) {
	file, err := objfile.Parse("hot", testenv.ReadFile(t, build(t, "-ldflags=-s -w")))
	if err != nil {
		t.Fatal(err)
	}
	table, err := Open(file)
	if err != nil {
		t.Fatal(err)
	}
	run := named(t, table, "main.run")
	clear(table.memory.from(table.funcData + uint64(run.inlineTree))[4:8])
	if want, _, _ := bytes.Cut(table.names, []byte{0}); len(want) == 0 || run.inlinedCall(0).Name != string(want) {
		t.Errorf("got %q, want %q", run.inlinedCall(0).Name, want)
	}
}

// walk reads all of a damaged file that a caller can reach.
func walk(t *testing.T, data []byte) {
	err := parallel.Guard(func() error {
		file, err := objfile.Parse("damaged", data)
		if err != nil {
			return err
		}
		table, err := Open(file)
		if table == nil {
			return err
		}
		for f := range table.Funcs() {
			for _, address := range f.Stretches() {
				table.IsWrapper(f.AppendFrames(nil, address)[0].Declaration)
				table.FuncAt(address)
			}
			f.StackDepth(f.Entry)
		}
		return nil
	})
	if errors.Is(err, parallel.ErrInternal) {
		t.Fatal(err)
	}
}

// damager returns a function that copies the test program and gives its table for changing.
func damager(t testing.TB) func() (whole, table []byte) {
	path := build(t, "-ldflags=-s -w")
	file, _ := open(t, path)
	data := testenv.ReadFile(t, path)
	section, _ := file.Section(".gopclntab").Data()
	start := bytes.Index(data, section)
	return func() ([]byte, []byte) {
		whole := bytes.Clone(data)
		return whole, whole[start : start+len(section)]
	}
}

func TestDamagedTable(t *testing.T) {
	fresh, random := damager(t), rand.New(rand.NewPCG(1, 2))
	for round := range 82 {
		whole, table := fresh()
		if round < 72 {
			if round > 8 && round%4 != 1 {
				continue
			}
			table[round] ^= 0xff // the header
		} else {
			for range 5000 {
				table[72+random.IntN(len(table)-72)] = byte(random.Uint32())
			}
		}
		walk(t, whole)
	}
}

func FuzzTable(f *testing.F) {
	fresh := damager(f)
	f.Add(uint32(8), []byte{0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, offset uint32, patch []byte) {
		whole, table := fresh()
		copy(table[int(offset>>1)%len(table):], patch)
		walk(t, whole)
	})
}
