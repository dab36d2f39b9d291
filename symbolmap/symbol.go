package symbolmap

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Position is a place in a function.
type Position struct {
	// Offset is the line less the function's first line, or the id of a pseudo probe.
	Offset uint32
	// Discriminator tells apart blocks that share an offset.
	Discriminator uint32
}

// Compare orders positions by offset, then discriminator.
func (p Position) Compare(q Position) int { return cmp.Compare(p.key(), q.key()) }

func (p Position) key() uint64 { return uint64(p.Offset)<<32 | uint64(p.Discriminator) }

// Attributes are LLVM's notes on a calling context, with LLVM's values.
type Attributes uint32

// The attributes of a symbol.
const (
	WasInlined Attributes = 1 << iota
	ShouldBeInlined
	DuplicatedIntoBase
)

// Symbol is a function, or a copy of one inlined at a call site: a node of the inline tree.
type Symbol struct {
	// Total is the weight of the symbol with all that is inlined in it. It is stored, not derived:
	// producers weigh instructions, so it need not be the sum of the counts.
	Total uint64
	// Head is the number of times that the function was entered.
	Head uint64
	// Checksum identifies the control-flow graph that probe ids refer to. Zero means none.
	Checksum   uint64
	Attributes Attributes

	name     string
	counts   []count
	targets  []Target
	inlined  []inlinee
	vtables  map[Frame]uint64
	conflict *Symbol // the same function under another checksum, until Settle
	backlog  *backlog
}

type count struct {
	at Position
	n  uint64
}

// Target is the number of calls from a position to a function that was not inlined there, or through a vtable.
type Target struct {
	At    Position
	Name  string
	Count uint64
}

type inlinee struct {
	at     Position
	symbol *Symbol
}

func compareCounts(a, b count) int { return a.at.Compare(b.at) }

func compareTargets(a, b Target) int { return compareSites(a.At, &a.Name, b.At, b.Name) }

func compareInlinees(a, b inlinee) int {
	return compareSites(a.at, &a.symbol.name, b.at, b.symbol.name)
}

// Name returns the function's linkage name, which may be one from [NameOfGUID].
func (s *Symbol) Name() string { return s.name }

// Len returns the number of positions with a count, of call targets, and of inlined symbols.
func (s *Symbol) Len() (counts, targets, inlined int) {
	return len(s.counts), len(s.targets), len(s.inlined)
}

// Grow makes room for that many more entries, for a reader that knows how many will come.
func (s *Symbol) Grow(counts, targets, inlined int) {
	s.counts, s.targets, s.inlined = grow(s.counts, counts), grow(s.targets, targets), grow(s.inlined, inlined)
}

// grow spares a new list the cost of copying an old one.
func grow[T any](list []T, n int) []T {
	if list == nil && n > 0 {
		return make([]T, 0, n)
	}
	return slices.Grow(list, n)
}

// Counts yields the counts by position. A count of zero means cold; a missing position, unknown.
func (s *Symbol) Counts() iter.Seq2[Position, uint64] {
	return func(yield func(Position, uint64) bool) {
		s.sort()
		for _, c := range s.counts {
			if !yield(c.at, c.n) {
				return
			}
		}
	}
}

// Count returns the count at a position, and whether there is one.
func (s *Symbol) Count(at Position) (uint64, bool) {
	if i, found := s.findCount(at); found {
		return s.counts[i].n, true
	}
	return 0, false
}

// AddCount adds n to the count at a position.
func (s *Symbol) AddCount(at Position, n uint64) {
	c := s.countAt(at)
	*c = Add(*c, n)
}

// RaiseCount makes the count at a position at least n.
func (s *Symbol) RaiseCount(at Position, n uint64) {
	c := s.countAt(at)
	*c = max(*c, n)
}

// SetCount makes the count at a position n.
func (s *Symbol) SetCount(at Position, n uint64) { *s.countAt(at) = n }

// DeleteCount makes a position unknown: it removes its count and its call targets. It leaves s.Total alone.
func (s *Symbol) DeleteCount(at Position) {
	s.sort()
	if i, found := s.findCount(at); found {
		s.counts = slices.Delete(s.counts, i, i+1)
		first, end := s.findTargetsAt(at)
		s.targets = slices.Delete(s.targets, first, end)
	}
}

func (s *Symbol) findCount(at Position) (int, bool) {
	key := at.key()
	low, high := 0, len(s.counts)
	if s.backlog != nil {
		var late bool
		if high, late = s.backlog.find(countList, high, Frame{At: at}); late {
			return high, true
		}
	}
	if high == 0 || s.counts[high-1].at.key() < key {
		return high, false
	}
	if s.counts[high-1].at == at {
		return high - 1, true
	}
	for low < high {
		if middle := (low + high) / 2; s.counts[middle].at.key() < key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, s.counts[low].at == at
}

func (s *Symbol) countAt(at Position) *uint64 {
	if n := len(s.counts); s.backlog == nil && (n == 0 || s.counts[n-1].at.key() < at.key()) {
		s.counts = append(s.counts, count{at: at}) // as files have them
		return &s.counts[n].n
	}
	i, found := s.findCount(at)
	if !found {
		i = s.place(countList, len(s.counts), i, Frame{At: at})
		s.counts = slices.Insert(s.counts, i, count{at: at})
	}
	return &s.counts[i].n
}

// Targets yields the call targets by position, then name.
func (s *Symbol) Targets() iter.Seq[Target] {
	return func(yield func(Target) bool) {
		s.sort()
		for _, target := range s.targets {
			if !yield(target) {
				return
			}
		}
	}
}

// TargetsAt yields the targets of the calls at one position, by name.
func (s *Symbol) TargetsAt(at Position) iter.Seq[Target] {
	return func(yield func(Target) bool) {
		s.sort()
		first, end := s.findTargetsAt(at)
		slices.Values(s.targets[first:end])(yield)
	}
}

// findTargetsAt needs s to be sorted.
func (s *Symbol) findTargetsAt(at Position) (first, end int) {
	first, _ = s.findTarget(at, "")
	end = first
	for end < len(s.targets) && s.targets[end].At == at {
		end++
	}
	return first, end
}

// AddTarget adds n calls from a position to a function. The position gets a count of zero if it has none.
func (s *Symbol) AddTarget(at Position, name string, n uint64) {
	if i, found := s.findTarget(at, name); found {
		s.targets[i].Count = Add(s.targets[i].Count, n)
	} else {
		s.countAt(at)
		i = s.place(targetList, len(s.targets), i, Frame{name, at})
		s.targets = slices.Insert(s.targets, i, Target{at, name, n})
	}
}

// findTarget, like the other searches, is spelled out: merging spends its time here, and a callback doubles it.
func (s *Symbol) findTarget(at Position, name string) (int, bool) {
	low, high := 0, len(s.targets)
	if s.backlog != nil {
		var late bool
		if high, late = s.backlog.find(targetList, high, Frame{name, at}); late {
			return high, true
		}
	}
	for low < high {
		middle := (low + high) / 2
		switch order := compareSites(s.targets[middle].At, &s.targets[middle].Name, at, name); {
		case order == 0:
			return middle, true
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// compareSites takes the first name by pointer, as fetching it is dear and mostly needless.
func compareSites(at Position, name *string, otherAt Position, otherName string) int {
	switch {
	case at.key() < otherAt.key():
		return -1
	case at != otherAt:
		return 1
	case *name == otherName:
		return 0
	}
	return strings.Compare(*name, otherName)
}

// DeleteTargets removes the call targets for which drop returns true.
func (s *Symbol) DeleteTargets(drop func(Target) bool) {
	s.sort()
	s.targets = slices.DeleteFunc(s.targets, drop)
}

// Inlined yields the symbols inlined directly into s, by call site, then name.
func (s *Symbol) Inlined() iter.Seq2[Position, *Symbol] {
	return func(yield func(Position, *Symbol) bool) {
		s.sort()
		for _, callee := range s.inlined {
			if !yield(callee.at, callee.symbol) {
				return
			}
		}
	}
}

// Inline returns the symbol of that name inlined at a call site, and creates it if there is none.
func (s *Symbol) Inline(at Position, name string) *Symbol {
	i, found := s.findInlined(at, name)
	if !found {
		i = s.place(inlinedList, len(s.inlined), i, Frame{name, at})
		s.inlined = slices.Insert(s.inlined, i, inlinee{at, &Symbol{name: name}})
	}
	return s.inlined[i].symbol
}

// FindInlined returns the symbol of that name inlined at a call site, or nil.
func (s *Symbol) FindInlined(at Position, name string) *Symbol {
	if i, found := s.findInlined(at, name); found {
		return s.inlined[i].symbol
	}
	return nil
}

func (s *Symbol) findInlined(at Position, name string) (int, bool) {
	low, high := 0, len(s.inlined)
	if s.backlog != nil {
		var late bool
		if high, late = s.backlog.find(inlinedList, high, Frame{name, at}); late {
			return high, true
		}
	}
	for low < high {
		middle := (low + high) / 2
		switch order := compareSites(s.inlined[middle].at, &s.inlined[middle].symbol.name, at, name); {
		case order == 0:
			return middle, true
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// DeleteInlined removes the inlined symbols for which drop returns true. It leaves s.Total alone.
func (s *Symbol) DeleteInlined(drop func(at Position, callee *Symbol) bool) {
	s.sort()
	s.inlined = slices.DeleteFunc(s.inlined, func(callee inlinee) bool { return drop(callee.at, callee.symbol) })
}

// Tree yields s and every symbol inlined in it at any depth, each before those inlined in it.
func (s *Symbol) Tree() iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) { s.walk(yield) }
}

func (s *Symbol) walk(yield func(*Symbol) bool) bool {
	if !yield(s) {
		return false
	}
	s.sort()
	for _, callee := range s.inlined {
		if !callee.symbol.walk(yield) {
			return false
		}
	}
	return true
}
