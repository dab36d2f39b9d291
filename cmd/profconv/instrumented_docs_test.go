package main

import (
	"strings"
	"testing"
)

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
