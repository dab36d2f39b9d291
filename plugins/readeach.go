package plugins

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/internal/mix"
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
			pool     mix.Pool[[]Message]
			finished atomic.Uint64
		)
		err := parallel.For(ctx, env.Threads(), len(inputs), func(_, i int) error {
			m, held, err := readOne(ctx, *env, len(inputs), inputs[i], read)
			if len(inputs) > 1 {
				env.Progress(finished.Add(1), uint64(len(inputs)))
			}
			if err != nil {
				return env.Damaged(inputs[i], err)
			}
			lock.Lock()
			defer lock.Unlock()
			pool.Add(m, mix.Member[[]Message]{Name: inputs[i].Name, Index: i, Data: held})
			return nil
		})
		if err != nil || len(pool.Groups) == 0 {
			return &symbolmap.Map{}, err
		}
		return keepMajority(env, inputs, &pool)
	}
}

func keepMajority(env *Env, inputs []Input, pool *mix.Pool[[]Message]) (*symbolmap.Map, error) {
	rule := mix.Rule{Skipping: env.SkipDamaged}
	mix.Rank(pool.Groups, rule)
	// A run that compares the inputs of all formats must see each kind by itself, even those that could be merged here.
	largest := pool.Groups[0]
	pool.Take(func(g *mix.Group[[]Message]) bool {
		if g == largest || g.Map.Parts() == 0 || env.SetAside == nil {
			return false
		}
		for _, member := range g.Members {
			env.SetAside(inputs[member.Index])
		}
		return true
	})
	kept, misfits := mix.Majority(pool.Groups, rule)
	for _, misfit := range misfits {
		for _, member := range misfit.Members {
			if err := env.Unmixed(inputs[member.Index], inputs[misfit.With.Index], misfit.Cause); err != nil {
				return nil, err
			}
		}
	}
	for _, member := range kept.Members {
		for _, message := range member.Data {
			env.report(message)
		}
	}
	return kept.Map, nil
}

// readOne holds back the reader's messages, so that a damaged input leaves no trace in the summary.
func readOne(ctx context.Context, env Env, inputs int, input Input,
	read func(context.Context, *Env, Input, io.Reader) (*symbolmap.Map, error),
) (m *symbolmap.Map, held []Message, err error) {
	var lock sync.Mutex
	outer := env
	env.SetAside = nil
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
