package fileio

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// pending is a new file that has yet to replace the old one.
type pending interface {
	io.Writer
	CloseAtomicallyReplace() error
	Cleanup() error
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

// plainPending stands in for renameio, which neither builds on Windows nor shortens a long name.
type plainPending struct {
	*os.File
	path string
}

func newPlainPending(path string) (pending, error) {
	name := filepath.Join(filepath.Dir(path), fmt.Sprint(stem(path), rand.Uint64()))
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	p := plainPending{f, path}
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

func (p plainPending) CloseAtomicallyReplace() error {
	if err := errors.Join(p.Sync(), p.Close()); err != nil {
		return err
	}
	return os.Rename(p.Name(), p.path)
}

// Cleanup fails harmlessly after a rename.
func (p plainPending) Cleanup() error { return errors.Join(p.Close(), os.Remove(p.Name())) }
