package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestGoGuide(t *testing.T) {
	if testing.Short() {
		t.Skip("go build -pgo compiles the standard library again")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	testenv.Need(t, "go", "sh")
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(testenv.Path("testdata", "pprof", "hot"))); err != nil {
		t.Fatal(err)
	}
	blocks := workshop{t, folder}.fenced("guide-go.md", "sh")
	command := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(blocks, ""))
	command.Dir, command.Env = folder, append(os.Environ(), "PATH="+testenv.WithPerfStandIn(os.Getenv("PATH")))
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{
		`(?m)^main\.step\nmain\.mix\n1 [1-9]\d+$`,
		`hot-budget check allows inlining for call main\.mix`,
		`wrote merged\.pgo`,
		`(?m)% +main\.mix$`,
	} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("the output lacks %s:\n%s", want, out)
		}
	}
}
