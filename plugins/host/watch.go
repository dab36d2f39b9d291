package host

import (
	"fmt"
	"sync/atomic"
	"time"
)

// limit says when a plugin is taken to hang. Zero means never.
type limit struct {
	// total bounds the whole call.
	total time.Duration
	// silent bounds the time without a message.
	silent time.Duration
	// idle bounds the time with neither a message nor use of a processor.
	idle time.Duration
}

// limits has a limit for what should take no time, which is the start and Detect, and one for real work.
type limits struct{ brief, work limit }

func (c Config) effectiveLimits() limits {
	switch {
	case c.limits != nil:
		return *c.limits
	case c.Timeout > 0:
		return limits{limit{total: c.Timeout}, limit{total: c.Timeout}}
	}
	return limits{limit{total: 10 * time.Second}, limit{silent: 10 * time.Minute, idle: 30 * time.Second}}
}

const (
	// tick is the step in which time is counted. Counting steps leaves out the time that the host was suspended.
	tick = 50 * time.Millisecond
	// busyTicks is the processor time, in hundredths of a second, that is more than an idle runtime uses for its timers.
	busyTicks = 10
)

// watch halts a process that breaks a limit during one call.
type watch struct {
	process *Process
	limit   limit
	done    chan struct{}
	// active is set by each message in either direction.
	active atomic.Bool
	// excuses counts the things that the plugin may be waiting for the host to do.
	excuses atomic.Int32
}

func (p *Process) watch(limit limit) *watch {
	w := &watch{process: p, limit: limit, done: make(chan struct{})}
	go w.run()
	return w
}

func (w *watch) stop() { close(w.done) }

// excuse stops the clock until the function that it returns is called.
func (w *watch) excuse() (end func()) {
	w.excuses.Add(1)
	return func() {
		w.active.Store(true)
		w.excuses.Add(-1)
	}
}

func (w *watch) run() {
	const allowMore = "if it needs longer, raise --plugin-timeout"
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var total, silent time.Duration
	var usage usage
	for {
		select {
		case <-w.done:
			return
		case <-ticker.C:
		}
		if w.excuses.Load() > 0 {
			continue
		}
		if total, silent = total+tick, silent+tick; w.active.Swap(false) {
			silent, usage.since = 0, 0
		}
		switch l := w.limit; {
		case l.total > 0 && total >= l.total:
			w.process.halt(fmt.Sprintf("timed out after %v", l.total), allowMore)
		case l.silent > 0 && silent >= l.silent:
			w.process.halt(fmt.Sprintf("hangs: it has sent nothing for %v", l.silent), allowMore)
		case l.idle > 0 && usage.idle(w.process.child.group.Load(), silent, l.idle):
			w.process.halt(fmt.Sprintf("hangs: it has sent nothing and used no processor for %v", l.idle), allowMore)
		default:
			continue
		}
		return
	}
}

// usage is the processor time of a group at some point of a silence.
type usage struct {
	ticks uint64
	// since is that point, or zero if there is none yet.
	since time.Duration
}

// idle reports whether the group has done nothing for the given period. It looks only after a while, as that is slow.
func (u *usage) idle(g *group, silent, period time.Duration) bool {
	if u.since == 0 && silent < period/10 || u.since > 0 && silent < u.since+period {
		return false
	}
	ticks, known := g.processorTicks()
	idle := known && u.since > 0 && ticks-u.ticks < busyTicks
	u.ticks, u.since = ticks, silent
	return idle
}
