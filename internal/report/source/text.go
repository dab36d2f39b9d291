package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

const (
	largestFile = 64 << 20
	longestLine = 1000
	tabWidth    = 4
)

// ErrOutside is the error for a file that is not under the root.
var ErrOutside = errors.New("it is not under the source root")

// Tree says where the files are that debug information names.
type Tree struct {
	// root is absolute and has no links. If it is empty, any file is read.
	root string
	// renames start with the longest prefix.
	renames []rename
}

type rename struct{ from, to string }

// NewTree takes a directory, which may be empty, and renames of the form OLD=NEW.
func NewTree(root string, renames []string) (*Tree, error) {
	t := &Tree{}
	for _, text := range renames {
		from, to, found := strings.Cut(text, "=")
		if !found {
			return nil, plugins.Usagef("the source map %s is not OLD=NEW; write one such as /build/app=.", textio.Excerpt(text))
		}
		t.renames = append(t.renames, rename{tidy(from), tidy(to)})
	}
	slices.SortStableFunc(t.renames, func(a, b rename) int { return len(b.from) - len(a.from) })
	if root == "" {
		return t, nil
	}
	info, err := os.Stat(root)
	if err == nil && !info.IsDir() {
		err = errors.New("it is a file")
	}
	if err == nil {
		t.root, err = realPath(root)
	}
	if err != nil {
		return nil, plugins.Usagef("the source root %s: %v; name the directory that holds the sources", root, fileio.Cause(err))
	}
	return t, nil
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// tidy also takes the paths of a binary that was built on Windows.
func tidy(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// HasRoot reports whether only files under one directory are read.
func (t *Tree) HasRoot() bool { return t.root != "" }

// Path returns the name of a file after renaming, and from the root if it lies under that.
func (t *Tree) Path(file string) string {
	file = tidy(file)
	for _, r := range t.renames {
		rest, found := strings.CutPrefix(file, strings.TrimSuffix(r.from, "/")+"/")
		if r.from == "." && !path.IsAbs(file) {
			rest, found = file, true
		}
		if found || file == r.from {
			if file = r.to; found {
				file = path.Join(r.to, rest)
			}
			break
		}
	}
	if inside, err := filepath.Rel(t.root, file); t.HasRoot() && err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside)
	}
	return file
}

// Lines returns the text of a file. Line n has the index n-1, and must pass [Display] before it is shown.
func (t *Tree) Lines(file string) ([]string, error) {
	f, err := t.open(filepath.FromSlash(t.Path(file)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such file")
	}
	if err != nil {
		return nil, fileio.Cause(err)
	}
	defer f.Close()
	var lines []string
	scanner := textio.NewScanner(f)
	for scanner.ScanAny() {
		if slices.Contains(scanner.Line(), 0) {
			return nil, errors.New("it is not text")
		}
		lines = append(lines, string(scanner.Line()))
	}
	return lines, fileio.Cause(scanner.Err())
}

func (t *Tree) open(name string) (*os.File, error) {
	if t.HasRoot() && !filepath.IsAbs(name) {
		name = filepath.Join(t.root, name)
	}
	real, err := realPath(name)
	if t.HasRoot() {
		if err == nil {
			name = real
		}
		if inside, failure := filepath.Rel(t.root, name); failure == nil && filepath.IsLocal(inside) {
			name = inside
		} else {
			return nil, ErrOutside
		}
	}
	if err != nil {
		return nil, err
	}
	// Opening a pipe would wait for ever.
	switch info, err := os.Stat(real); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > largestFile:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", largestFile>>20)
	case t.HasRoot():
		return os.OpenInRoot(t.root, name) // which also holds if a link is changed meanwhile
	}
	return os.Open(real)
}

// Display expands the tabs of a line, cuts it if it is very long, and escapes what is not printable.
func Display(line string) string {
	if len(line) > longestLine {
		line = strings.ToValidUTF8(line[:longestLine], "") + "…"
	}
	var text strings.Builder
	for {
		before, after, found := strings.Cut(line, "\t")
		if text.WriteString(textio.Printable(before)); !found {
			return text.String()
		}
		text.WriteString("    "[text.Len()%tabWidth:])
		line = after
	}
}
