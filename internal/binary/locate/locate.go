// Package locate finds binaries and their debug files by build id.
package locate

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/profconv/profconv/internal/binary/debuginfod"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
)

// Config says where to look.
type Config struct {
	Binaries         []string
	DebugDirectories []string
	Debuginfod       bool
}

// Locator serves plugins.Env.FindBinary, from any number of goroutines.
type Locator struct {
	env         *plugins.Env
	given       given
	directories []string
	// system is searched for debug files after directories, without being asked for.
	system string
	// cache is perf's build-id cache, or empty.
	cache string
	// client is nil unless downloads are allowed.
	client *debuginfod.Client

	answers   memo[plugins.BinaryQuery, plugins.Binary]
	files     memo[string, *file]
	layouts   memo[layoutKey, *plugins.Layout]
	downloads memo[download, debuginfod.Result]
}

type download struct {
	id   string
	kind debuginfod.Kind
}

// New checks the binaries and directories that were given. Warnings go to env.
func New(config Config, env *plugins.Env) (*Locator, error) {
	l := &Locator{env: env, directories: config.DebugDirectories, system: "/usr/lib/debug", cache: perfCache()}
	var err error
	if l.given, err = inspectGiven(config.Binaries); err != nil {
		return nil, err
	}
	for _, directory := range l.directories {
		// A search path may list directories that only some machines have.
		if info, err := os.Stat(directory); err != nil {
			env.Warnf("debug-directory-missing", 1, "--debug-file-directory %s: %v", directory, fileio.Cause(err))
		} else if !info.IsDir() {
			return nil, fmt.Errorf("--debug-file-directory %s: it is not a directory; give a file with --binary", directory)
		}
	}
	if config.Debuginfod {
		if l.client, err = debuginfod.FromEnvironment(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Find returns the files that fit a query. If there are none, the error matches plugins.ErrNoBinary
// and says where it looked.
func (l *Locator) Find(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
	query.BuildID = strings.ToLower(query.BuildID)
	query.Path = strings.TrimSuffix(query.Path, objfile.DeletedMark)
	return l.answers.get(ctx, query, func() (plugins.Binary, error) {
		s := search{Locator: l, ctx: ctx, query: query, id: query.BuildID}
		return s.run()
	})
}
