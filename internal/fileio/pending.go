package fileio

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Pending is a new file that has yet to replace the old one. Errors of its methods have passed [Cause].
type Pending struct {
	file replacement
	// direct says that there is nothing to replace: the file is a device or a pipe.
	direct bool
}

// replacement is what renameio offers.
type replacement interface {
	io.WriteCloser
	Name() string
	Sync() error
	CloseAtomicallyReplace() error
	Cleanup() error
}

// unfinished holds the names of the files that are pending.
var unfinished sync.Map

// Create starts a file that replaces the one at path when it is committed. A device or a pipe is written
// directly, and a link is followed. Always call Discard in the end.
func Create(path string) (*Pending, error) {
	if !isDirect(path) {
		path = followLinks(path)
		return CreateIn(filepath.Dir(path), path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, Cause(err)
	}
	return &Pending{plainReplacement{f, path}, true}, nil
}

// CreateIn is Create for a regular file that waits in another directory of the same file system.
func CreateIn(directory, path string) (*Pending, error) {
	file, err := newReplacement(directory, path)
	if err != nil {
		return nil, Cause(err)
	}
	unfinished.Store(file.Name(), nil)
	return &Pending{file: file}, nil
}

func (p *Pending) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	return n, Cause(err)
}

// Name returns where the file waits, so that it can be checked before it is committed.
func (p *Pending) Name() string { return p.file.Name() }

// Flush brings out the errors that a file system saves up, so that Commit has only a rename left to fail in.
func (p *Pending) Flush() error {
	if p.direct {
		return nil
	}
	return Cause(p.file.Sync())
}

// Commit replaces the old file.
func (p *Pending) Commit() error {
	if p.direct {
		return Cause(p.file.Close())
	}
	return Cause(p.file.CloseAtomicallyReplace())
}

// Discard leaves the old file as it is, unless Commit came first.
func (p *Pending) Discard() {
	// These fail harmlessly after a commit.
	if p.direct {
		_ = p.file.Close()
		return
	}
	_ = p.file.Cleanup()
	unfinished.Delete(p.Name())
}

// RemoveUnfinished serves a process that must end while it still writes.
func RemoveUnfinished() {
	for name := range unfinished.Range {
		_ = os.Remove(name.(string)) // there is no one left to tell
	}
}

// maxStem leaves room in a name of 255 bytes for a dot and a random number.
const maxStem = 230

// stem returns how the name of a pending file starts.
func stem(path string) string {
	name := filepath.Base(path)
	if len(name) > maxStem {
		name = strings.ToValidUTF8(name[:maxStem], "")
	}
	return "." + name
}

// plainReplacement stands in for renameio, which neither builds on Windows nor shortens a long name.
type plainReplacement struct {
	*os.File
	path string
}

func newPlainReplacement(directory, path string) (replacement, error) {
	name := filepath.Join(directory, fmt.Sprint(stem(path), rand.Uint64()))
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	p := plainReplacement{f, path}
	old, err := os.Stat(path)
	if err == nil {
		err = f.Chmod(old.Mode().Perm())
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		_ = p.Cleanup()
		return nil, err
	}
	return p, nil
}

func (p plainReplacement) CloseAtomicallyReplace() error {
	if err := errors.Join(p.Sync(), p.Close()); err != nil {
		return err
	}
	return os.Rename(p.Name(), p.path)
}

// Cleanup fails harmlessly after a rename.
func (p plainReplacement) Cleanup() error { return errors.Join(p.Close(), os.Remove(p.Name())) }
