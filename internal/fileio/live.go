package fileio

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// Live follows the pipes of a run that a recorder is writing to. Ctrl-C reaches the whole pipeline, and is meant for the recorder.
type Live struct {
	// Recognises reports whether the first bytes of a pipe are those of a recorder that ends its data on Ctrl-C.
	Recognises func(head []byte) bool

	lock  sync.Mutex
	open  int
	ended time.Time
}

type liveKey struct{}

// Attach returns a context under which [Watch] reports to l.
func (l *Live) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, liveKey{}, l)
}

// Recording reports whether such a pipe is open, or was within the given time.
func (l *Live) Recording(within time.Duration) bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.open > 0 || time.Since(l.ended) < within
}

// Watch returns r, which reports to the [Live] of the context if there is one and r is a pipe.
func Watch(ctx context.Context, r io.Reader) io.Reader {
	live, attached := ctx.Value(liveKey{}).(*Live)
	if f, isFile := r.(*os.File); attached && isFile {
		if info, err := f.Stat(); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			return &watched{Reader: r, live: live}
		}
	}
	return r
}

type watched struct {
	io.Reader
	live          *Live
	started, open bool
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.live.lock.Lock()
	defer w.live.lock.Unlock()
	if !w.started && w.live.Recognises(p[:n]) {
		w.open = true
		w.live.open++
	}
	if w.started = true; w.open && err != nil {
		w.open, w.live.ended = false, time.Now()
		w.live.open--
	}
	return n, err
}
