package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testenv"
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
	run := func(script string) ([]byte, error) {
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = folder
		return command.CombinedOutput()
	}
	if out, err := run("perf record -N -g -e cpu-clock:u -o probe.data true"); err != nil {
		t.Skipf("perf cannot record here: %s", out)
	}
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(testenv.ReadFile(t, testenv.Path("docs", "guide-go.md")), -1) {
		script.Write(block[1])
	}
	out, err := run(script.String())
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
