package main

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func gccGuide(t *testing.T, g *guide) {
	testenv.NeedRecorder(t)
	testenv.Need(t, "gcc-12")
	g.run("cp %s app.c", testenv.Path("testdata", "sample", "calls.c"))
	g.run("cp %s old.afdo", testenv.Path("testdata", "sample", "calls.mislabelled.afdo"))
	g.expect(g.follow(strings.Join(g.blocks, "")+"./app-fast\nprofconv show app16.afdo"),
		`wrote app\.afdo \(gcc-afdo\)`,
		`count \d+ \(auto FDO\)`,
		`wrote app\.prof \(sample-extbinary\)`,
		`wrote app14\.afdo \(gcc-afdo\)`,
		`wrote mended\.afdo \(gcc-afdo\)`,
		`(?m) work$`,
	)
	// The program takes one branch of its loop 1 time in 16, which GCC cannot guess.
	g.expect(g.run("cat app.dump"), `goto <bb \d+>; \[6\.\d+%\]\n +else\n +goto <bb \d+>; \[93\.\d+%\]`)
}
