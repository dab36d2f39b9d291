package samplebinary

import (
	"context"
	"io"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func readAll(open func([]byte) (*file, error)) func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
	return plugins.ReadEach(func(_ context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		f, err := open(data)
		if err != nil {
			return nil, err
		}
		m, d := &symbolmap.Map{Samples: f.kind}, decoder{file: f}
		if err := d.decode(&m.Samples); err != nil {
			return nil, err
		}
		for _, name := range f.listed {
			m.Samples.List(name)
		}
		sample.WarnOfVTables(env, d.vtableSites)
		for _, section := range f.unknown {
			env.Warnf("unknown-section", 1, "%s has a section of the unknown type %d, which is left out; a newer profconv may know it", input.Name, uint64(section))
		}
		return m, nil
	})
}
