package toolflags

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
)

// Expand replaces each @FILE by the arguments in that file, and with google each --flagfile too.
// As in LLVM, an @FILE that does not exist is an ordinary argument.
func Expand(args []string, google bool) ([]string, error) {
	e := expansion{google: google}
	err := e.add(args)
	return e.args, err
}

type expansion struct {
	google bool
	args   []string
	// open has the files that are being expanded, and files counts all.
	open  []os.FileInfo
	files int
}

// maxFiles stops files that name each other twice over from multiplying without end.
const maxFiles = 10_000

func (e *expansion) add(args []string) error {
	for i := 0; i < len(args); i++ {
		path, isFile := strings.CutPrefix(args[i], "@")
		split := func(line string) ([]string, error) { return splitWords(line, runtime.GOOS != "windows") }
		if _, err := os.Stat(path); isFile && errors.Is(err, fs.ErrNotExist) {
			isFile = false
		}
		if name, value, hasValue := strings.Cut(args[i], "="); e.google && (name == "-flagfile" || name == "--flagfile") {
			if !hasValue && i+1 < len(args) {
				i++
				value = args[i]
			}
			path, isFile, split = value, true, func(line string) ([]string, error) { return []string{line}, nil }
		}
		if !isFile {
			e.args = append(e.args, args[i])
		} else if err := e.addFile(path, split); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (e *expansion) addFile(path string, split func(line string) ([]string, error)) error {
	f, err := os.Open(path)
	if err != nil {
		return fileio.Cause(err)
	}
	defer f.Close()
	info, err := f.Stat()
	switch e.files++; {
	case err != nil:
		return fileio.Cause(err)
	case slices.ContainsFunc(e.open, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
		return errors.New("this file of arguments includes itself; remove that line")
	case e.files > maxFiles:
		return fmt.Errorf("there are more than %d files of arguments; join them", maxFiles)
	}
	var args []string
	lines := textio.NewScanner(f)
	for lines.Scan() {
		line := strings.TrimSpace(string(lines.Line()))
		if strings.HasPrefix(line, "#") {
			continue
		}
		words, err := split(line)
		if err != nil {
			return lines.Errorf("%w", err)
		}
		args = append(args, words...)
	}
	if err := lines.Err(); err != nil {
		return fileio.Cause(err)
	}
	e.open = append(e.open, info)
	defer func() { e.open = e.open[:len(e.open)-1] }()
	return e.add(args)
}

// splitWords cuts a line at blanks outside quotes. With posix, a backslash protects the next character
// and single quotes count too. A backslash that ends the line only continues it.
func splitWords(line string, posix bool) (words []string, err error) {
	var (
		word    []byte
		quote   byte
		started bool
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && posix:
			if i++; i < len(line) {
				word, started = append(word, line[i]), true
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\'' && posix):
			quote, started = c, true
		case quote != 0 || c != ' ' && c != '\t':
			word, started = append(word, c), true
		case started:
			words, word, started = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the quote %c is not closed; close it, or put a backslash before it", quote)
	}
	if started {
		words = append(words, string(word))
	}
	return words, nil
}
