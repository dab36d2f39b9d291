// Package locate finds binaries and their debug files by build id.
package locate

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"github.com/profconv/profconv/internal/objfile"
	"github.com/profconv/profconv/plugins"
)

// Config says where to look.
type Config struct {
	Binaries         []string
	DebugDirectories []string
	Debuginfod       bool
}

// Locator serves plugins.Env.FindBinary.
type Locator struct {
	given []candidate
}

type candidate struct {
	path, buildID     string
	hasCode, hasDWARF bool
}

func inspect(path string) (candidate, error) {
	f, err := objfile.Open(path)
	if err != nil {
		return candidate{}, err
	}
	defer f.Close()
	return candidate{path, f.BuildID, f.HasCode(), f.HasDWARF()}, nil
}

// New checks the binaries that were given. Warnings go to env.
func New(config Config, env *plugins.Env) (*Locator, error) {
	l := &Locator{}
	for _, path := range config.Binaries {
		c, err := inspect(path)
		if err != nil {
			return nil, err
		}
		l.given = append(l.given, c)
	}
	return l, nil
}

// Find returns the files that fit a query.
func (l *Locator) Find(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
	var found plugins.Binary
	for _, c := range l.given {
		fits := objfile.SameBuildID(c.buildID, query.BuildID)
		if c.buildID == "" || query.BuildID == "" {
			fits = query.BuildID == "" && (filepath.Base(c.path) == path.Base(query.Path) || query.Path == "" && len(l.given) == 1)
		}
		if fits && (found.Path == "" || c.hasCode) {
			found.Path = c.path
		}
		if fits && (found.DebugPath == "" || c.hasDWARF) {
			found.DebugPath = c.path
		}
	}
	if found.Path != "" {
		return found, nil
	}
	if len(l.given) == 0 && filepath.IsAbs(query.Path) {
		if c, err := inspect(query.Path); err == nil && (query.BuildID == "" || objfile.SameBuildID(c.buildID, query.BuildID)) {
			return plugins.Binary{Path: c.path, DebugPath: c.path, InPlace: true}, nil
		}
	}
	return found, fmt.Errorf("%w: %s", plugins.ErrNoBinary, query.Path)
}
