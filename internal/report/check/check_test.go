package check

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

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

func checkForGo(t *testing.T, p *profile.Profile, binaries ...string) (*Verdict, []byte) {
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	env := &plugins.Env{For: plugins.Compiler{Family: "go"}, Binaries: binaries}
	v, err := Run(context.Background(), env, Profile{Path: "cpu.pprof", Format: pprofFormat, File: file.Bytes(), Map: &symbolmap.Map{}})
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
	for by, flags := range map[string]string{"lines": "", "names": "-s -w"} {
		testenv.Run(t, dir, "go", "build", "-ldflags="+flags, "-o", by, "main.go")
		v, _ := checkForGo(t, goProfile(), filepath.Join(dir, by))
		if m := v.Match; m.By != by || m.Share != 0.75 || len(m.Missing) != 1 || m.Missing[0] != (Unmatched{"main.gone", 0.25}) {
			t.Errorf("by %s: %+v", by, m)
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
		var v Verdict
		if m := v.goEdges(file); len(v.Problems) > 0 && m.Parts() != 0 {
			t.Fatalf("there are edges in spite of %q", v.Problems)
		}
	})
}
