package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestReadmeShowsTheRealSummary(t *testing.T) {
	testenv.Need(t, "sh", "cp")
	w := newWorkshop(t)
	w.run("mkdir testdata")
	w.run("cp -R %s testdata", testenv.Path("testdata", "example"))
	command, _, _ := strings.Cut(w.fenced("../README.md", "sh")[0], "\n")
	got := testenv.Run(t, w.dir, "sh", "-c", strings.Replace(command, "go run ./cmd/profconv", "profconv", 1)+" 2>&1")
	if want := w.fenced("../README.md", "text")[0]; string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// The commands of the README's table run in its order, on fixtures under the names that it uses.
func TestReadmeCommandsRun(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "sh", "cp", "mkdir")
	w := workshop{t, t.TempDir()}
	id := regexp.MustCompile(`(?m)(\w\w)(\w{38}) +\S*/app$`).FindStringSubmatch(w.run("profconv show %s", testenv.Path("testdata", "example", "perf.data")))
	debug := "debug/.build-id/" + id[1]
	w.run("mkdir -p runs day head %s", debug)
	for fixture, names := range map[string][]string{
		"example/app":            {"app", "head/app", debug + "/" + id[2] + ".debug"},
		"example/perf.data":      {"perf.data", "day"},
		"pprof/hot.cpu.pprof":    {"cpu.pprof"},
		"instr/ir-22.profraw":    {"runs"},
		"heap/app-22":            {"server"},
		"heap/one-22.memprofraw": {"memprof.profraw"},
	} {
		for _, name := range names {
			w.run("cp %s %s", testenv.Path("testdata", fixture), name)
		}
	}
	rows := regexp.MustCompile("(?m)\\| `(profconv .*)` \\|$").FindAllStringSubmatch(string(testenv.ReadFile(t, testenv.Path("README.md"))), -1)
	if len(rows) == 0 {
		t.Fatal("the README has no table of commands")
	}
	for _, row := range rows {
		testenv.Run(t, w.dir, "sh", "-c", row[1])
	}
}
