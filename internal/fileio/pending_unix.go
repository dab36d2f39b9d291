//go:build !windows

package fileio

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

func newReplacement(directory, path string) (replacement, error) {
	if len(filepath.Base(path)) > maxStem {
		return newPlainReplacement(directory, path)
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(directory),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}
