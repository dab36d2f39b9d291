package converters

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/plugins"
)

// peek prepares an input and returns its first bytes, which are valid until buffer is used again.
// A regular file is closed again, so any number of inputs fits a small limit of open files.
func (r *run) peek(ctx context.Context, file Input, buffer []byte) (plugins.Input, []byte, error) {
	input := plugins.Input{Name: file.Path, Weight: 1}
	if file.Path == "-" {
		input.Name = "standard input"
		return peekStream(input, io.NopCloser(fileio.Watch(ctx, r.Stdin)))
	}
	f, err := os.Open(file.Path)
	if err != nil {
		return input, nil, fileio.Cause(err)
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return peekStream(input, readCloser{fileio.Watch(ctx, f), f.Close})
	}
	defer f.Close()
	open := func() (io.ReadCloser, error) {
		f, err := os.Open(file.Path)
		if err != nil {
			return nil, fileio.Cause(err)
		}
		return wholeFile{f, info}, nil
	}
	head, err := readHead(f, buffer)
	if err != nil || !inflate.IsCompressed(head) {
		input.Path, input.Size, input.Open = file.Path, info.Size(), open
		return input, head, err
	}
	input.Open = func() (io.ReadCloser, error) {
		f, err := open()
		if err != nil {
			return nil, err
		}
		return decompress(bufio.NewReader(f), f)
	}
	inner, err := input.Open()
	if err != nil {
		return input, nil, err
	}
	defer inner.Close()
	head, err = readHead(inner, buffer)
	return input, head, err
}

// wholeFile fails at the end of a file that has shrunk, as text that is cut after a line looks whole.
type wholeFile struct {
	file   *os.File
	before fs.FileInfo
}

func (w wholeFile) Read(p []byte) (int, error) {
	n, err := w.file.Read(p)
	if err == io.EOF {
		if now, statErr := w.file.Stat(); statErr == nil && os.SameFile(now, w.before) && now.Size() < w.before.Size() {
			return n, fmt.Errorf("it shrank from %d to %d bytes while it was read; run again when nothing writes it", w.before.Size(), now.Size())
		}
	}
	return n, err
}

// ReadAt lets a reader work in place, with no copy of the file.
func (w wholeFile) ReadAt(p []byte, offset int64) (int, error) { return w.file.ReadAt(p, offset) }

func (w wholeFile) Close() error { return w.file.Close() }

func peekStream(input plugins.Input, source io.ReadCloser) (plugins.Input, []byte, error) {
	stream, err := decompress(bufio.NewReader(source), source)
	if err != nil {
		return input, nil, err
	}
	head, err := readHead(stream, make([]byte, plugins.HeadSize))
	opened := false
	input.Open = func() (io.ReadCloser, error) {
		if opened {
			return nil, errors.New("a stream can be read only once; save it to a file first")
		}
		opened = true
		return readCloser{io.MultiReader(bytes.NewReader(head), stream), stream.Close}, nil
	}
	return input, head, err
}

// readHead does not use io.ReadFull, which would hide that compressed data ends early.
func readHead(r io.Reader, buffer []byte) ([]byte, error) {
	size := 0
	for size < len(buffer) {
		n, err := r.Read(buffer[size:])
		size += n
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, fileio.Cause(err)
		}
	}
	return buffer[:size], nil
}

func decompress(r *bufio.Reader, source io.Closer) (io.ReadCloser, error) {
	head, _ := r.Peek(inflate.MagicSize)
	if !inflate.IsCompressed(head) {
		return readCloser{r, source.Close}, nil
	}
	plain, err := inflate.NewStream(r, head)
	if err != nil {
		source.Close()
		return nil, err
	}
	return readCloser{plain, func() error { plain.Close(); return source.Close() }}, nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
