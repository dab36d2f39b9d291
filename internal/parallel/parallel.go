// Package parallel runs work on several goroutines, and turns their panics into errors.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
)

// For calls work for each index below n, from at most threads goroutines that are numbered from zero.
// After a failure it starts no more work, and returns the error of the lowest index, as a plain loop would.
func For(ctx context.Context, threads, n int, work func(worker, i int) error) error {
	var (
		next     atomic.Int64
		group    sync.WaitGroup
		lock     sync.Mutex
		failedAt = n
		failure  error
	)
	run := func(worker int) {
		var i int
		err := Guard(func() error {
			for {
				if i = int(next.Add(1) - 1); i >= n {
					return nil
				}
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := work(worker, i); err != nil {
					return err
				}
			}
		})
		if err != nil {
			next.Store(int64(n))
			lock.Lock()
			defer lock.Unlock()
			if i < failedAt {
				failedAt, failure = i, err
			}
		}
	}
	for worker := 1; worker < min(threads, n); worker++ {
		group.Go(func() { run(worker) })
	}
	run(0)
	group.Wait()
	return failure
}

// ErrInternal marks a panic that Guard caught. Fuzz targets and fault tests fail on it.
var ErrInternal = errors.New("internal error")

// Guard calls work and returns a panic as an error. That includes the fault of reading
// a mapped file which has shrunk. Every goroutine that touches input runs under it.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("a file shrank or became unreadable while it was read; run again when nothing writes to the inputs")
		default:
			err = fmt.Errorf("%w in %s: %v; please report it, with the input if you can", ErrInternal, panicSite(), cause)
		}
	}()
	return work()
}

// panicSite names the function that panicked. Guard's deferred function must call it directly.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") || !more {
			return fmt.Sprintf("%s, line %d", frame.Function[strings.LastIndexByte(frame.Function, '/')+1:], frame.Line)
		}
	}
}
