package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/internal/textio"
)

// profileOutput returns standard output for writing a profile to.
func profileOutput() io.Writer {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return textOnly{os.Stdout}
	}
	return os.Stdout
}

// textOnly refuses what a terminal would act on. It goes by the bytes, as any plugin may have written them.
type textOnly struct{ io.Writer }

func (w textOnly) Write(p []byte) (int, error) {
	if bytes.ContainsFunc(p, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return 0, errors.New("it is a terminal, and the profile is binary or holds control characters; name a file with -o, or read it with profconv show")
	}
	return w.Writer.Write(p)
}

// PrintableLines keeps only the line breaks that an indent follows, so that no text from a file can pass for a message.
func PrintableLines(text string) string {
	const indent = "\n  "
	lines := strings.Split(text, indent)
	for i, line := range lines {
		lines[i] = textio.Printable(line)
	}
	return strings.Join(lines, indent)
}

// Print lets write fill standard output.
func Print(write func(io.Writer) error) error {
	return output.Failed("-", fileio.Cause(write(os.Stdout)))
}

// PrintText writes to standard output.
func PrintText(text string) error {
	return Print(func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
}

// PrintJSON writes to standard output.
func PrintJSON(value any) error {
	return Print(func(w io.Writer) error { return textio.WriteJSON(w, value) })
}

// Version describes this build.
func Version() string {
	release := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		release = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
