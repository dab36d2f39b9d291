package symbolmap

import "slices"

// backlog keeps a huge symbol from taking quadratic time when its entries come out of order. Such entries are
// appended to their list and found by an index, until something needs the order. Few symbols ever have one.
type backlog struct {
	// late holds, for each list, the places of the entries that follow its sorted part.
	late [lists]map[Frame]int
	// versions finds the other versions of the symbol by checksum, once there are many.
	versions map[uint64]*Symbol
}

type list int

const (
	countList list = iota
	targetList
	inlinedList
	lists
)

// maxWalk is the most entries that are moved, or versions that are passed, for the sake of one.
const maxWalk = 512

// find looks for a key among the late entries of a list. If it is not there, it returns the length of the sorted part.
func (b *backlog) find(l list, length int, key Frame) (int, bool) {
	if i, found := b.late[l][key]; found {
		return i, true
	}
	return length - len(b.late[l]), false
}

func (s *Symbol) needBacklog() *backlog {
	if s.backlog == nil {
		s.backlog = &backlog{}
	}
	return s.backlog
}

// place returns where to insert a new entry that belongs at i.
func (s *Symbol) place(l list, length, i int, key Frame) int {
	if length-i <= maxWalk && (s.backlog == nil || s.backlog.late[l] == nil) {
		return i
	}
	b := s.needBacklog()
	if b.late[l] == nil {
		b.late[l] = map[Frame]int{}
	}
	b.late[l][key] = length
	return length
}

// sort puts the lists in order. It writes nothing to a symbol that is in order, which goroutines may share.
func (s *Symbol) sort() {
	if s.backlog != nil {
		s.clearBacklog()
	}
}

func (s *Symbol) clearBacklog() {
	s.counts = sortLate(s.counts, len(s.backlog.late[countList]), compareCounts,
		func(c count, n int) (uint64, bool) { return c.at.key(), n == 0 })
	s.targets = sortLate(s.targets, len(s.backlog.late[targetList]), compareTargets,
		func(t Target, n int) (uint64, bool) { return wordOfSite(t.At, &t.Name, n) })
	s.inlined = sortLate(s.inlined, len(s.backlog.late[inlinedList]), compareInlinees,
		func(callee inlinee, n int) (uint64, bool) { return wordOfSite(callee.at, &callee.symbol.name, n) })
	s.backlog = nil
}

func sortLate[T any](items []T, late int, compare func(T, T) int, word func(T, int) (uint64, bool)) []T {
	if late == 0 {
		return items
	}
	sorted := len(items) - late
	tail := slices.Clone(items[sorted:])
	sortByWords(tail, word, compare)
	return mergeSorted(items[:sorted], tail, compare, nil) // no two entries are equal
}

// findVersion returns s or its other version with that checksum, or nil.
func (s *Symbol) findVersion(checksum uint64) *Symbol {
	if s.Checksum != checksum && s.backlog != nil && s.backlog.versions != nil {
		return s.backlog.versions[checksum]
	}
	passed := 0
	for version := s; version != nil; version = version.conflict {
		if version.Checksum == checksum {
			return version
		}
		passed++
	}
	if passed > maxWalk {
		versions := make(map[uint64]*Symbol, passed)
		for version := s.conflict; version != nil; version = version.conflict {
			versions[version.Checksum] = version
		}
		s.needBacklog().versions = versions
	}
	return nil
}

// addVersion takes a copy, as the caller of Merge may fill its symbol anew.
func (s *Symbol) addVersion(version Symbol) {
	version.conflict, s.conflict = s.conflict, &version
	if s.backlog != nil && s.backlog.versions != nil {
		s.backlog.versions[version.Checksum] = &version
	}
}
