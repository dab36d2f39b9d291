// Package debuginfod downloads binaries and debug files by build id, into the cache that elfutils uses.
package debuginfod

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/parallel"
)

// Kind is what is asked of a server, and the name of the file in the cache.
type Kind string

// The kinds of file.
const (
	DebugInfo  Kind = "debuginfo"
	Executable Kind = "executable"
)

// Client may be used from many goroutines, and many processes may share its cache.
type Client struct {
	servers []*server
	cache   string
	headers http.Header
	// The limits are off when they are zero.
	timeout, maxTime time.Duration
	maxSize          int64
}

// Result says how a fetch went.
type Result struct {
	// Path is the file in the cache, or empty if no server gave it.
	Path string
	// Failures has an entry for each server that did anything but send the file or say that it has none.
	Failures []error
}

// Servers lists the servers, without passwords.
func (c *Client) Servers() []string {
	var names []string
	for _, s := range c.servers {
		names = append(names, s.address.Redacted())
	}
	return names
}

// ValidBuildID reports whether id is whole bytes in lower-case hexadecimal, and so is safe in a path or an address.
func ValidBuildID(id string) bool {
	const longest = 128
	return len(id) >= 4 && len(id) <= longest && len(id)%2 == 0 && strings.Trim(id, "0123456789abcdef") == ""
}

// Fetch returns a file from the cache, or else from the first server that has it.
func (c *Client) Fetch(ctx context.Context, id string, kind Kind) Result {
	var result Result
	if !ValidBuildID(id) {
		return result
	}
	path := filepath.Join(c.cache, id, string(kind))
	// This also passes over the empty file by which elfutils remembers a miss.
	if verify(path, id, kind) == nil {
		return Result{Path: path}
	}
	for _, s := range c.servers {
		err := c.download(ctx, s, id, kind, path)
		if err == nil {
			result.Path = path
			break
		}
		if !errors.Is(err, errAbsent) {
			result.Failures = append(result.Failures, fmt.Errorf("%s: %w", s.address.Redacted(), err))
		}
	}
	return result
}

func (c *Client) download(ctx context.Context, s *server, id string, kind Kind, path string) error {
	body, err := c.open(ctx, s, id, kind)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := os.MkdirAll(c.cache, 0o700); err != nil {
		return c.cacheError(err)
	}
	pending, err := fileio.CreateIn(c.cache, path)
	if err != nil {
		return c.cacheError(err)
	}
	defer pending.Discard()
	if err := c.fill(pending, body); err != nil {
		return err
	}
	if err := verify(pending.Name(), id, kind); err != nil {
		return fmt.Errorf("it sent %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return c.cacheError(err)
	}
	// Windows cannot replace a file that another run has just put there and opened.
	if err := pending.Commit(); err != nil && verify(path, id, kind) != nil {
		return c.cacheError(err)
	}
	return nil
}

// fill copies a download into a file.
func (c *Client) fill(f *fileio.Pending, body io.Reader) error {
	if c.maxSize > 0 {
		body = io.LimitReader(body, max(c.maxSize, c.maxSize+1))
	}
	// The buffer keeps an error of the file, which tells it from one of the download.
	buffered := bufio.NewWriterSize(f, 256<<10)
	size, err := io.Copy(buffered, body)
	if err := buffered.Flush(); err != nil {
		return c.cacheError(err)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the download broke off after %d bytes: %w", size, err)
	case c.maxSize > 0 && size > c.maxSize:
		return fmt.Errorf("the file is larger than DEBUGINFOD_MAXSIZE, %d bytes", c.maxSize)
	}
	return nil
}

func (c *Client) cacheError(err error) error {
	return fmt.Errorf("its file cannot be kept in %s (DEBUGINFOD_CACHE_PATH): %w", c.cache, fileio.Cause(err))
}

// verify says what a file is, unless it is the one that was asked for.
func verify(path, id string, kind Kind) error {
	f, err := objfile.Open(path)
	if err != nil {
		return errors.New("a file that is damaged or is no binary")
	}
	defer f.Close()
	switch {
	case f.BuildID == "":
		return errors.New("a file with no build id")
	case !objfile.SameBuildID(f.BuildID, id):
		return fmt.Errorf("another build, %s", f.BuildID)
	case kind == Executable && !f.HasCode():
		return errors.New("a file with no code")
	case kind == DebugInfo && !describes(f):
		return errors.New("a stripped file")
	case parallel.Guard(func() error { return readLastSection(f) }) != nil:
		return errors.New("a file that is cut short")
	}
	return nil
}

// describes reports whether a file holds DWARF, is a supplement of dwz, which may hold only strings,
// or describes counters in sections, which llvm-profdata asks for as debug information too.
func describes(f *objfile.File) bool {
	return f.HasDWARF() || f.IsSupplement() || f.Has("__llvm_covdata") || f.Has(".lcovd")
}

// readLastSection notices a cut in a file whose section headers come first, as in those of Go.
func readLastSection(f *objfile.File) error {
	for _, s := range slices.Backward(f.Sections) {
		if s.Stored && s.Size > 0 {
			_, err := s.Data()
			return err
		}
	}
	return nil
}
