package main

import (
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
