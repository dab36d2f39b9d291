package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// TestGoGuide runs the commands of docs/guide-go.md on a real recording. It is no transcript because
// it must be skipped where the kernel does not let perf record.
func TestGoGuide(t *testing.T) {
	if testing.Short() {
		t.Skip("go build -pgo compiles the standard library again")
	}
	testenv.Need(t, "go", "perf", "sh")
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(testenv.Path("testdata", "pprof", "hot"))); err != nil {
		t.Fatal(err)
	}
	if !testenv.PerfRecords(t) {
		t.Skip("perf cannot record here")
	}
	blocks := workshop{t, folder}.fenced("guide-go.md", "sh")
	command := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(blocks, ""))
	command.Dir = folder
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
