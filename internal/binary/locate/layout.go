package locate

import (
	"context"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

type layoutKey struct {
	code, debug string
	kernel      bool
}

// layoutOf gives the same pointer for the same files, so that equal answers compare equal.
// Symbols are read only for a kernel: it is asked for by perf's name, or linked in the upper half of memory.
func (l *Locator) layoutOf(ctx context.Context, query plugins.BinaryQuery, code, debug *file) (*plugins.Layout, error) {
	high := slices.ContainsFunc(code.segments, func(s plugins.Segment) bool { return s.Executable && int64(s.Address) < 0 })
	key := layoutKey{code.path, debug.path, high || objfile.IsKernelPath(query.Path)}
	return l.layouts.get(ctx, key, func() (layout *plugins.Layout, err error) {
		if !key.kernel {
			return &plugins.Layout{Segments: code.segments}, nil
		}
		err = parallel.Guard(func() error { layout, err = kernelLayout(code.path, debug.path); return err })
		return layout, err
	})
}

func kernelLayout(codePath, debugPath string) (*plugins.Layout, error) {
	code, err := objfile.Open(codePath)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	debug, err := objfile.Open(debugPath)
	if err != nil {
		return nil, err
	}
	defer debug.Close()
	source := objfile.SymbolFile(code, debug)
	symbols, err := source.Symbols()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Path, err)
	}
	return code.Layout(symbols), nil
}
