package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func clangGuide(t *testing.T, g *guide) {
	testenv.NeedRecorder(t)
	testenv.Need(t, "ld.lld-22")
	g.run("cp -R %s/. .", testenv.Sources(t))
	for _, commands := range g.blocks[:4] {
		// The last build once more, to see what the compiler made of the profile.
		lines := strings.Split(strings.TrimSpace(commands), "\n")
		toIR := strings.Replace(lines[len(lines)-1], "work.c -o app-fast", "-S -emit-llvm -o -", 1)
		out := g.follow(commands + "./app-fast\n" + toIR)
		if !regexp.MustCompile(`"function_entry_count", i64 [1-9]\d\d`).MatchString(out) || !strings.Contains(out, `"branch_weights"`) {
			t.Errorf("clang applies no counts after\n%s", commands)
		}
		if strings.Contains(commands, "app.prof\n") {
			g.expect(g.follow(g.blocks[4]), `usable: yes`, `-fprofile-sample-use=app\.prof`)
		}
	}
}
