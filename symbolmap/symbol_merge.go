package symbolmap

import (
	"maps"
	"slices"
)

// Merge adds the totals, counts, call targets and inlined symbols of other to s, whatever its name,
// and joins their attributes. It takes over other's storage, so other must not be used again until it is overwritten.
// Counts under different checksums are never added: they stay apart until [Map.Settle].
func (s *Symbol) Merge(other *Symbol) {
	if s.blank() {
		name := s.name
		*s = *other
		for version := s; version != nil; version = version.conflict {
			version.name = name
		}
		return
	}
	for other != nil {
		next := other.conflict
		other.name, other.conflict = s.name, nil
		other.sort()
		if version := s.findVersion(other.Checksum); version != nil {
			version.add(other)
		} else {
			s.addVersion(*other)
		}
		other = next
	}
}

func (s *Symbol) blank() bool { return s.conflict == nil && s.blankVersion() }

func (s *Symbol) blankVersion() bool {
	return s.Total|s.Head|s.Checksum == 0 && s.Attributes == 0 && len(s.counts)+len(s.inlined)+len(s.vtables) == 0
}

func (s *Symbol) add(other *Symbol) {
	s.Total = Add(s.Total, other.Total)
	s.Head = Add(s.Head, other.Head)
	s.Attributes |= other.Attributes
	for _, v := range other.VTables() {
		s.AddVTable(v.At, v.Name, v.Count)
	}
	if s.size() > maxWalk+16*other.size() || s.backlog != nil {
		s.addEach(other)
		return
	}
	s.counts = mergeSorted(s.counts, other.counts, compareCounts, func(a *count, b count) { a.n = Add(a.n, b.n) })
	s.targets = mergeSorted(s.targets, other.targets, compareTargets, func(a *Target, b Target) { a.Count = Add(a.Count, b.Count) })
	s.inlined = mergeSorted(s.inlined, other.inlined, compareInlinees, func(a *inlinee, b inlinee) { a.symbol.Merge(b.symbol) })
}

func (s *Symbol) size() int { return len(s.counts) + len(s.targets) + len(s.inlined) }

// addEach adds the entries of other one by one, so that its cost does not follow the size of s.
func (s *Symbol) addEach(other *Symbol) {
	for _, c := range other.counts {
		s.AddCount(c.at, c.n)
	}
	for _, target := range other.targets {
		s.AddTarget(target.At, target.Name, target.Count)
	}
	for _, callee := range other.inlined {
		s.Inline(callee.at, callee.symbol.name).Merge(callee.symbol)
	}
}

// Clone returns a copy of s and of all that is inlined in it.
func (s *Symbol) Clone() *Symbol {
	s.sort()
	clone := *s
	clone.counts = slices.Clone(s.counts)
	clone.targets = slices.Clone(s.targets)
	clone.inlined = slices.Clone(s.inlined)
	clone.vtables = maps.Clone(s.vtables)
	for i := range clone.inlined {
		clone.inlined[i].symbol = clone.inlined[i].symbol.Clone()
	}
	if s.conflict != nil {
		clone.conflict = s.conflict.Clone()
	}
	return &clone
}

// mergeSorted merges b into a. Profiles of one program mostly have the same keys, so it works in
// place and allocates only for keys that a lacks.
func mergeSorted[T any](a, b []T, compare func(T, T) int, add func(*T, T)) []T {
	if len(a) == 0 {
		return b
	}
	missing, i := b[:0], 0
	for _, item := range b {
		order := 1
		for ; i < len(a); i++ {
			if order = compare(a[i], item); order >= 0 {
				break
			}
		}
		if order == 0 {
			add(&a[i], item)
			i++
		} else {
			missing = append(missing, item)
		}
	}
	last := len(a) - 1
	a = append(a, missing...)
	for to, from := len(a)-1, len(missing)-1; from >= 0; to-- {
		if last >= 0 && compare(a[last], missing[from]) > 0 {
			a[to] = a[last]
			last--
		} else {
			a[to] = missing[from]
			from--
		}
	}
	return a
}

// sortAndCombine sorts items and adds up those that compare equal.
func sortAndCombine[T any](items []T, compare func(T, T) int, add func(*T, T)) []T {
	slices.SortFunc(items, compare)
	return combineSorted(items, compare, add)
}

func combineSorted[T any](items []T, compare func(T, T) int, add func(*T, T)) []T {
	combined := items[:0]
	for _, item := range items {
		if last := len(combined) - 1; last >= 0 && compare(combined[last], item) == 0 {
			add(&combined[last], item)
		} else {
			combined = append(combined, item)
		}
	}
	return combined
}

func (s *Symbol) scale(scale func(uint64) uint64) {
	for ; s != nil; s = s.conflict {
		s.Total, s.Head = scale(s.Total), scale(s.Head)
		for i := range s.counts {
			s.counts[i].n = scale(s.counts[i].n)
		}
		for i := range s.targets {
			s.targets[i].Count = scale(s.targets[i].Count)
		}
		for _, v := range s.VTables() {
			s.vtables[Frame{v.Name, v.At}] = scale(v.Count)
		}
		for _, callee := range s.inlined {
			callee.symbol.scale(scale)
		}
	}
}

func (s *Symbol) rename(rename func(string) string) {
	for ; s != nil; s = s.conflict {
		s.sort()
		s.name = rename(s.name)
		for i := range s.targets {
			s.targets[i].Name = rename(s.targets[i].Name)
		}
		vtables := s.VTables()
		s.vtables = nil
		for _, v := range vtables {
			s.AddVTable(v.At, rename(v.Name), v.Count)
		}
		for _, callee := range s.inlined {
			callee.symbol.rename(rename)
		}
		s.targets = sortAndCombine(s.targets, compareTargets, func(a *Target, b Target) { a.Count = Add(a.Count, b.Count) })
		s.inlined = sortAndCombine(s.inlined, compareInlinees, func(a *inlinee, b inlinee) { a.symbol.Merge(b.symbol) })
	}
}
