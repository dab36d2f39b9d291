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
