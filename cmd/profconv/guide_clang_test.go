package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestClangGuideRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and records programs")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	testenv.Need(t, "ld.lld-22")
	w := newWorkshop(t)
	w.run("cp -R %s/. .", testenv.Sources(t))
	blocks := w.fenced("guide-clang.md", "sh")
	if len(blocks) != 4 {
		t.Fatalf("the guide has %d ways", len(blocks))
	}
	for _, commands := range blocks {
		// The last build once more, to see what the compiler made of the profile.
		lines := strings.Split(strings.TrimSpace(commands), "\n")
		toIR := strings.Replace(lines[len(lines)-1], "work.c -o app-fast", "-S -emit-llvm -o -", 1)
		out := w.follow(commands + "./app-fast\n" + toIR)
		if !regexp.MustCompile(`"function_entry_count", i64 [1-9]\d\d`).MatchString(out) || !strings.Contains(out, `"branch_weights"`) {
			t.Errorf("clang applies no counts after\n%s", commands)
		}
	}
}
