package check

import (
	"bytes"
	"context"
	"io"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// goEdges asks the reader what Go's compiler takes from a pprof file, and notes why Go would refuse it.
func (v *Verdict) goEdges(ctx context.Context, p Profile) (*symbolmap.Map, error) {
	env, err := plugins.NewEnv(p.Pprof, compiler.PprofFormat+":go-edges", plugins.Env{SkipDamaged: true, Report: func(m plugins.Message) {
		if m.Kind == plugins.DamagedMessage {
			v.problemf("%s", m.Text)
		}
	}})
	if err != nil {
		return nil, err
	}
	// Go undoes no other compression.
	open := func() (io.ReadCloser, error) {
		if inflate.IsGzip(p.File) {
			return inflate.NewStream(bytes.NewReader(p.File), p.File)
		}
		return io.NopCloser(bytes.NewReader(p.File)), nil
	}
	return p.Pprof.Read(ctx, env, []plugins.Input{{Name: p.Path, Weight: 1, Open: open}})
}
