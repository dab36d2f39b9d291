package perfdata

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/formats/internal/perfcount"
)

// Each processor has its own buffer, and perf copies those out in turn, so a file is not in the order of
// time. Samples need no order among themselves. They only have to wait for the changes of
// address spaces that came before them, and so blocks are held back for a while.

// window says how many bytes are held back. Between least and most, perf's marks for rounds decide:
// no record is older than any that came two rounds before it.
type window struct {
	least, most int
	// calm, if it is set, is the bytes with no change after which nothing is held back.
	calm int
}

var (
	// A file can be read again, so it is worth counting blocks while they are in the cache: that is twice as fast.
	fileWindow   = window{most: 16 << 20, calm: 4 << 20}
	streamWindow = window{least: 4 << 20, most: 48 << 20}
)

type changeKind uint8

const (
	mapChange changeKind = iota
	forkChange
	execChange
	nameChange
)

// change is a record that alters an address space.
type change struct {
	time        uint64
	kind        changeKind
	pid, parent int32
	mapping     *perfcount.Mapping
	name        string
}

// sequencer gives each sample the address space of its time.
type sequencer struct {
	selector
	window    window
	processes perfcount.Processes
	round     int
	held      []*block
	heldSize  int
	// sinceChange is the bytes that have passed since the last change.
	sinceChange int
	// waiting are the changes that have not been applied.
	waiting []change
	sorted  bool
	// canRepeat says that there can be a second pass, for which history keeps all changes.
	canRepeat bool
	history   []change
	foreseen  bool
}

// foresee takes all the changes of the recording from an earlier pass.
func (q *sequencer) foresee(history []change) {
	q.waiting, q.foreseen = history, true
	q.applyUntil(noTime)
}

// mustRepeat says that this pass is good only for its history.
func (q *sequencer) mustRepeat() bool {
	return q.canRepeat && (q.processes.Late > 0 || q.originMoved())
}

func (q *sequencer) queue(c change) {
	if q.foreseen {
		return
	}
	q.waiting, q.sorted, q.sinceChange = append(q.waiting, c), false, 0
	if q.canRepeat {
		q.history = append(q.history, c)
	}
}

func (q *sequencer) hold(b *block) {
	b.round = q.round
	q.held, q.heldSize = append(q.held, b), q.heldSize+b.footprint()
	q.sinceChange = min(q.sinceChange+len(b.data), q.window.calm)
}

// ripe reports whether the oldest block has waited long enough.
func (q *sequencer) ripe() bool {
	switch {
	case len(q.held) == 0:
		return false
	case q.foreseen, q.mustRepeat(), q.heldSize > q.window.most, q.window.calm > 0 && q.sinceChange == q.window.calm:
		return true
	}
	return q.heldSize > q.window.least && q.held[0].round+2 <= q.round
}

// release returns the oldest block, with the spaces of its samples filled in.
func (q *sequencer) release() *block {
	b := q.held[0]
	q.held, q.heldSize = q.held[1:], q.heldSize-b.footprint()
	if len(b.samples)+len(b.deferred) > 0 {
		q.applyUntil(b.newest)
	}
	for i := range b.samples {
		q.place(&b.samples[i])
	}
	for i := range b.deferred {
		q.place(&b.deferred[i].sample)
	}
	if q.selection != nil {
		q.choose(b)
	}
	return b
}

func (q *sequencer) place(s *sample) {
	if !s.guest {
		s.space = q.processes.At(s.time, s.pid)
	}
}

func (q *sequencer) applyUntil(time uint64) {
	if !q.sorted {
		slices.SortStableFunc(q.waiting, func(a, b change) int { return cmp.Compare(a.time, b.time) })
		q.sorted = true
	}
	for ; len(q.waiting) > 0 && q.waiting[0].time <= time; q.waiting = q.waiting[1:] {
		if q.selection != nil {
			q.rename(q.waiting[0])
		}
		switch c := q.waiting[0]; c.kind {
		case mapChange:
			q.processes.Map(c.time, c.pid, *c.mapping)
		case forkChange:
			q.processes.Fork(c.time, c.pid, c.parent)
		case execChange:
			q.processes.Exec(c.time, c.pid)
		}
	}
}
