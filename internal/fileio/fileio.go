// Package fileio writes files whole or not at all, maps them into memory, and words the errors of both.
package fileio

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Cause strips the operation and the path from a file error, as the caller names the file, and adds the next step.
func Cause(err error) error {
	if _, worded := errors.AsType[wordedError](err); worded || err == nil {
		return err
	}
	var pathError *fs.PathError
	var linkError *os.LinkError
	if errors.As(err, &pathError) {
		err = pathError.Err
	} else if errors.As(err, &linkError) {
		err = linkError.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP), errors.Is(err, syscall.ENAMETOOLONG):
		return wordedError{err, "check the path"}
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return wordedError{err, "check the rights to the file and its directory"}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return wordedError{err, "make room or write elsewhere"}
	case errors.Is(err, syscall.EPIPE):
		return wordedError{err, "the program that reads it ended early"}
	}
	return err
}

// wordedError has its next step, so that [Cause] adds none again.
type wordedError struct {
	cause error
	next  string
}

func (e wordedError) Error() string { return e.cause.Error() + "; " + e.next }
func (e wordedError) Unwrap() error { return e.cause }

// CountingReader counts the bytes that pass.
type CountingReader struct {
	io.Reader
	Count uint64
}

func (r *CountingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.Count += uint64(n)
	return n, err
}
