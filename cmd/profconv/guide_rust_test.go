package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func rustGuide(t *testing.T, g *guide) {
	testenv.Need(t, "rustc")
	g.write("main.rs", g.fenced("guide-rust.md", "rust")[0])

	g.follow(g.blocks[0])
	if ir := g.run("rustc -O -Cprofile-use=app.profdata main.rs --emit llvm-ir=-"); !strings.Contains(ir, `!"function_entry_count", i64 6000}`) {
		t.Error("rustc does not know that steps was called 6000 times")
	}
	out := g.follow(g.blocks[1])
	if !regexp.MustCompile(`(?m)^TOTAL .* 100\.00%`).MatchString(out) {
		t.Errorf("the program is not covered:\n%s", out)
	}
	g.run("profconv merge --strict coverage --for rustc -o ours.profdata")

	// The peer reads only the raw version of its own release, and writes for that.
	if !strings.Contains(g.run("rustc -vV"), "LLVM version: 22.") {
		return
	}
	g.run("llvm-profdata-22 merge runs -o peer.profdata")
	g.sameFiles("app.profdata", "peer.profdata")
	g.run("llvm-profdata-22 merge coverage -o peer.profdata")
	g.sameFiles("ours.profdata", "peer.profdata")
	if want := g.run("llvm-cov-22 report app -instr-profile peer.profdata"); !strings.HasSuffix(out, want) {
		t.Errorf("got\n%s\nwant\n%s", out, want)
	}
}
