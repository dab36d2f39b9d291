package perfcount

import (
	"math"

	"github.com/profconv/profconv/symbolmap"
)

// memo counts the entries that it has met before by their virtual addresses, so they need no resolving, and a call
// into a library ends no run. It holds all that a small program does, and little of a large one: see BenchmarkMemo.
type memo struct {
	table *memoTable
	// records say what the key of each slot stands for.
	records []branchRecord
	// spaces numbers those that have keys. tag is the part that the current one has in them, or zero.
	spaces map[Space]uint64
	space  Space
	tag    uint64
	// missed counts the samples that it has not known whole.
	missed int
	// total is at least the sum of the counts, so that none needs a check for overflow.
	total uint64
}

const (
	memoSlots = 1 << 13
	// A memo is worth its pages after firstMisses. One that is full may be of processes that have ended, so it starts anew after lastMisses.
	firstMisses = 1 << 6
	lastMisses  = 1 << 17
)

// memoKey is an entry in its setting.
type memoKey struct {
	from, to uint64
	// setting has the flags in their places and, between and above those, the length of the range, a mark, and the number of the space.
	setting uint64
}

const (
	keptFlags   = Mispredicted | NotTaken | speculationMask
	longestKept = 1<<(SpeculationPosition-1) - 1
	oldestMark  = 1 << (NotTakenPosition - 1)
	spaceShift  = NotTakenPosition + 1
)

type memoSlot struct {
	memoKey
	count uint64
}

// memoTable has few collisions, each of which the processor mispredicts, and yet its slots lie close together.
type memoTable struct {
	// numbers lead to slots, of which the first is empty.
	numbers [math.MaxUint16 + 1]uint16
	slots   [memoSlots]memoSlot
}

func (m *memo) hasRoom() bool { return len(m.records)+len(m.spaces) < memoSlots }

// enter precedes a sample whose entries have that weight together, and reports whether the memo can serve it.
func (m *memo) enter(space Space, weight uint64) bool {
	if m.total = symbolmap.Add(m.total, weight); m.table == nil || m.total == math.MaxUint64 {
		return false
	}
	if space != m.space || m.tag == 0 {
		if m.space, m.tag = space, m.spaces[space]; m.tag == 0 && m.hasRoom() {
			m.tag = uint64(len(m.spaces)+1) << spaceShift
			m.spaces[space] = m.tag
		}
	}
	return m.tag != 0
}

func (k memoKey) home(multiplier uint64) uint16 {
	return uint16((k.setting + 4*(k.from+8*k.to)) * multiplier >> 48)
}

// before returns what the key of the oldest of some entries needs. Start is the target of the branch before, if there is one.
func (m *memo) before(entries BranchStack, start uint64, isOldest bool) (_, tag uint64) {
	if isOldest {
		from, _, _ := decodeBranch((*[BranchSize]byte)(entries[len(entries)-BranchSize:]))
		return from, m.tag | oldestMark
	}
	return start, m.tag
}

// add counts the oldest entries for as long as it knows them, and returns the bytes that are left.
// It calls nothing and is given its two large constants, so that all it needs stays in registers.
//
//go:noinline
func (t *memoTable) add(entries BranchStack, start, tag, n, multiplier, mask uint64) (left int) {
	_ = t.numbers[0] // one check for nil
	for ; len(entries) >= BranchSize; entries = entries[:len(entries)-BranchSize] {
		from, to, flags := decodeBranch((*[BranchSize]byte)(entries[len(entries)-BranchSize:]))
		length := from - start
		if length > longestKept {
			break
		}
		key := memoKey{from, to, flags&mask + tag + 2*length}
		i := key.home(multiplier)
		at := &t.slots[t.numbers[i]%memoSlots]
		for at.setting != key.setting || at.from != from || at.to != to {
			if at.setting == 0 {
				return len(entries)
			}
			i++
			at = &t.slots[t.numbers[i]%memoSlots]
		}
		at.count += n
		start, tag = to, tag&^oldestMark
	}
	return len(entries)
}

// learn notes the record that an unknown entry has given. It passes over one that depends on more than the branch before it.
func (m *memo) learn(entry BranchStack, start, tag uint64, s branchRecord, older []branchRecord) {
	from, to, flags := decodeBranch((*[BranchSize]byte)(entry))
	if from == 0 || from-start > longestKept || len(older) > 0 && !runsForwards(older[0].to, s.from) {
		return
	}
	key := memoKey{from, to, flags&keptFlags + tag + 2*(from-start)}
	i := key.home(goldenRatio)
	for m.table.numbers[i] != 0 {
		i++
	}
	m.table.numbers[i], m.table.slots[len(m.records)].memoKey = uint16(len(m.records)), key
	m.records = append(m.records, s)
}

// miss follows a sample that the memo has not known whole.
func (c *Counter) miss() {
	switch m := &c.memo; {
	case m.table == nil && m.missed == firstMisses:
		m.table, m.spaces, m.records = &memoTable{}, map[Space]uint64{}, make([]branchRecord, 1, memoSlots)
		clear(m.table.numbers[:]) // as in list.Zeros
	case m.missed == lastMisses:
		c.flushMemo()
	default:
		m.missed++
	}
}

// flushMemo moves the counts of the memo to the tables, and empties it.
func (c *Counter) flushMemo() {
	m := &c.memo
	if m.table == nil {
		return
	}
	for i, s := range m.records {
		if at := &m.table.slots[i]; at.count > 0 {
			if c.records.add(s, at.count); at.setting&Mispredicted != 0 {
				c.mispredicted.add([]branchRecord{{from: s.from, to: s.to}}, at.count)
			}
		}
	}
	clear(m.table.numbers[:])
	clear(m.table.slots[:len(m.records)])
	clear(m.spaces)
	m.records, m.tag, m.missed, m.total = m.records[:1], 0, 0, 0
}
