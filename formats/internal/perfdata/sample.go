package perfdata

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/cursor"
)

var errShortSample = errors.New("a sample is too short for the fields of its event; copy the file again, or record again")

// The PERF_CONTEXT_* marks in a call chain say whose frames follow.
const (
	contextKernel   = 1<<64 - 128
	contextUser     = 1<<64 - 512
	contextDeferred = 1<<64 - 640
	firstContext    = 1<<64 - 4095
)

// cookieSize is that of the end of a chain that is deferred: contextDeferred and the cookie.
const cookieSize = 16

// decoder counts the samples of blocks for one goroutine.
type decoder struct {
	order   byteOrder
	worker  int
	stacks  bool
	periods bool
	sample  perfcount.Sample // its frames are reused
	swapped perfcount.BranchStack
	joined  []byte // a call chain and its deferred part
}

func (d *decoder) count(b *block) error {
	for i := range b.samples {
		if s := &b.samples[i]; !d.countSample(s, b.data[s.start:s.end], nil) {
			return errShortSample
		}
	}
	for i := range b.deferred {
		if s := &b.deferred[i]; !d.countSample(&s.sample, s.record, s.user.frames) {
			return errShortSample
		}
	}
	return nil
}

func (d *decoder) countSample(s *sample, record, deferred []byte) (ok bool) {
	if !d.decode(s.event, record, deferred) {
		return false
	}
	counter := &s.event.byWorker[d.worker]
	if *counter == nil {
		*counter = &perfcount.Counter{}
	}
	d.sample.Space = s.space
	(*counter).Add(&d.sample, 1)
	return true
}

// cut takes n items from the start of data. A cursor would cost a fifth of the counting of a sample.
func cut(data []byte, n, size uint64) (items, rest []byte, ok bool) {
	if n > maxRecordSize || n*size > uint64(len(data)) {
		return nil, nil, false
	}
	return data[:n*size], data[n*size:], true
}

// cutChain follows a sample from the end of its fixed fields to that of its call chain.
func (o byteOrder) cutChain(e *event, fields []byte) (chain, rest []byte, ok bool) {
	if e.has(sampleRead) {
		c := o.cursor("a sample", fields)
		if skipCounterValues(&c, e.readFormat); c.Err() != nil {
			return nil, nil, false
		}
		fields = c.Rest()
	}
	switch {
	case !e.has(sampleCallchain):
		return nil, fields, true
	case len(fields) < 8:
		return nil, nil, false
	}
	return cut(fields[8:], o.u64(fields), 8)
}

// decode follows PERF_RECORD_SAMPLE as far as the branch stack. The fields after that are of no use to us.
// Deferred is the frames that its cookie stands for.
func (d *decoder) decode(e *event, record, deferred []byte) (ok bool) {
	chain, rest, ok := d.order.cutChain(e, record[e.fixedSize:])
	if len(deferred) > 0 {
		d.joined = append(append(d.joined[:0], chain[:len(chain)-8]...), deferred...)
		chain = d.joined
	} else if len(chain) >= cookieSize && d.order.u64(chain[len(chain)-cookieSize:]) == contextDeferred {
		chain = chain[:len(chain)-cookieSize]
	}
	if ok && e.has(sampleRaw) {
		if ok = len(rest) >= 4; ok {
			_, rest, ok = cut(rest[4:], uint64(d.order.u32(rest)), 1)
		}
	}
	var branches []byte
	if ok && e.has(sampleBranchStack) {
		header := 8
		if e.branchType&branchHWIndex != 0 {
			header += 8
		}
		if ok = len(rest) >= header; ok {
			branches, _, ok = cut(rest[header:], d.order.u64(rest), perfcount.BranchSize)
		}
	}
	s, use := &d.sample, e.branchUse()
	s.IP, s.Frames, s.Branches = 0, s.Frames[:0], nil
	if e.has(sampleIP) {
		s.IP = d.order.u64(record[e.ipAt:])
	}
	if s.Period = 0; d.periods {
		if e.has(samplePeriod) {
			s.Period = d.order.u64(record[e.fixedSize-8:])
		}
		s.Period = cmp.Or(s.Period, e.period)
	}
	if d.stacks && (e.has(sampleCallchain) || use == openCalls) {
		d.decodeChain(chain, d.order.miscOf(record)&miscMode, use == openCalls)
	}
	switch {
	case use == allBranches:
		s.Branches = d.littleEndian(branches)
	case use == openCalls && d.stacks:
		// An entry has the call itself. One byte on stands in for the return address, from which users step back by one.
		for ; len(branches) > 0; branches = branches[perfcount.BranchSize:] {
			if call := d.order.u64(branches); call != 0 {
				s.Frames = append(s.Frames, call+1)
			}
		}
	}
	return ok
}

// skipCounterValues passes a struct read_format.
func skipCounterValues(c *cursor.Cursor, format uint64) {
	const times, perValue, group = 1<<0 | 1<<1, 1<<2 | 1<<4, 1 << 3
	values := uint64(1)
	if format&group != 0 {
		values = c.U64()
	}
	c.Skip(8 * uint64(bits.OnesCount64(format&times)))
	size := 8 + 8*bits.OnesCount64(format&perValue)
	c.Skip(uint64(c.Count(values, size) * size))
}

// decodeChain starts the frames with the sampled instruction. The chain's own idea of that gives way,
// as it is less precise, unless the chain starts elsewhere: in user space, for a sample of the kernel.
func (d *decoder) decodeChain(chain []byte, mode uint16, userLeafOnly bool) {
	s := &d.sample
	s.Frames = append(s.Frames, s.IP)
	var context uint64
	for first := true; len(chain) > 0; chain = chain[8:] {
		address := d.order.u64(chain)
		if address >= firstContext {
			if context = address; context == contextDeferred {
				context = contextUser
			}
			continue
		}
		if !first || mode == modeKernel && context == contextUser || mode == modeUser && context == contextKernel {
			s.Frames = append(s.Frames, address)
		}
		if first = false; userLeafOnly && context == contextUser {
			break
		}
	}
}

func (d *decoder) littleEndian(entries []byte) perfcount.BranchStack {
	if !d.order.big {
		return entries
	}
	for d.swapped = d.swapped[:0]; len(entries) > 0; entries = entries[perfcount.BranchSize:] {
		field := func(position, width int) uint64 {
			return d.order.field(d.order.u64(entries[16:]), position, width) << position
		}
		flags := field(perfcount.MispredictedPosition, 1) | field(perfcount.SpeculationPosition, perfcount.SpeculationWidth) | field(perfcount.NotTakenPosition, 1)
		d.swapped = d.swapped.Append(d.order.u64(entries), d.order.u64(entries[8:]), flags)
	}
	return d.swapped
}
