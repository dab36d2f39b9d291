package instrindexed

import (
	"context"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// readAll also names the functions of a heap profile, which the format knows only by GUID, from the counters and from --binary.
func readAll(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
	m, err := plugins.ReadEach(read)(ctx, env, inputs)
	if err != nil || m.Heap.NumFrames() == 0 {
		return m, err
	}
	var counted []string
	for f := range m.Counters.Functions() {
		_, symbol := names.SplitLocal(f.Name)
		counted = append(counted, symbol)
	}
	return m, frames.NameHeap(ctx, env, &m.Heap, counted...)
}
