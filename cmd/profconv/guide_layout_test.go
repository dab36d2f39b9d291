package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func layoutGuide(t *testing.T, g *guide) {
	testenv.NeedRecorder(t)
	testenv.Need(t, "ld.lld-22", "nm")
	g.run("cp -R %s/. .", testenv.Sources(t))
	g.follow(strings.Join(g.blocks, ""))
	want := g.run("./app")
	for _, program := range []string{"app-pgo", "app-bolt", "app-propeller", "app-ordered"} {
		if got := g.run("./%s", program); got != want {
			t.Errorf("%s prints %q, want %q", program, got, want)
		}
	}
	if symbols := g.run("nm -n app-propeller"); !regexp.MustCompile(`(?s) step\n.*\.cold\n.* unused\n`).MatchString(symbols) {
		t.Errorf("the cold parts do not lie between hot and unused functions:\n%s", symbols)
	}
}
