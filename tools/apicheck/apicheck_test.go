package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestPromisesAreKept(t *testing.T) {
	current, err := list(t.Context(), testenv.Path())
	if err != nil {
		t.Fatal(err)
	}
	// One entry from each source shows that none has fallen silent.
	if err := check(`
		go formats func Builtin() []plugins.Plugin
		go symbolmap type Map struct
		command convert flag -o for --output
		plugin sample-extbinary option md5 flag
		proto rpc profconv.plugin.v1.Plugins.Run(stream FromHost) stream FromPlugin`, current); err != nil {
		t.Fatal(err)
	}
	if err := check(string(testenv.ReadFile(t, testenv.Path(listingPath))), current); err != nil {
		t.Error(err)
	}
}

// edit replaces a piece of source, and either breaks users or does not.
type edit struct {
	old, new string
	breaks   bool
}

func testEdits(t *testing.T, source string, list func(string) []string, edits []edit) {
	promised := strings.Join(list(source), "\n")
	for _, e := range edits {
		if !strings.Contains(source, e.old) {
			t.Fatalf("the source has no %q", e.old)
		}
		if err := check(promised, list(strings.Replace(source, e.old, e.new, 1))); (err != nil) != e.breaks {
			t.Errorf("%q to %q gives %v", e.old, e.new, err)
		}
	}
}

func TestChangesOfGo(t *testing.T) {
	const source = `package p
type Kind uint8
const ( A Kind = iota; B )
var Default Kind
type S struct { Name string "json:\"name\""; Call func(n int); hidden int; embedded }
type embedded struct{}
func (embedded) Promoted() {}
func (S) Value() {}
func (*S) Pointer() {}
type I interface { M() }
func F(count int, rest ...string) (err error) { return }
func G[T any](T) {}
`
	testEdits(t, source, func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return listPackage(pkg)
	}, []edit{
		{"hidden int", "New bool", false}, {"; B )", "; B; C )", false}, {"count int", "n int", false},
		{"func(n int)", "func(m int)", false}, {"(*S) Pointer", "(S) Pointer", false},
		{"; B )", "; C; B )", true}, {"uint8", "uint16", true}, {"Default Kind", "Default int", true},
		{"Name string", "Name []byte", true}, {`\"name\"`, `\"title\"`, true}, {"; embedded }", "}", true},
		{"(S) Value", "(*S) Value", true}, {"M() }", "M(); N() }", true}, {"...string", "[]string", true},
		{"T any", "T comparable", true}, {"func F", "func f", true},
	})
}

func TestChangesOfTheProtocol(t *testing.T) {
	const source = `syntax = "proto3"; package p;
service S { rpc Run(stream M) returns (M); }
message M { uint64 count = 1; oneof body { bytes data = 2; Inner inner = 3; } message Inner { Kind kind = 1; } }
enum Kind { NONE = 0; SOME = 1; }
`
	testEdits(t, source, func(source string) []string {
		path := filepath.Join(t.TempDir(), "p.proto")
		if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
			t.Fatal(err)
		}
		entries, err := listProtocol(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		return entries
	}, []edit{
		{"count = 1;", "count = 1; bool more = 4;", false}, {"SOME = 1;", "SOME = 1; MORE = 2;", false},
		{"count = 1", "count = 4", true}, {"uint64", "fixed64", true}, {"uint64", "repeated uint64", true},
		{"oneof body { bytes data = 2;", "bytes data = 2; oneof body {", true}, {"Kind kind = 1;", "", true},
		{"SOME = 1", "SOME = 2", true}, {"stream M", "M", true}, {"package p", "package q", true},
	})
}
