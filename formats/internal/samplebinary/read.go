package samplebinary

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type opener func(data []byte, pool *namePool) (*file, error)

// reader merges the inputs of one run. Profiles of one program have nearly the same tree, so all threads
// add their files straight into one set of sums, and allocate only for what is new. A file with checksums cannot
// be added that way: they come after the counts, and decide whether the counts may be added at all.
type reader struct {
	open    opener
	names   namePool
	buffers sync.Pool
	shared  sums
}

func readAll(open opener) func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
	return func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
		r := &reader{open: open, names: namePool{alone: len(inputs) == 1}}
		r.buffers.New = func() any { return &bytes.Buffer{} }
		m, err := plugins.ReadEach(r.read)(ctx, env, inputs)
		if err != nil {
			return nil, err
		}
		if m.Samples.Probes || m.Samples.Contexts {
			return m, nil // the inputs of the shared sums, if any, were the minority
		}
		return m, r.shared.plant(ctx, env.Threads(), r.names.names(), &m.Samples)
	}
}

// read returns what it does not add to the shared sums.
func (r *reader) read(ctx context.Context, env *plugins.Env, input plugins.Input, in io.Reader) (*symbolmap.Map, error) {
	buffer := r.buffers.Get().(*bytes.Buffer)
	defer r.buffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(int(input.Size) + bytes.MinRead)
	if _, err := buffer.ReadFrom(in); err != nil {
		return nil, err
	}
	f, err := r.open(buffer.Bytes(), &r.names)
	if err != nil {
		return nil, err
	}
	m, d := &symbolmap.Map{Samples: f.kind}, &decoder{file: f}
	if r.names.alone || f.kind.Contexts || len(f.metadata) > 0 {
		err = d.decode(ctx, env.Threads(), &m.Samples)
	} else {
		err = r.addToShared(d, input, env.SkipDamaged, &m.Samples)
	}
	if err != nil {
		return nil, err
	}
	env.Version(sampleprof.VersionOf(buffer.Bytes()))
	for _, what := range f.unknown {
		env.Warnf("unknown-section", 1, "%s has %s, which is left out; a newer profconv may know it", input.Name, what)
	}
	return m, nil
}

// addToShared checks the file first if the run may go on without it, as nothing can be taken out again.
// It leaves one empty function in own, by which the input takes part in deciding what mixes.
func (r *reader) addToShared(d *decoder, input plugins.Input, mayBeSkipped bool, own *symbolmap.Samples) error {
	if mayBeSkipped {
		if err := d.eachFunction(func([]byte) {}); err != nil {
			return err
		}
	}
	b := batch{sums: r.shared.upTo(len(r.names.names())), numbers: d.numbers}
	defer b.flush()
	return d.eachFunction(func([]byte) {
		if own.Len() == 0 {
			own.Root(d.names[d.reference])
		}
		if input.Weight > 1 {
			d.weigh(input.Weight)
		}
		b.add(d.reference, d.head, d.entries)
	})
}
