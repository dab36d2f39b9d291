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

// Write is [Chunks] for output. Each run is appended to a buffer of its worker, and written in its turn.
func Write(ctx context.Context, threads, n, size int, w io.Writer, appendRun func(buffer []byte, start, end int) ([]byte, error)) error {
	buffers, ended := make([][]byte, threads), make([]chan struct{}, (n+size-1)/size)
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	var written atomic.Int64
	// Every run that was taken must end, as the next waits for it.
	return Chunks(context.WithoutCancel(ctx), threads, n, size, func(worker, start, end int) (err error) {
		run := start / size
		defer close(ended[run])
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if buffers[worker], err = appendRun(buffers[worker][:0], start, end); err != nil {
			return err
		}
		if run > 0 {
			<-ended[run-1]
		}
		if written.Load() < int64(run) {
			return nil // an earlier run has failed
		}
		if _, err = w.Write(buffers[worker]); err == nil {
			written.Add(1)
		}
		return err
	})
}
