package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// recipe returns the commands of docs/sources.md that hold a text.
func (w workshop) recipe(text string) string {
	for _, commands := range w.fenced("sources.md", "sh") {
		if strings.Contains(commands, text) {
			return commands
		}
	}
	w.Fatalf("no recipe has %q", text)
	return ""
}

func TestRecipesOfSourcesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and records programs")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	testenv.Need(t, "valgrind", "strip")
	w := newWorkshop(t)
	w.run("cp -R %s/. .", testenv.Sources(t))
	out := w.follow(w.recipe("valgrind") + "clang -O2 -g -fdebug-info-for-profiling -fprofile-sample-use=app.prof -S -emit-llvm app.c -o -")
	// main calls step 40,000 times.
	if !strings.Contains(out, `"function_entry_count", i64 40000}`) {
		t.Error("clang does not apply callgrind's exact counts")
	}
	if out := w.follow(w.recipe("app.folded")); !regexp.MustCompile(`% .* step\n`).MatchString(out) {
		t.Errorf("the folded stacks lack the hottest function:\n%s", out)
	}
	// With GNU ld, the addresses of a PIE are its file offsets.
	w.follow(`perf record -b -o branches.data ./app
profconv convert branches.data --binary app --to unsymbolized:no-offsets -o two-lists.txt
awk -v n="$(head -1 two-lists.txt)" '{ sub(/^1->/, "0->"); print } NR == n + 1 { print 0 }' two-lists.txt >inject.txt
` + w.recipe("inject.txt") + `profconv convert branches.data --binary app --to sample-binary -o direct.afdo
cmp app.afdo direct.afdo`)
}
