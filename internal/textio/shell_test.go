package textio_test

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/internal/textio"
)

func TestShellGetsTheWordsBack(t *testing.T) {
	testenv.Need(t, "bash")
	words := []string{"plain", "", "a b", "it's", "$HOME", "`id`", "a;b", "*", "~", "{a,b}", "line\nend", "\x1b[2J", "é", "\xff", `\`, "#"}
	line := textio.ShellCommand(append([]string{"printf", `%s\0`}, words...))
	if textio.Printable(line) != line {
		t.Errorf("%q is not printable", line)
	}
	if got, want := string(testenv.Run(t, t.TempDir(), "bash", "-c", line)), strings.Join(words, "\x00")+"\x00"; got != want {
		t.Errorf("%s gives %q, want %q", line, got, want)
	}
}
