package main

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// Go's runtime does not run the same way twice, even under the stand-in for perf. So this relies only on
// the program's one loop, whose call of mix has most of the samples in any run.
func goGuide(t *testing.T, g *guide) {
	testenv.NeedRecorder(t)
	testenv.Need(t, "go")
	g.run("cp -R %s/. .", testenv.Path("testdata", "pprof", "guide"))
	g.expect(g.follow(strings.Join(g.blocks, "")),
		`go reads it: yes`,
		`(?m)^guide/work\.Run\nguide/work\.mix\n2 [1-9]\d*$`,
		`hot-budget check allows inlining for call guide/work\.mix`,
		`-pgo=.*default\.pgo`,
		`wrote merged\.pgo`,
		`(?m)% +guide/work\.mix$`,
	)
}
