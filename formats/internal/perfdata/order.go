package perfdata

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/list"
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
	// changes has those that are applied, and then those that wait.
	changes []change
	applied int
	sorted  bool
	// canRepeat says that there can be a second pass, for which past keeps the changes that have left that list.
	canRepeat bool
	past      [][]change
	foreseen  bool
}

// foresee takes all the changes of the recording from an earlier pass.
func (q *sequencer) foresee(earlier *sequencer) {
	q.changes, q.foreseen = slices.Concat(append(earlier.past, earlier.changes)...), true
	q.applyUntil(noTime)
}

// mustRepeat says that this pass is good only for its changes.
func (q *sequencer) mustRepeat() bool {
	return q.canRepeat && (q.processes.Late > 0 || q.originMoved())
}

func (q *sequencer) queue(c change) {
	if q.foreseen {
		return
	}
	if len(q.changes) == cap(q.changes) && q.applied > len(q.changes)/2 {
		if q.canRepeat {
			q.past = append(q.past, slices.Clone(q.changes[:q.applied]))
		}
		q.changes, q.applied = slices.Delete(q.changes, 0, q.applied), 0
	}
	q.changes, q.sorted, q.sinceChange = list.Append(q.changes, c), false, 0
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
		slices.SortStableFunc(q.changes[q.applied:], func(a, b change) int { return cmp.Compare(a.time, b.time) })
		q.sorted = true
	}
	for ; q.applied < len(q.changes) && q.changes[q.applied].time <= time; q.applied++ {
		c := q.changes[q.applied]
		if q.selection != nil {
			q.rename(c)
		}
		switch c.kind {
		case mapChange:
			q.processes.Map(c.time, c.pid, *c.mapping)
		case forkChange:
			q.processes.Fork(c.time, c.pid, c.parent)
		case execChange:
			q.processes.Exec(c.time, c.pid)
		}
	}
}
