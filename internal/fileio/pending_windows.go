package fileio

import (
	"errors"
	"os"
	"path/filepath"
)

// pending stands in for renameio, which does not build on Windows.
type pending struct {
	*os.File
	path string
}

func newPending(path string) (*pending, error) {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	return &pending{f, path}, err
}

func (p *pending) CloseAtomicallyReplace() error {
	if err := errors.Join(p.Sync(), p.Close()); err != nil {
		return err
	}
	return os.Rename(p.Name(), p.path)
}

// Cleanup fails harmlessly after a rename.
func (p *pending) Cleanup() {
	_ = p.Close()
	_ = os.Remove(p.Name())
}
