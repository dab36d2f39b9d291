package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// guideTests has the test of each page docs/guide-NAME.md.
var guideTests = map[string]func(*testing.T, *guide){
	"clang":      clangGuide,
	"gcc":        gccGuide,
	"go":         goGuide,
	"layout":     layoutGuide,
	"production": productionGuide,
	"rust":       rustGuide,
}

// guide is a workshop that knows which of a page's blocks of commands have not run yet.
type guide struct {
	workshop
	blocks, notRun []string
}

func (g *guide) follow(commands string) string {
	g.Helper()
	g.notRun = slices.DeleteFunc(g.notRun, func(block string) bool { return strings.Contains(commands, block) })
	return g.workshop.follow(commands)
}

func (g *guide) expect(out string, patterns ...string) {
	g.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out) {
			g.Errorf("the output lacks %s:\n%s", pattern, out)
		}
	}
}

// TestGuides runs every command of every guide.
func TestGuides(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(testenv.Path("docs", "guide-*.md"))
	if len(paths) != len(guideTests) {
		t.Errorf("there are %d guides and %d tests", len(paths), len(guideTests))
	}
	for _, path := range paths {
		page := filepath.Base(path)
		name := strings.TrimSuffix(strings.TrimPrefix(page, "guide-"), ".md")
		t.Run(name, func(t *testing.T) {
			if guideTests[name] == nil {
				t.Fatalf("%s is not in guideTests", page)
			}
			// Commands in any other kind of block would go untested.
			rest := regexp.MustCompile("(?ms)^```(sh|rust)\n.*?^```$").ReplaceAllString(string(testenv.ReadFile(t, path)), "")
			if line := regexp.MustCompile("(?m)^(    |\t| *```| *~~~).*").FindString(rest); line != "" {
				t.Fatalf("%s has a block that is not fenced as sh: %s", page, line)
			}
			if testing.Short() {
				t.Skip("builds and records programs")
			}
			t.Parallel()
			w := workshop{t, t.TempDir()}
			g := &guide{w, w.fenced(page, "sh"), w.fenced(page, "sh")}
			guideTests[name](t, g)
			for _, block := range g.notRun {
				t.Errorf("no test runs this block of %s:\n%s", page, block)
			}
		})
	}
}

// fenced returns the code blocks of a language in a page of the manual.
func (w workshop) fenced(page, language string) (blocks []string) {
	text := string(testenv.ReadFile(w, testenv.Path("docs", page)))
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// follow runs commands of the manual with the tools of LLVM 22 under their plain names,
// and with the stand-in for perf record. None may warn.
func (w workshop) follow(commands string) string {
	w.Helper()
	w.run("mkdir -p bin")
	for _, tool := range []string{"clang", "llvm-cov", "llvm-bolt"} {
		if !strings.Contains(commands, tool+" ") && !strings.Contains(commands, tool+"\n") {
			continue
		}
		testenv.Need(w, tool+"-22")
		path, _ := exec.LookPath(tool + "-22")
		w.run("ln -sf %s bin/%s", path, tool)
	}
	out := string(testenv.Run(w, w.dir, "env", "PATH="+w.path("bin")+":"+testenv.WithPerfStandIn(os.Getenv("PATH")), "sh", "-ec", "exec 2>&1\n"+commands))
	if strings.Contains(out, "warning") {
		w.Errorf("%s\ngives\n%s", commands, out)
	}
	return out
}
