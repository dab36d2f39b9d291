package perfdata

import (
	"context"
	"errors"
	"io"
	"math/bits"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/formats/internal/spe"
	"github.com/profconv/profconv/internal/cursor"
)

// timer turns the ticks in a trace into the times of perf's records.
type timer struct {
	shift, multiplier, zero uint64
	// A counter of fewer than 64 bits has the mask, and counts on from start.
	start, mask uint64
}

// readTimer takes a PERF_RECORD_TIME_CONV.
func readTimer(c *cursor.Cursor) timer {
	t := timer{shift: c.U64() & 63, multiplier: c.U64(), zero: c.U64(), mask: 1<<64 - 1}
	if c.Len() >= 18 {
		start, mask, _, isShort := c.U64(), c.U64(), c.U8(), c.U8()
		if isShort != 0 {
			t.start, t.mask = start, mask
		}
	}
	return t
}

func (t *timer) timeOf(ticks uint64) uint64 {
	high, low := bits.Mul64(t.start+(ticks-t.start)&t.mask, t.multiplier)
	return t.zero + (high<<1<<(63-t.shift&63) | low>>(t.shift&63))
}

// traceDecoder counts the records of buffers for one goroutine.
type traceDecoder struct {
	operations perfcount.Operations
	// records leaves out the damaged ones. Ownerless are those of user space whose process is not known.
	records, notRetired, ownerless, damaged uint64
	// newest has the last time on each processor, and asked the processes that were looked up.
	newest map[int32]uint64
	asked  map[int32]bool

	packets spe.Decoder
	chunk   []byte
	// The space at hand holds for the records of thread during a time.
	thread   int64
	during   perfcount.Interval
	hasOwner bool
	// These serve a selection.
	process perfcount.Process
	passed  perfcount.Passed
	// The next decoder is another core's.
	_ [64]byte
}

// decodeBuffer returns the number of bytes at its end that are the start of a record.
func (d *traceDecoder) decodeBuffer(t *trace, b buffer, source io.ReaderAt) (left uint64, err error) {
	if d.chunk == nil {
		d.chunk = make([]byte, blockSize)
	}
	if d.asked == nil {
		d.newest, d.asked = map[int32]uint64{}, map[int32]bool{}
	}
	d.during = perfcount.Interval{First: 1} // empty
	var rest []byte
	for r, unread := io.NewSectionReader(source, int64(b.offset), int64(b.size)), b.size; unread > 0; {
		if t.ctx.Err() != nil {
			return 0, context.Cause(t.ctx)
		}
		kept := copy(d.chunk, rest)
		n, err := readFull(r, d.chunk[kept:])
		if err != nil {
			return 0, err
		}
		if n == 0 {
			return 0, errors.New("it shrank while it was read; run again when nothing writes to it")
		}
		rest, unread = d.decodeRecords(t, &b, d.chunk[:kept+n]), unread-uint64(n)
	}
	return uint64(len(rest)), nil
}

func (d *traceDecoder) decodeRecords(t *trace, b *buffer, data []byte) (rest []byte) {
	var r spe.Record
	var newest uint64
	usesTicks := t.timer.multiplier != 0 && !t.events.untimed
	for found := false; ; {
		if data, found = d.packets.Next(data, &r); !found {
			d.newest[b.cpu] = max(d.newest[b.cpu], newest)
			return data
		}
		if r.Damaged {
			d.damaged++
			continue
		}
		if d.records++; !r.Retired() && t.selection == nil {
			d.notRetired++
			continue
		}
		time, timed := b.time, usesTicks && r.Ticks != 0
		if timed {
			time = t.timer.timeOf(r.Ticks)
			newest = time
		}
		if r.Thread != d.thread || !d.during.Holds(time) {
			d.lookUp(t, b, r.Thread, time, timed)
		}
		if t.selection != nil && !d.choose(t.selection, &r, time) {
			continue
		}
		if !d.hasOwner && int64(r.PC) >= 0 {
			d.ownerless++
		}
		d.operations.Add(r.PC, r.Target, flagsOf(&r))
	}
}

// choose reports whether a record counts, after it has been taken for one that does.
func (d *traceDecoder) choose(s *perfcount.Selection, r *spe.Record, time uint64) bool {
	if !s.Takes(time, d.process, 1, &d.passed) {
		d.records--
		return false
	}
	if !r.Retired() {
		d.notRetired++
	}
	return r.Retired()
}

func flagsOf(r *spe.Record) (flags uint64) {
	if !r.IsBranch() {
		return 0
	}
	if flags = perfcount.Taken; r.NotTaken() {
		flags = perfcount.NotTaken
	}
	if r.Mispredicted() {
		flags |= perfcount.Mispredicted
	}
	return flags
}

// lookUp enters the address space of a record. One without a time of its own has that of its buffer, and also sees what is mapped later.
func (d *traceDecoder) lookUp(t *trace, b *buffer, thread int64, time uint64, timed bool) {
	const nobody = perfcount.KernelPID
	d.thread, d.during = thread, perfcount.Always
	pid, known := t.threads.processOf(b, thread, time, timed, &d.during)
	if d.hasOwner = known; !known {
		pid = nobody
	} else if t.events.anonymous {
		pid = 0
	}
	space := t.processes.During(time, pid, &d.during)
	if !timed {
		space, d.during = space.Or(t.processes.During(noTime, pid, &perfcount.Interval{})), perfcount.Interval{First: time, Last: time}
	}
	if d.asked[pid] = true; t.selection != nil {
		d.process = perfcount.Process{PID: pid, Name: t.selection.NameOf(time, pid)}
	}
	d.operations.Enter(space)
}
