package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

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
		if tool == "llvm-bolt" && !strings.Contains(commands, tool+" ") {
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

func TestInstrumentedManualRuns(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.write("app.c", "int main(int argc, char **argv) { return argc > 1; }\n")
	for _, commands := range w.fenced("instrumented.md", "sh") {
		if out := w.follow(commands); !strings.Contains(out, "wrote app.profdata (instr-indexed): 1 function") {
			t.Errorf("%s\ngives\n%s", commands, out)
		}
	}
}

func TestRustGuideRuns(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "rustc")
	w := newWorkshop(t)
	if !strings.Contains(w.run("rustc -vV"), "LLVM version: 22.") {
		testenv.Missing(t, "a rustc with LLVM 22, as the peers have,")
	}
	w.write("main.rs", w.fenced("guide-rust.md", "rust")[0])
	commands := w.fenced("guide-rust.md", "sh")

	w.follow(commands[0])
	w.run("llvm-profdata-22 merge runs -o peer.profdata")
	w.sameFiles("app.profdata", "peer.profdata")
	if ir := w.run("rustc -O -Cprofile-use=app.profdata main.rs --emit llvm-ir=-"); !strings.Contains(ir, `!"function_entry_count", i64 6000}`) {
		t.Error("rustc does not know that steps was called 6000 times")
	}

	out := w.follow(commands[1])
	w.run("llvm-profdata-22 merge coverage -o peer.profdata")
	if want := w.run("llvm-cov-22 report app -instr-profile peer.profdata"); !strings.HasSuffix(out, want) || !strings.Contains(want, "100.00%") {
		t.Errorf("got\n%s\nwant\n%s", out, want)
	}
	w.run("profconv merge --strict coverage --for rustc -o ours.profdata")
	w.sameFiles("ours.profdata", "peer.profdata")
}
