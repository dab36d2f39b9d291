package plugins

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// ReadEach makes a [Plugin.Read] out of a function that reads one input. It opens the inputs, reads
// several at once, applies weights, merges, reports progress, and names the file in errors.
func ReadEach(read func(ctx context.Context, env *Env, input Input, r io.Reader) (*symbolmap.Map, error),
) func(context.Context, *Env, []Input) (*symbolmap.Map, error) {
	return func(ctx context.Context, env *Env, inputs []Input) (*symbolmap.Map, error) {
		var (
			lock     sync.Mutex
			merged   = &symbolmap.Map{}
			first    = map[symbolmap.Parts]string{}
			finished atomic.Uint64
		)
		err := parallel.For(ctx, env.Threads(), len(inputs), func(_, i int) error {
			input := inputs[i]
			m, held, err := readOne(ctx, *env, len(inputs), input, read)
			if len(inputs) > 1 {
				env.Progress(finished.Add(1), uint64(len(inputs)))
			}
			if err != nil {
				return env.Damaged(input, err)
			}
			for _, message := range held {
				env.report(message)
			}
			lock.Lock()
			defer lock.Unlock()
			parts := m.Parts()
			if err := merged.Merge(m); err != nil {
				return fmt.Errorf("%s does not mix with %s: %w", input.Name, first[parts], err)
			}
			for some := range symbolmap.AddressesPart << 1 {
				if some&parts != 0 && first[some] == "" {
					first[some] = input.Name
				}
			}
			return nil
		})
		return merged, err
	}
}

// readOne holds back the reader's messages, so that a damaged input leaves no trace in the summary.
func readOne(ctx context.Context, env Env, inputs int, input Input,
	read func(context.Context, *Env, Input, io.Reader) (*symbolmap.Map, error),
) (m *symbolmap.Map, held []Message, err error) {
	var lock sync.Mutex
	outer := env
	env.Jobs = max(1, env.Threads()/inputs)
	env.Report = func(message Message) {
		if message.Kind != ProgressMessage {
			lock.Lock()
			defer lock.Unlock()
			held = append(held, message)
		} else if inputs == 1 {
			outer.report(message)
		}
	}
	r, err := input.Open()
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	if err := parallel.Guard(func() (err error) { m, err = read(ctx, &env, input, r); return err }); err != nil {
		return nil, nil, err
	}
	if m == nil {
		m = &symbolmap.Map{}
	}
	if input.Weight > 1 {
		m.Scale(func(n uint64) uint64 { return symbolmap.Multiply(n, input.Weight) })
	}
	return m, held, nil
}
