//go:build unix

package fileio

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/parallel"
)

func writeText(path, text string, failure error) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, failure)
	})
}

// forNames runs a test with a short file name, and with the longest that a file system takes.
func forNames(t *testing.T, test func(t *testing.T, name string)) {
	t.Run("short", func(t *testing.T) { test(t, "out") })
	t.Run("long", func(t *testing.T) { test(t, "x"+strings.Repeat("é", 127)) })
}

func TestAFailureLeavesTheOldFile(t *testing.T) { forNames(t, failureLeavesTheOldFile) }

func failureLeavesTheOldFile(t *testing.T, name string) {
	path := filepath.Join(t.TempDir(), name)
	if err := writeText(path, "old", nil); err != nil {
		t.Fatal(err)
	}
	err := Write(path, func(io.Writer) error {
		if files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*")); len(files) != 1 || !IsUnfinished(files[0], path) {
			t.Errorf("the unfinished file is not recognised among %q", files)
		}
		return io.ErrShortWrite
	})
	files, _ := os.ReadDir(filepath.Dir(path))
	if got, _ := os.ReadFile(path); string(got) != "old" || len(files) != 1 || !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %q, %v, %v", got, files, err)
	}
}

func TestLinksAndRightsStay(t *testing.T) { forNames(t, linksAndRightsStay) }

func linksAndRightsStay(t *testing.T, name string) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, name), filepath.Join(dir, "link")
	if err := errors.Join(os.Symlink(name, link), writeText(link, "a", nil), os.Chmod(target, 0o640), writeText(link, "b", nil)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(target)
	if got, _ := os.ReadFile(target); string(got) != "b" || info.Mode().Perm() != 0o640 {
		t.Errorf("got %q with mode %v", got, info.Mode())
	}
}

func TestAMappedFileThatShrinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in")
	if err := writeText(path, strings.Repeat("x", 1<<20), nil); err != nil {
		t.Fatal(err)
	}
	m, err := Map(path)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	err = parallel.Guard(func() error { return errors.New(string(m.Data[1<<19:][:1])) })
	if !strings.Contains(err.Error(), "shrank") {
		t.Errorf("got %v", err)
	}
}
