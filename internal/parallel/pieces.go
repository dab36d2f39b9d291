package parallel

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
)

// Chunks is [For] over runs of at most size indexes, for work that is small for each.
func Chunks(ctx context.Context, threads, n, size int, work func(worker, start, end int) error) error {
	return For(ctx, threads, (n+size-1)/size, func(worker, i int) error { return work(worker, i*size, min((i+1)*size, n)) })
}

// Tasks is [For] over different pieces of work.
func Tasks(ctx context.Context, threads int, tasks ...func() error) error {
	return For(ctx, threads, len(tasks), func(_, i int) error { return tasks[i]() })
}

// Do runs tasks that cannot fail side by side. If one panics, so does Do, as a plain loop would.
func Do(tasks ...func()) {
	if err := For(context.Background(), runtime.GOMAXPROCS(0), len(tasks), func(_, i int) error { tasks[i](); return nil }); err != nil {
		panic(err)
	}
}

// Parts is [Chunks] on all processors, for work that cannot fail. Each goroutine has a state of its own, and those that got work are returned.
func Parts[T any](n, size int, work func(state *T, start, end int)) []*T {
	states := make([]*T, runtime.GOMAXPROCS(0))
	err := Chunks(context.Background(), len(states), n, size, func(worker, start, end int) error {
		if states[worker] == nil {
			states[worker] = new(T)
		}
		work(states[worker], start, end)
		return nil
	})
	if err != nil {
		panic(err)
	}
	return slices.DeleteFunc(states, func(state *T) bool { return state == nil })
}

// InTurn is [For] for work whose end must be in order: a goroutine prepares an index, waits until all before it are finished, and finishes it.
func InTurn(ctx context.Context, threads, n int, prepare, finish func(worker, i int) error) error {
	ended := make([]chan struct{}, n)
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	var finished atomic.Int64
	// Every index that was taken must end, as the next waits for it.
	return For(context.WithoutCancel(ctx), threads, n, func(worker, i int) (err error) {
		defer close(ended[i])
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := prepare(worker, i); err != nil {
			return err
		}
		// Waking a thread takes longer than most turns.
		const patience = 1000
		for spins := 0; spins < patience && finished.Load() < int64(i); spins++ {
			runtime.Gosched()
		}
		if i > 0 {
			<-ended[i-1]
		}
		if finished.Load() < int64(i) {
			return nil // an earlier one has failed
		}
		if err = finish(worker, i); err == nil {
			finished.Add(1)
		}
		return err
	})
}

// Write is [Chunks] for output. Each run is appended to a buffer of its worker, and written in its turn.
func Write(ctx context.Context, threads, n, size int, w io.Writer, appendRun func(buffer []byte, start, end int) ([]byte, error)) error {
	buffers := make([][]byte, threads)
	return InTurn(ctx, threads, (n+size-1)/size, func(worker, run int) (err error) {
		buffers[worker], err = appendRun(buffers[worker][:0], run*size, min((run+1)*size, n))
		return err
	}, func(worker, _ int) error {
		_, err := w.Write(buffers[worker])
		return err
	})
}
