package samplebinary

import (
	"context"
	"errors"
	"io"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/sampleinfo"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func writePlain(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	switch {
	case m.Samples.Probes:
		return errors.New(plainName + " cannot hold the checksums of a probe-based profile; write sample-extbinary")
	case m.Samples.Contexts:
		return errors.New(plainName + " cannot hold calling contexts; write sample-extbinary, or add --step flatten")
	}
	e := encoder{index: newIndex(&m.Samples)}
	e.number(sampleinfo.BinaryMagic)
	e.number(sampleinfo.Version)
	e.summary()
	e.nameTable(false)
	if e.profiles(sample.Heaviest(&m.Samples)); e.err != nil {
		return e.err
	}
	sample.WarnOfExtras(env, plainName, &m.Samples)
	sample.WarnOfHashes(env, plainName, e.names.Hashed())
	sample.WarnOfAttributes(env, plainName, e.attributes)
	_, err := w.Write(e.data)
	return err
}
