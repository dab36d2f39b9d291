//go:build !windows

package fileio

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

func newPending(path string) (pending, error) {
	if len(filepath.Base(path)) > maxStem {
		return newPlainPending(path)
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}
