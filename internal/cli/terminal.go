package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"unicode"

	"golang.org/x/term"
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
