package check_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// goProfile has 75 samples of a call in main.main, and 25 of one in a function that no binary has.
func goProfile() *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for i, name := range []string{"main.work", "main.main", "main.gone"} {
		function := &profile.Function{ID: uint64(i + 1), Name: name, StartLine: 10}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, &profile.Location{ID: function.ID, Line: []profile.Line{{Function: function, Line: 11}}})
	}
	p.Sample = []*profile.Sample{
		{Location: p.Location[:2], Value: []int64{75}},
		{Location: []*profile.Location{p.Location[0], p.Location[2], p.Location[1]}, Value: []int64{25}},
	}
	return p
}

func checkForGo(t *testing.T, p *profile.Profile, binaries ...string) (*check.Verdict, []byte) {
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	env := &plugins.Env{For: plugins.Compiler{Family: "go"}, Binaries: binaries}
	v, err := check.Run(t.Context(), env, pprofFile(file.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return v, file.Bytes()
}

func TestUsableForGoIfGoFindsEdges(t *testing.T) {
	testenv.Need(t, "go")
	for problem, change := range map[string]func(*profile.Profile){
		"":             func(*profile.Profile) {},
		"sample types": func(p *profile.Profile) { p.SampleType[0].Type = "cycles_sample" },
		"start lines": func(p *profile.Profile) {
			for _, f := range p.Function {
				f.StartLine = 0
			}
		},
		"no call edge": func(p *profile.Profile) {
			for _, s := range p.Sample {
				s.Location = s.Location[:1]
			}
		},
	} {
		p := goProfile()
		change(p)
		v, file := checkForGo(t, p)
		if v.Usable != (problem == "") || !strings.Contains(strings.Join(v.Problems, ""), problem) {
			t.Errorf("want a problem with %q, got %q", problem, v.Problems)
		}
		path := filepath.Join(t.TempDir(), "cpu.pprof")
		if err := os.WriteFile(path, file, 0o666); err != nil {
			t.Fatal(err)
		}
		edges, _ := exec.CommandContext(t.Context(), "go", "tool", "preprofile", "-i", path).Output() // it fails on what it refuses
		if bytes.Contains(edges, []byte("main.work")) != v.Usable {
			t.Errorf("with the problem %q, Go finds the edges %q", problem, edges)
		}
	}
}

func TestGoCallersAreMatched(t *testing.T) {
	dir := t.TempDir()
	source := "package main\n\n//go:noinline\nfunc work() { println() }\n\nfunc main() {\n\twork()\n}\n"
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOS", "linux")
	for name, flags := range map[string]string{"whole": "", "stripped": "-s -w"} {
		testenv.Run(t, dir, "go", "build", "-ldflags="+flags, "-o", name, "main.go")
		v, _ := checkForGo(t, goProfile(), filepath.Join(dir, name))
		if m := v.Match; m.By != "lines" || m.Share != 0.75 || len(m.Missing) != 1 || m.Missing[0] != (check.Unmatched{Name: "main.gone", Share: 0.25}) {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func FuzzGoEdges(f *testing.F) {
	var seed bytes.Buffer
	if err := goProfile().WriteUncompressed(&seed); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) {
		v, err := check.Run(t.Context(), &plugins.Env{}, pprofFile(file))
		if err != nil || strings.Contains(strings.Join(v.Problems, ""), "internal error") {
			t.Fatalf("%v, %+v", err, v)
		}
	})
}

func pprofFile(file []byte) check.Profile {
	all := formats.Builtin()
	p := all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == "pprof" })]
	return check.Profile{Path: "cpu.pprof", Format: p.Name, Compilers: p.Compilers, Pprof: p, File: file, Map: &symbolmap.Map{}}
}

func TestTheFormatOfAPluginIsReadable(t *testing.T) {
	m := &symbolmap.Map{}
	m.Samples.Root("f").AddCount(symbolmap.Position{Offset: 1}, 100)
	for name, want := range map[string]bool{"gcc": true, "clang": false} {
		env := &plugins.Env{For: plugins.Compiler{Family: name, Major: 14}}
		v, err := check.Run(t.Context(), env, check.Profile{Format: "mine", Compilers: []string{"gcc"}, Map: m})
		if err != nil || v.Readable != want {
			t.Errorf("%s: %+v, %v", name, v, err)
		}
	}
}
