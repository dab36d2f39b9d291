package locate

import (
	"context"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/plugins"
)

// WithDebugFile returns a binary that the user has named, though maybe not with --binary, and its debug file.
// That is looked for beside the binary, and then by its build id wherever env may look.
func WithDebugFile(ctx context.Context, env *plugins.Env, path string) (plugins.Binary, error) {
	found := plugins.Binary{Path: path, DebugPath: path}
	file, err := objfile.Open(path)
	if err != nil {
		return found, err
	}
	query, described := plugins.BinaryQuery{BuildID: file.BuildID, Path: path}, file.HasDWARF()
	if file.Close(); described {
		return found, nil
	}
	beside, err := New(Config{Binaries: []string{path}}, env)
	if err != nil {
		return found, err
	}
	for _, find := range []func(context.Context, plugins.BinaryQuery) (plugins.Binary, error){beside.Find, env.FindBinary} {
		if other, err := find(ctx, query); err == nil && other.DebugPath != path && !other.ByName {
			found.DebugPath = other.DebugPath
			break
		}
	}
	return found, context.Cause(ctx)
}
