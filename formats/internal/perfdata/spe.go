package perfdata

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/parallel"
)

// An Arm SPE trace comes in buffers, each the payload of a PERF_RECORD_AUXTRACE. Those of one processor may precede the
// mappings and threads that another has recorded, so buffers wait: those of a file where they lie, and those of a stream in memory.
// Then they are decoded side by side, while no record is read and so nothing that they look up changes.

// traceSPE is the type of its PERF_RECORD_AUXTRACE_INFO.
const traceSPE = 4

// traceWindow is the bytes of a stream's buffers that are held. When it is full, the older half is decoded.
const traceWindow = 40 << 20

// maxWaiting is the number of buffers and context switches, some 50 MB of them, at which buffers no longer wait for the end.
const maxWaiting = 1 << 20

// trace is the SPE trace of a recording.
type trace struct {
	*scanner
	ctx context.Context
	// pmu is the type of its event.
	pmu     uint32
	threads threads

	buffers []buffer
	// held has the bytes of buffers that are not in file, and receiving says that more of the last is to come.
	held      []byte
	receiving bool
	file      io.ReaderAt
	// unread is the bytes of the buffers in file.
	unread     atomic.Uint64
	maxWaiting int

	decoders [maxWorkers]traceDecoder
	// These count the PERF_RECORD_AUX, and those with flags.
	handovers, truncated, collided uint64
}

// buffer is a piece of the trace of one processor or thread.
type buffer struct {
	section
	// time is the newest that was known when it came.
	time     uint64
	round    int
	cpu, tid int32
	inFile   bool
}

// newTrace takes the rest of a PERF_RECORD_AUXTRACE_INFO. Its first version is known by having only two words.
func newTrace(ctx context.Context, s *scanner, c *cursor.Cursor) *trace {
	t := &trace{scanner: s, ctx: ctx, maxWaiting: maxWaiting}
	if c.Skip(4); c.Len() > 16 {
		c.Skip(16) // the version and the size of the header
	}
	if c.Len() >= 8 {
		t.pmu = uint32(c.U64())
	}
	return t
}

// readRecord takes what a record tells of the trace. The cursor is its own copy, after the header.
func (t *trace) readRecord(kind uint32, misc uint16, c cursor.Cursor) error {
	const truncated, collision = 1, 8
	if kind == recordAux {
		c.Skip(16) // the offset and the size
		flags := c.U64()
		t.handovers, t.truncated, t.collided = t.handovers+1, t.truncated+flags&truncated, t.collided+flags&collision/collision
		if !t.events.untimed {
			t.clock = max(t.clock, t.events.timeOf(c.Rest()))
		}
	} else if !isGuest(misc) {
		t.threads.read(&t.events, kind, misc, &c)
	}
	if len(t.buffers)+t.threads.switchCount < t.maxWaiting {
		return nil
	}
	// No record is older than one that came two rounds before it.
	err := t.decode(t.countWhile(func(b buffer) bool { return b.round+2 <= t.round }))
	t.maxWaiting = max(t.maxWaiting, 2*(len(t.buffers)+t.threads.switchCount))
	return err
}

func (t *trace) countWhile(holds func(buffer) bool) (n int) {
	for n < len(t.buffers) && holds(t.buffers[n]) {
		n++
	}
	return n
}

// addBuffer takes a PERF_RECORD_AUXTRACE of a part. Following is all that has been read after the record.
func (t *trace) addBuffer(p *part, record, following []byte) error {
	c := t.order.cursor("a record", record[recordHeaderSize:])
	size := c.U64()
	c.Skip(8 + 8 + 4) // the offset, a reference and the queue
	b := buffer{tid: int32(c.U32()), cpu: int32(c.U32()), time: t.clock, round: t.round}
	if c.Err() != nil {
		return damaged(errors.New("the record of a trace is too short for its fields"))
	}
	if b.inFile = p.whole != nil && p.inflater == nil; b.inFile {
		at := p.consumed() - uint64(len(following))
		b.section, t.file = section{p.start + at, min(size, p.size-at)}, p.whole
		t.buffers = append(t.buffers, b)
		t.unread.Add(b.size)
		return nil
	}
	b.offset = uint64(len(t.held))
	t.buffers, p.receive = append(t.buffers, b), t.receive
	_, err := t.receive(bytes.NewReader(following), size)
	return err
}

// receive adds n bytes to the last buffer, or fewer if r ends.
func (t *trace) receive(r io.Reader, n uint64) (received uint64, err error) {
	for t.receiving = true; received < n; {
		switch size := len(t.held); {
		case size < cap(t.held):
		case size == 0:
			t.held = make([]byte, 0, blockSize)
		case size < traceWindow: // in one step, which leaves no garbage to speak of
			t.held = append(make([]byte, 0, traceWindow), t.held...)
		default:
			if err := t.decode(t.countWhile(func(b buffer) bool { return b.inFile || b.offset < traceWindow/2 })); err != nil {
				return received, err
			}
		}
		room := t.held[len(t.held):cap(t.held)]
		room = room[:min(uint64(len(room)), n-received)]
		size, err := readFull(r, room)
		t.held, received = t.held[:len(t.held)+size], received+uint64(size)
		if t.buffers[len(t.buffers)-1].size += uint64(size); size < len(room) {
			return received, err
		}
	}
	t.receiving = false
	return received, nil
}

// finish decodes all that waits. Every change must have been applied.
func (t *trace) finish() error {
	t.receiving = false
	err := t.decode(len(t.buffers))
	t.held = nil
	return err
}

// decode counts the oldest n buffers, and forgets what only they needed.
func (t *trace) decode(n int) error {
	if n == 0 {
		return nil
	}
	// Changes that have only just come may yet be overtaken by older ones.
	until := uint64(noTime)
	if n < len(t.buffers) {
		until = t.buffers[(n+len(t.buffers))/2].time
	}
	t.applyUntil(until)
	open, last := t.receiving && n == len(t.buffers), t.buffers[n-1]
	var unused uint64
	read, held := t.done, bytes.NewReader(t.held)
	if len(t.parts) > 0 {
		read += t.parts[0].consumed()
	}
	err := parallel.For(t.ctx, min(t.env.Threads(), maxWorkers), n, func(worker, i int) error {
		b, d, source := t.buffers[i], &t.decoders[worker], io.ReaderAt(held)
		if b.inFile {
			source = t.file
			defer func() { t.env.Progress(read-min(read, t.unread.Add(-b.size)), t.total) }()
		}
		if t.mustRepeat() {
			return nil
		}
		left, err := d.decodeBuffer(t, b, source)
		if open && i == n-1 {
			unused = left
		} else if left > 0 {
			d.damaged++
		}
		return err
	})
	if open {
		n--
		t.buffers[n].section = section{last.end() - unused, unused}
	}
	t.buffers = slices.Delete(t.buffers, 0, n)
	t.compact()
	t.settleLookUps()
	return err
}

// compact moves the bytes that are still needed to the start of held.
func (t *trace) compact() {
	start := uint64(len(t.held))
	for i := range t.buffers {
		if b := &t.buffers[i]; !b.inFile {
			start = min(start, b.offset)
			b.offset -= start
		}
	}
	t.held = t.held[:copy(t.held, t.held[start:])]
}

// settleLookUps tells the processes which times have been asked about, so that a change which comes too late is noticed.
func (t *trace) settleLookUps() {
	var newest uint64
	byCPU := map[int32]uint64{}
	for i := range t.decoders {
		for cpu, time := range t.decoders[i].newest {
			newest, byCPU[cpu] = max(newest, time), max(byCPU[cpu], time)
		}
	}
	for i := range t.decoders {
		d := &t.decoders[i]
		for pid := range d.asked {
			t.processes.At(newest, pid)
		}
		d.newest, d.asked = nil, nil
	}
	for cpu, time := range byCPU {
		t.threads.forgetSwitches(cpu, time)
	}
}
