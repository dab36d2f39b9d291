package fileio

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write gives fill a writer to the file at path. If fill or anything else fails, an old file stays as it was:
// the new one is written beside it and renamed. A device or a pipe is written directly, and a link is followed.
// Errors of fill are returned as they are, and others through [Cause].
func Write(path string, fill func(io.Writer) error) error {
	pending, err := Create(path)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if err := fill(pending); err != nil {
		return err
	}
	return pending.Commit()
}

func isDirect(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() || namesDescriptor(path)
}

// namesDescriptor recognises a path to a file that the caller holds open, and would lose by a rename.
func namesDescriptor(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// followLinks also follows a link whose target does not exist yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				break
			}
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

// CheckWritable reports the mistakes in an output's path that are plain before any work is done.
func CheckWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a directory; name a file")
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return errors.New("its directory does not exist; create it or write elsewhere")
	}
	if isDirect(path) {
		return nil
	}
	trial, err := Create(path)
	if err != nil {
		return err
	}
	trial.Discard()
	return nil
}

// IsUnfinished reports whether path is what a [Write] to output leaves while it runs, or when it is killed.
func IsUnfinished(path, output string) bool {
	suffix, found := strings.CutPrefix(filepath.Base(path), stem(output))
	return found && suffix != "" && strings.Trim(suffix, "0123456789") == ""
}
