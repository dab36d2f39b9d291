package plugins

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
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
			families []*family
			finished atomic.Uint64
		)
		held := make([][]Message, len(inputs))
		err := parallel.For(ctx, env.Threads(), len(inputs), func(_, i int) error {
			m, messages, err := readOne(ctx, *env, len(inputs), inputs[i], read)
			if len(inputs) > 1 {
				env.Progress(finished.Add(1), uint64(len(inputs)))
			}
			if err != nil {
				return env.Damaged(inputs[i], err)
			}
			lock.Lock()
			defer lock.Unlock()
			held[i], families = messages, join(families, m, i)
			return nil
		})
		if err != nil || len(families) == 0 {
			return &symbolmap.Map{}, err
		}
		kept, err := keepLargest(env, inputs, families)
		if err != nil {
			return nil, err
		}
		for _, i := range kept.inputs {
			for _, message := range held[i] {
				env.report(message)
			}
		}
		return kept.merged, nil
	}
}

// family is inputs that mix with each other.
type family struct {
	merged *symbolmap.Map
	inputs []int
}

func join(families []*family, m *symbolmap.Map, input int) []*family {
	for _, f := range families {
		if f.merged.Merge(m) == nil {
			f.inputs = append(f.inputs, input)
			return families
		}
	}
	return append(families, &family{m, []int{input}})
}

// keepLargest treats the inputs outside the largest family as damaged.
func keepLargest(env *Env, inputs []Input, families []*family) (*family, error) {
	for _, f := range families {
		slices.Sort(f.inputs)
	}
	slices.SortFunc(families, func(a, b *family) int { return cmp.Or(len(b.inputs)-len(a.inputs), a.inputs[0]-b.inputs[0]) })
	kept := families[0]
	for _, f := range families[1:] {
		cause := kept.merged.Merge(f.merged)
		if cause == nil {
			kept.inputs = append(kept.inputs, f.inputs...)
			continue
		}
		for _, i := range f.inputs {
			if !env.SkipDamaged {
				return nil, fmt.Errorf("%s does not mix with %s: %w", inputs[i].Name, inputs[kept.inputs[0]].Name, cause)
			}
			if err := env.Damaged(inputs[i], fmt.Errorf("it does not mix with %s: %w", inputs[kept.inputs[0]].Name, cause)); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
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
