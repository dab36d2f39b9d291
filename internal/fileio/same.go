package fileio

import (
	"os"
	"path/filepath"
)

// SameAs returns a test of whether a path leads to the given file. None does if there is no such file.
func SameAs(file string) func(path string) bool {
	want, err := os.Stat(file)
	if err != nil {
		return func(string) bool { return false }
	}
	return func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, want)
	}
}

// SamePlace reports whether writing to two paths would write one file, whether or not that exists yet.
// Devices and pipes are compared by name, as two descriptors may well lead to one terminal.
func SamePlace(a, b string) bool {
	if a == "-" || b == "-" || isDirect(a) || isDirect(b) {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	a, b = followLinks(a), followLinks(b)
	return SameAs(a)(b) || filepath.Base(a) == filepath.Base(b) && SameAs(filepath.Dir(a))(filepath.Dir(b))
}
