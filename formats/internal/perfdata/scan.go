package perfdata

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// maxWorkers is as many as one reader keeps busy. Each has tables of its own.
const maxWorkers = 4

// scanner makes one pass over the records. Goroutines take turns to read a block and find
// its samples, and then decode and count those side by side.
type scanner struct {
	env    *plugins.Env
	order  byteOrder
	events eventList
	parts  []part
	// unfinished says that perf did not end normally.
	unfinished bool
	// trailing is the bytes after the last section of a file.
	trailing uint64
	// stacks says that call stacks are wanted.
	stacks bool
	// started is when the recording began, in seconds since 1970. Only perf record -k notes it.
	started uint64

	// lock guards all that follows, and events.
	lock sync.Mutex
	sequencer
	deferrals deferrals
	stopped   bool
	free      []*block
	buffers   buffers
	// done and total measure progress through parts.
	done, total uint64
	// clock is the newest time so far or, where there are no times, the number of records.
	clock                    uint64
	lostRecords, lostSamples uint64
	strays                   uint64 // samples of no event
	// abandoned is the bytes after the last whole record, where that is no error.
	abandoned uint64
	trace     uint32 // the kind of hardware trace, if there is one
	spe       *trace
	timer     timer
}

func newScanner(env *plugins.Env, order byteOrder, w window) *scanner {
	selection, _ := perfcount.NewSelection(env.Options) // the plugin's Check has seen them
	return &scanner{
		env: env, order: order, stacks: env.Options.Flag(perfcount.StacksOption),
		events: eventList{order: order, byID: map[uint64]*event{}}, sequencer: sequencer{window: w, selector: selector{selection: selection, earliest: noTime}},
	}
}

// block is a run of whole records.
type block struct {
	// data lies in buffer. Both are nil while a block waits that can be read again from its origin.
	data, buffer []byte
	origin       extent
	samples      []sample
	deferred     []deferredSample
	newest       uint64 // among the times of the samples
	round        int
}

// sample is a sample record whose fields are not decoded yet.
type sample struct {
	event      *event
	time       uint64
	space      perfcount.Space
	start, end int32
	pid        int32
	guest      bool
}

func (b *block) footprint() int {
	const sampleSize = 56
	return blockSize + sampleSize*cap(b.samples) + min(len(b.deferred), 1)*b.origin.size
}

func (s *scanner) run(ctx context.Context) error {
	for _, p := range s.parts {
		s.total += p.size
	}
	defer func() {
		if len(s.parts) > 0 {
			s.parts[0].close()
		}
	}()
	workers := min(s.env.Threads(), maxWorkers)
	err := parallel.For(ctx, workers, workers, func(_, worker int) error {
		defer s.stop()
		d := decoder{order: s.order, worker: worker, stacks: s.stacks, periods: s.env.Options.Flag(perfcount.PeriodsOption)}
		var b *block
		for ctx.Err() == nil {
			var err error
			if b, err = s.exchange(ctx, b); b == nil {
				return err
			}
			if b.data == nil && len(b.samples) > 0 {
				if b.data, err = b.origin.read(b.buffer); err != nil {
					return err
				}
			}
			if err := d.count(b); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	// A change after the last sample of the file can still be older than it.
	if s.applyUntil(noTime); err == nil && s.spe != nil {
		err = s.spe.finish()
	}
	return err
}

func (s *scanner) stop() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.stopped = true
}

// exchange takes back a block that is counted and returns the next, or nil at the end.
func (s *scanner) exchange(ctx context.Context, counted *block) (*block, error) {
	s.lockWhen(func() bool { return true })
	defer s.lock.Unlock()
	if counted != nil {
		s.free = append(s.free, counted)
		s.takeBuffer(counted)
	}
	s.copyAhead()
	for !s.stopped && len(s.parts) > 0 && !s.ripe() {
		b := s.emptyBlock()
		if err := s.readBlock(ctx, b); err != nil {
			s.stopped = true
			return nil, err
		}
		if s.spe != nil && len(b.samples)+len(b.deferred) == 0 && len(s.parts) > 0 {
			return b, nil // the trace has a window of its own
		}
		if s.hold(b); b.origin.file != nil && (len(s.held) > 1 || !s.ripe()) {
			s.takeBuffer(b)
		}
	}
	if s.stopped || len(s.held) == 0 {
		return nil, nil
	}
	b := s.release()
	if b.buffer == nil {
		b.buffer = s.buffers.take()
	}
	if s.mustRepeat() {
		b.samples, b.deferred = b.samples[:0], b.deferred[:0]
	}
	s.deferrals.exchange(b, len(s.parts) == 0)
	return b, nil
}

func (s *scanner) takeBuffer(b *block) {
	s.buffers.put(b.buffer)
	b.data, b.buffer = nil, nil
}

func (s *scanner) emptyBlock() *block {
	last := len(s.free) - 1
	if last < 0 {
		return &block{}
	}
	b := s.free[last]
	s.free, b.samples, b.deferred, b.newest = s.free[:last], b.samples[:0], b.deferred[:0], 0
	return b
}

// readBlock fills b from the current part, and moves on to the next part at its end.
func (s *scanner) readBlock(ctx context.Context, b *block) error {
	p := &s.parts[0]
	more, err := p.fill(b, &s.buffers)
	if err == nil {
		err = s.split(ctx, p, b)
	}
	if err == nil && !more && !p.rewound {
		err = p.checkEnd(s.order)
	}
	var broken brokenEnd
	// perf does not always flush the last of what it compresses.
	if errors.As(err, &broken) && (s.unfinished || p.inflater != nil && broken.inner) {
		s.abandoned += broken.bytes
		more, p.rewound, err = false, false, nil
	}
	if err != nil && p.path != "" {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	done := s.done + p.consumed()
	if s.spe != nil {
		done -= min(done, s.spe.unread.Load())
	}
	s.env.Progress(done, s.total)
	if !more && !p.rewound {
		p.close()
		s.done, s.parts = s.done+p.size, s.parts[1:]
	}
	return err
}

// split goes through the whole records of a block, and leaves the rest to the next.
func (s *scanner) split(ctx context.Context, p *part, b *block) error {
	at := 0
	for len(b.data)-at >= recordHeaderSize {
		size := s.order.sizeOf(b.data[at:])
		if size < recordHeaderSize {
			return p.impossibleSize(len(b.data)-at, size)
		}
		if size > len(b.data)-at {
			if detect(b.data[at:]) {
				return errJoined
			}
			break
		}
		record := b.data[at : at+size]
		switch s.order.kindOf(record) {
		case recordSample:
			if err := s.noteSample(b, at, record); err != nil {
				return err
			}
		case recordCompressed, recordCompressed2:
			return p.inflateFrom(b.data[at:], s.order, s.spe != nil)
		default:
			// The header of a recording looks like a long record of an unknown type.
			if detect(record) {
				return errJoined
			}
			if err := s.readRecord(ctx, record); err != nil {
				return err
			}
			if p.receive = nil; s.spe != nil && s.order.kindOf(record) == recordAuxtrace {
				if err := s.spe.addBuffer(p, record, b.data[at+size:]); err != nil {
					return err
				}
			}
			payload := s.order.payloadOf(record)
			present := min(payload, uint64(len(b.data)-at-size))
			at, p.toSkip = at+int(present), payload-present
		}
		at += size
	}
	p.rest = append(p.rest, b.data[at:]...)
	return nil
}

func (s *scanner) noteSample(b *block, at int, record []byte) error {
	e := s.events.ofSample(record)
	if e == nil {
		s.strays++
		return nil
	}
	if len(record) < e.fixedSize {
		return errShortSample
	}
	e.Samples++
	b.samples = list.Append(b.samples, sample{})
	found := &b.samples[len(b.samples)-1]
	found.event, found.start, found.end, found.guest = e, int32(at), int32(at+len(record)), isGuest(s.order.miscOf(record))
	if !s.events.anonymous {
		found.pid = int32(s.order.u32(record[e.pidAt:]))
	}
	if s.events.untimed {
		s.clock++
	} else {
		found.time = s.order.u64(record[e.timeAt:])
	}
	if found.time == 0 || found.time == noTime {
		found.time = s.clock
	}
	s.clock, b.newest, s.earliest = max(s.clock, found.time), max(b.newest, found.time), min(s.earliest, found.time)
	if e.defers && s.stacks && s.deferrals.setAside(s.order, b, *found, record) {
		b.samples = b.samples[:len(b.samples)-1]
	}
	return nil
}

func (s *scanner) addChange(c change) {
	if s.events.untimed {
		c.time = s.clock + 1
	}
	s.clock = max(s.clock, c.time)
	if s.events.anonymous && c.pid != perfcount.KernelPID {
		if c.pid = 0; c.kind != mapChange {
			return
		}
	}
	s.queue(c)
}
