package symbolize

import (
	"context"
	"errors"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func symbolizeHeap(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
	raw := &m.HeapAddresses
	addresses := make([]symbolmap.HeapAddress, raw.NumFrames())
	for id := range addresses {
		addresses[id] = raw.Frame(symbolmap.FrameID(id))
	}
	chains, err := frames.HeapChains(ctx, env, addresses, &m.Heap)
	if err != nil {
		return err
	}
	all := raw.Len()
	dropped := m.Heap.AddSymbolized(raw, chains)
	if dropped == all {
		return errors.New("no allocation has a frame that the debug information describes; give the program and its libraries with --binary, " +
			"built with -g -fdebug-info-for-profiling -fno-omit-frame-pointer")
	}
	env.Tally("allocation stacks", "attributed", uint64(all-dropped))
	env.Tally("allocation stacks", "dropped: no frame is symbolized", uint64(dropped))
	return nil
}
