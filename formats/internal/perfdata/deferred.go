package perfdata

import (
	"bytes"
	"slices"

	"github.com/profconv/profconv/internal/cursor"
)

// With perf record --call-graph fp,defer, a call chain ends in a cookie. Its frames of user space follow in a record of their
// own when the thread leaves the kernel, which may be much later, and in the buffer of another processor, so earlier in the file.

// userChain is the frames that belong to a cookie. Once it is settled it does not change.
type userChain struct {
	frames []byte
	// settled says that the frames have come, or are no longer waited for.
	settled bool
}

// deferredSample is a sample that has left its block to wait.
type deferredSample struct {
	sample
	record []byte
	user   *userChain
}

// generationSize is the bytes of samples and chains after which the cookies of the generation before are forgotten.
const generationSize = 16 << 20

// deferrals pairs samples with their chains, in the order of the file and so whatever the threads do.
type deferrals struct {
	young, old map[uint64]*userChain
	youngSize  int
	waiting    []deferredSample
	// unpaired counts the samples whose chain never came.
	unpaired uint64
}

func (d *deferrals) chainOf(cookie uint64, size int) *userChain {
	const overhead = 64
	if d.youngSize += size + overhead; d.young == nil || d.youngSize > generationSize {
		for _, forgotten := range d.old {
			forgotten.settled = true
		}
		d.young, d.old, d.youngSize = map[uint64]*userChain{}, d.young, 0
	}
	if known := d.old[cookie]; known != nil {
		return known
	}
	if d.young[cookie] == nil {
		d.young[cookie] = &userChain{}
	}
	return d.young[cookie]
}

// readChain takes a PERF_RECORD_CALLCHAIN_DEFERRED.
func (d *deferrals) readChain(c *cursor.Cursor) {
	cookie := c.U64()
	frames := c.Bytes(8 * uint64(c.Count(c.U64(), 8)))
	if chain := d.chainOf(cookie, len(frames)); !chain.settled {
		chain.frames, chain.settled = append([]byte{}, frames...), true
	}
}

// setAside reports whether a sample ends in a cookie, and if so keeps a copy of it in its block.
func (d *deferrals) setAside(order byteOrder, b *block, s sample, record []byte) bool {
	chain, _, _ := order.cutChain(s.event, record[s.event.fixedSize:])
	if len(chain) < cookieSize || order.u64(chain[len(chain)-cookieSize:]) != contextDeferred {
		return false
	}
	b.deferred = append(b.deferred, deferredSample{s, bytes.Clone(record), d.chainOf(order.u64(chain[len(chain)-8:]), len(record))})
	return true
}

// exchange takes the deferred samples of a block, and gives it those that need wait no longer. At the end, that is all.
func (d *deferrals) exchange(b *block, atEnd bool) {
	d.waiting, b.deferred = append(d.waiting, b.deferred...), b.deferred[:0]
	d.waiting = slices.DeleteFunc(d.waiting, func(s deferredSample) bool {
		if !s.user.settled && !atEnd {
			return false
		}
		if b.deferred = append(b.deferred, s); s.user.frames == nil {
			d.unpaired++
		}
		return true
	})
}
