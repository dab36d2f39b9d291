package samplebinary

import (
	"context"
	"errors"
	"io"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func writePlain(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	switch {
	case m.Samples.Probes:
		return errors.New(plainName + " cannot hold the checksums of a probe-based profile; write sample-extbinary")
	case m.Samples.Contexts:
		return errors.New(plainName + " cannot hold calling contexts; write sample-extbinary, or add --step flatten")
	}
	x, err := newIndex(ctx, env.Threads(), &m.Samples, false)
	if err != nil {
		return err
	}
	functions, _, err := x.encodeFunctions(ctx, x.heaviest)
	if err != nil {
		return err
	}
	e := encoder{index: x}
	e.number(sampleprof.BinaryMagic)
	e.number(sampleprof.Version)
	e.summary()
	e.nameTable(false)
	sample.WarnOfExtras(env, plainName, &m.Samples)
	x.warnOfVTables(env)
	sample.WarnOfHashes(env, plainName, e.names.Hashed())
	sample.WarnOfAttributes(env, plainName, e.attributes)
	return writePieces(w, append([][]byte{e.data}, functions...))
}
