package fileio

import "os"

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
