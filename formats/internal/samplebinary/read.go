package samplebinary

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"sync"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type opener func(data []byte, pool *namePool) (*file, error)

// reader merges the inputs of one run. Profiles of one program have nearly the same tree, so all threads
// add their files straight into one, and allocate only for what is new. A file with checksums cannot
// be added that way: they come after the counts, and decide whether the counts may be added at all.
type reader struct {
	open    opener
	names   namePool
	buffers sync.Pool

	// lock guards the set of roots and the two names.
	lock   sync.Mutex
	shared symbolmap.Map
	// sharedInput and apartInput name an input that went each way, for errors.
	sharedInput, apartInput string
	// treeLocks guard the trees, by a hash of the root's name.
	treeLocks [256]sync.Mutex
	seed      maphash.Seed
}

func readAll(open opener) func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
	return func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
		r := &reader{open: open, names: namePool{known: sample.Interner{}}, seed: maphash.MakeSeed()}
		r.buffers.New = func() any { return &bytes.Buffer{} }
		m, err := plugins.ReadEach(r.read)(ctx, env, inputs)
		if err != nil {
			return nil, err
		}
		if err := m.Merge(&r.shared); err != nil {
			return nil, fmt.Errorf("%s does not mix with %s: %w", r.apartInput, r.sharedInput, err)
		}
		return m, nil
	}
}

// read returns what it does not add to the shared tree.
func (r *reader) read(_ context.Context, env *plugins.Env, input plugins.Input, in io.Reader) (*symbolmap.Map, error) {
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
	m, d := &symbolmap.Map{Samples: f.kind}, &decoder{file: f, weight: 1}
	if f.kind.Contexts || len(f.metadata) > 0 {
		err = r.decodeApart(d, input, &m.Samples)
	} else {
		err = r.addToShared(d, input, env.SkipDamaged)
	}
	if err != nil {
		return nil, err
	}
	sample.WarnOfVTables(env, d.vtableSites)
	for _, what := range f.unknown {
		env.Warnf("unknown-section", 1, "%s has %s, which is left out; a newer profconv may know it", input.Name, what)
	}
	return m, nil
}

func (r *reader) decodeApart(d *decoder, input plugins.Input, into *symbolmap.Samples) error {
	if err := d.decode(into); err != nil {
		return err
	}
	if into.Probes || into.Contexts {
		r.remember(&r.apartInput, input)
	}
	return nil
}

// addToShared checks the file first if the run may go on without it, as nothing can be taken out again.
func (r *reader) addToShared(d *decoder, input plugins.Input, mayBeSkipped bool) error {
	if mayBeSkipped {
		if err := d.check(); err != nil {
			return err
		}
	}
	r.remember(&r.sharedInput, input)
	d.weight = max(input.Weight, 1)
	return d.eachFunction(func(c *cursor.Cursor, head uint64, name string, _ []symbolmap.Frame) {
		r.lock.Lock()
		s := r.shared.Samples.Root(name)
		r.lock.Unlock()
		treeLock := &r.treeLocks[maphash.String(r.seed, name)%uint64(len(r.treeLocks))]
		treeLock.Lock()
		defer treeLock.Unlock()
		d.function(c, s, head)
	})
}

// remember keeps the name that sorts first, so that a message does not depend on the timing of threads.
func (r *reader) remember(name *string, input plugins.Input) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if *name == "" || input.Name < *name {
		*name = input.Name
	}
}
