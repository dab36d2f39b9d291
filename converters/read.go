package converters

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// batch is the inputs of one format.
type batch struct {
	reader *choice
	inputs []plugins.Input
}

func (r *run) read(ctx context.Context) (*symbolmap.Map, error) {
	batches, err := r.sortInputs(ctx)
	if err != nil {
		return nil, err
	}
	merged := &symbolmap.Map{}
	for _, b := range batches {
		readBatch := r.readBatch
		if r.EqualWeight {
			readBatch = r.readEqually
		}
		if err := readBatch(ctx, b, merged); err != nil {
			return nil, err
		}
		if err := r.checkRecordingsStay(b, merged); err != nil {
			return nil, err
		}
		r.listRead(b)
	}
	r.log.sortNotes()
	if merged.Parts() == 0 {
		return nil, r.noData(batches)
	}
	if r.EqualWeight {
		r.restoreTotal(merged)
	}
	return merged, r.settle(merged, describeInputs(batches[0].inputs))
}

func (r *run) readBatch(ctx context.Context, b batch, merged *symbolmap.Map) error {
	m, err := b.reader.Read(ctx, r.env(b.reader.values, "read "+b.reader.Name), b.inputs)
	if err != nil || m == nil {
		return err
	}
	return r.merge(merged, m, b.inputs)
}

// merge adds what was read from some inputs. If it does not mix with what came before, those count as damaged.
func (r *run) merge(merged, m *symbolmap.Map, inputs []plugins.Input) error {
	parts, name := m.Parts(), describeInputs(inputs)
	if err := merged.Merge(m); err != nil {
		if !r.SkipDamaged {
			return fmt.Errorf("%s does not mix with %s: %w", name, r.sourceOf(parts), err)
		}
		for _, input := range inputs {
			if err := r.env(nil, "").Damaged(input, fmt.Errorf("it does not mix with %s: %w", r.sourceOf(parts), err)); err != nil {
				return err
			}
		}
		return nil
	}
	for part := symbolmap.SamplesPart; part <= symbolmap.AddressesPart; part <<= 1 {
		if parts&part != 0 && r.sources[part] == "" {
			r.sources[part] = name
		}
	}
	return nil
}

// equalTotal is what each input is scaled to at first. It is so large that rounding does not matter,
// and leaves room for 2^18 inputs or weights. The real total is known only after the last input.
const equalTotal = 1 << 45

// readEqually reads one input at a time, so memory does not grow with their number.
func (r *run) readEqually(ctx context.Context, b batch, merged *symbolmap.Map) error {
	for i, input := range b.inputs {
		env, factor := r.env(b.reader.values, ""), input.Weight
		env.Report = func(m plugins.Message) {
			if m.Kind == plugins.ProgressMessage {
				m.Count, m.Total = uint64(i), uint64(len(b.inputs))
			}
			r.log.record("read "+b.reader.Name, m)
		}
		input.Weight = 1
		m, err := b.reader.Read(ctx, env, []plugins.Input{input})
		if err != nil {
			return err
		}
		if m == nil {
			continue
		}
		if total := weight.Total(m); total > 0 {
			r.largestTotal = max(r.largestTotal, total)
			m.Scale(weight.Ratio(symbolmap.Multiply(equalTotal, factor), total))
		}
		if err := r.merge(merged, m, b.inputs[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// restoreTotal leaves each input with the total of the largest.
func (r *run) restoreTotal(merged *symbolmap.Map) {
	if r.largestTotal == 0 {
		return
	}
	scale := weight.Ratio(r.largestTotal, equalTotal)
	merged.Scale(func(n uint64) uint64 {
		if n == math.MaxUint64 {
			return n // still saturated, for the warning
		}
		return scale(n)
	})
	r.env(nil, "").Notef("every input is scaled to a total of %s, that of the largest", textio.Number(r.largestTotal))
}

func (r *run) listRead(b batch) {
	skipped := map[string]bool{}
	for _, skip := range r.log.result().Skipped {
		skipped[skip.Input] = true
	}
	read := Reading{Format: b.reader.Name}
	for _, input := range b.inputs {
		if !skipped[input.Name] {
			read.Inputs = append(read.Inputs, input.Name)
		}
	}
	if read.Inputs != nil {
		r.log.Read = append(r.log.Read, read)
	}
}

func (r *run) noData(batches []batch) error {
	switch skipped := r.log.result().Skipped; {
	case len(r.log.Read) > 0:
		return fmt.Errorf("%s: there is no profile data in it; check that the program ran and that it was profiled", describeInputs(batches[0].inputs))
	case len(skipped) == 1:
		return fmt.Errorf("%s: %s, and there is no other input; profile the program again", skipped[0].Input, skipped[0].Reason)
	}
	return errors.New("no input holds any data; check the paths, and that the profiled program ended normally")
}

func describeInputs(inputs []plugins.Input) string {
	if len(inputs) == 1 {
		return inputs[0].Name
	}
	return fmt.Sprintf("%s (and %d more)", inputs[0].Name, len(inputs)-1)
}

// sortInputs finds the format of each input and groups them, in the order of first appearance.
func (r *run) sortInputs(ctx context.Context) ([]batch, error) {
	files, err := r.expandInputs()
	if err != nil {
		return nil, err
	}
	env := r.env(nil, "")
	inputs, readers := make([]plugins.Input, len(files)), make([]*plugins.Plugin, len(files))
	buffers := make([][]byte, env.Threads())
	err = parallel.For(ctx, env.Threads(), len(files), func(worker, i int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]byte, plugins.HeadSize)
		}
		input, head, err := r.peek(files[i], buffers[worker])
		if err == nil && len(head) == 0 {
			r.log.skipEmpty(input.Name)
			return nil
		}
		if err == nil {
			inputs[i] = input
			readers[i], err = r.detect(head)
		}
		if err != nil {
			return env.Damaged(input, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var batches []batch
	for i, p := range readers {
		if p == nil {
			continue
		}
		at := slices.IndexFunc(batches, func(b batch) bool { return b.reader.Plugin == p })
		if at < 0 {
			reader := r.reader
			if reader == nil {
				if reader, err = configure(p, "", r.ReadOptions); err != nil {
					return nil, err
				}
			}
			at, batches = len(batches), append(batches, batch{reader: reader})
		}
		batches[at].inputs = append(batches[at].inputs, inputs[i])
	}
	return batches, nil
}

func (r *run) detect(head []byte) (*plugins.Plugin, error) {
	if r.reader != nil {
		return r.reader.Plugin, nil
	}
	if p := r.catalog.find(func(p *plugins.Plugin) bool { return p.Read != nil && p.Detect != nil && p.Detect(head) }); p != nil {
		return p, nil
	}
	if bytes.HasPrefix(head, []byte("\x7fELF")) {
		return nil, errors.New("it is a binary, not a profile; give it with --binary")
	}
	return nil, fmt.Errorf("it is in no known format: it starts with %s; if it is a profile, name its format with --from (%s)",
		textio.Excerpt(head[:min(len(head), 16)]), r.catalog.names(reading.able))
}
