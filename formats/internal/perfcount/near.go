package perfcount

import (
	"math"
	"math/bits"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/symbolmap"
)

// nearSlot holds a record whose addresses share their upper half, as nearly all do, in half the room of a [slot].
type nearSlot struct {
	// edge has the lower halves of the source and the target.
	edge uint64
	// tag has the upper half, and then the length of the range plus one. It is zero if the slot is free.
	tag   uint32
	count uint32
}

const (
	lengthBits = 12
	// noRange is the length, in a tag, of a record that has no start.
	noRange = 1<<lengthBits - 1
	// nearLimit is the first address whose upper half does not fit a tag.
	nearLimit address = 1 << (64 - lengthBits)
)

// near packs a record, if it fits.
func (s branchRecord) near() (packed nearSlot, fits bool) {
	length := s.from - s.start + 1
	if fits = s.from-s.start < noRange-1 && (s.start^s.from)>>32 == 0; s.start == noAddress {
		length, fits = noRange, true
	}
	packed = nearSlot{edge: uint64(s.from)<<32 | uint64(uint32(s.to)), tag: uint32(s.from>>32)<<lengthBits | uint32(length)}
	return packed, fits && s.from < nearLimit && (s.from^s.to)>>32 == 0
}

func (s nearSlot) record() branchRecord {
	upper := address(s.tag>>lengthBits) << 32
	r := branchRecord{noAddress, upper | address(s.edge>>32), upper | address(uint32(s.edge))}
	if length := s.tag & noRange; length != noRange {
		r.start = r.from + 1 - address(length)
	}
	return r
}

func nearHome(edge uint64, tag uint32, shift uint8) int {
	return int((edge + uint64(tag)<<20) * goldenRatio >> (shift & 63))
}

// tally counts records in half the memory of a [table], which makes it faster once that outgrows the cache: see BenchmarkTally.
type tally struct {
	near  []nearSlot // a power of two
	shift uint8
	room  int
	// far has the records that fit no near slot, and the counts that outgrew one.
	far     table
	fetched uint32
}

func (t *tally) empty() bool { return t.near == nil && t.far.slots == nil }

// add counts a record n times, where n is not zero.
func (t *tally) add(s branchRecord, n uint64) {
	if packed, fits := s.near(); fits {
		t.addNear(packed.edge, packed.tag, n)
	} else {
		t.far.add([]branchRecord{s}, n)
	}
}

func (t *tally) addNear(edge uint64, tag uint32, n uint64) {
	if t.room == 0 {
		t.grow()
	}
	home := nearHome(edge, tag, t.shift)
	if at := &t.near[home]; at.edge == edge && at.tag == tag && n <= uint64(math.MaxUint32-at.count) {
		at.count += uint32(n)
		return
	}
	i := home
	for t.near[i].tag != 0 && (t.near[i].tag != tag || t.near[i].edge != edge) {
		i = (i + 1) & (len(t.near) - 1)
	}
	at := &t.near[i]
	if at.tag == 0 {
		at.edge, at.tag = edge, tag
		t.room--
	}
	t.set(at, symbolmap.Add(uint64(at.count), n))
	// The busier of two records gets the place where both are looked for first. The other is still on its way from there.
	if first := &t.near[home]; at.count > first.count {
		*first, *at = *at, *first
	}
}

func (t *tally) set(at *nearSlot, n uint64) {
	if at.count = uint32(n); n > math.MaxUint32 {
		at.count = 0
		t.far.add([]branchRecord{at.record()}, n)
	}
}

func (t *tally) multiply(factor uint64) {
	t.far.multiply(factor)
	for i := range t.near {
		t.set(&t.near[i], symbolmap.Multiply(uint64(t.near[i].count), factor))
	}
}

func (t *tally) grow() {
	old := t.near
	size := 2 * len(old)
	if size < cachedSlots/4 { // each growth touches new pages
		size = max(2*size, 1<<5)
	}
	t.near = list.Zeros[nearSlot](size)
	if t.shift, t.room = uint8(64-bits.TrailingZeros(uint(size))), size/2; size > cachedSlots {
		t.room = size / 4 * 3
	}
	for _, s := range old {
		if s.tag != 0 {
			i := nearHome(s.edge, s.tag, t.shift)
			for t.near[i].tag != 0 {
				i = (i + 1) & (size - 1)
			}
			t.near[i] = s
			t.room--
		}
	}
}

// run is the state of counting entries in which the program runs forwards, as predicted, within one window.
type run struct {
	// bias makes the lower half of a packed address. The others are such halves.
	bias, low, high, start uint64
	// tag is that of a range of one instruction.
	tag uint32
	n   uint32
}

// begin starts the run that follows a branch to start, which w holds, and reports whether its records fit near slots.
func (r *run) begin(w *window, start address, n uint64) bool {
	upper, low := start&^math.MaxUint32, w.pack(w.first)
	r.bias, r.start, r.tag, r.n = w.bias-uint64(upper), uint64(start-upper), uint32(start>>32)<<lengthBits+1, uint32(n)
	r.low, r.high = uint64(max(low, upper)-upper), min(uint64(low)+w.extent-uint64(upper), math.MaxUint32)
	return w.keep != 0 && start < nearLimit && n <= math.MaxUint32
}

// addRun counts the oldest entries for as long as they continue r, and returns the others.
func (t *tally) addRun(r *run, entries BranchStack) BranchStack {
	for {
		left, edge, tag := addRunAtHome(t.near, t.shift, r, entries)
		if tag == 0 {
			return entries[:left]
		}
		t.addNear(edge, tag, uint64(r.n))
		entries, r.start = entries[:left-BranchSize], uint64(uint32(edge))
	}
}

// addRunAtHome is the hottest loop of a conversion. It returns the bytes of entries that are left and, if it has stopped
// only because a record is not where it looks first, that record. It calls nothing, so that all it needs stays in registers.
//
//go:noinline
func addRunAtHome(slots []nearSlot, shift uint8, r *run, entries BranchStack) (left int, edge uint64, tag uint32) {
	start := r.start
	for ; len(entries) >= BranchSize; entries = entries[:len(entries)-BranchSize] {
		from, to, flags := decodeBranch((*[BranchSize]byte)(entries[len(entries)-BranchSize:]))
		from, to = from+r.bias, to+r.bias
		if flags&(Mispredicted|NotTaken|WrongPath) != 0 && (flags&(Mispredicted|NotTaken) != 0 || onWrongPath(flags)) {
			break
		}
		if from-start >= noRange-1 || from > r.high || to > r.high || to < r.low {
			break
		}
		edge, tag := from<<32|to, r.tag+uint32(from-start)
		i := uint(nearHome(edge, tag, shift))
		if i >= uint(len(slots)) {
			return len(entries), edge, tag
		}
		at := &slots[i]
		count := at.count + r.n
		if at.edge != edge || at.tag != tag || count < r.n {
			return len(entries), edge, tag
		}
		at.count, start = count, to
	}
	return len(entries), 0, 0
}

// touch brings the slot of a record into the cache, while other work goes on.
func (t *tally) touch(s branchRecord) {
	if packed, _ := s.near(); len(t.near) > 0 {
		t.fetched += t.near[nearHome(packed.edge, packed.tag, t.shift)].count
	}
}

// fetch brings the slots of a run into the cache. Its misses overlap, where those of counting would wait for each other.
func (t *tally) fetch(r *run, entries BranchStack) {
	slots, shift, start, sum := t.near, t.shift, r.start, t.fetched
	for ; len(entries) >= BranchSize; entries = entries[:len(entries)-BranchSize] {
		from, to, _ := decodeBranch((*[BranchSize]byte)(entries[len(entries)-BranchSize:]))
		from, to = from+r.bias, to+r.bias
		sum += slots[nearHome(from<<32|to, r.tag+uint32(from-start), shift)].count
		start = to
	}
	t.fetched = sum
}
