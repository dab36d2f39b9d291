package pprof

import (
	"context"
	"errors"
	"io"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer, forGo bool) error {
	switch parts := m.Parts(); {
	case parts&symbolmap.HeapPart == 0:
	case forGo:
		return errors.New("go build -pgo takes no heap profile; to view it, leave out --for")
	case parts != symbolmap.HeapPart:
		return errors.New("a pprof file is a profile of the heap or of the CPU, and the inputs are of both; convert them separately")
	default:
		p, err := heapProfile(env, &m.Heap)
		if err != nil {
			return err
		}
		return p.Write(w)
	}
	b := newBuilder(forGo)
	if m.Parts()&symbolmap.AddressesPart != 0 {
		if err := addRecording(ctx, env, b, &m.Addresses); err != nil {
			return err
		}
	}
	if m.Parts()&symbolmap.SamplesPart != 0 {
		if err := addSamples(ctx, env, b, &m.Samples); err != nil {
			return err
		}
	}
	switch {
	case forGo && b.edgeWeight() == 0:
		return frames.ErrNoEdges
	case len(b.values) == 0:
		return errors.New("every count of the profile is zero; profile a longer run")
	}
	return b.finish(env).Write(w)
}
