package symbolmap

import (
	"cmp"
	"iter"
	"slices"
)

// Versions yields the function under each of its checksums, in their order. Once [Map.Settle] has
// resolved the conflicts, that is only s. All other methods that read a symbol see only its own version.
func (s *Symbol) Versions() iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		if s.conflict == nil {
			yield(s)
			return
		}
		slices.Values(s.sortedVersions())(yield)
	}
}

// sortedVersions leaves out a version with nothing in it, which only some orders of merging make.
func (s *Symbol) sortedVersions() []*Symbol {
	var versions []*Symbol
	for version := s; version != nil; version = version.conflict {
		if !version.blankVersion() {
			versions = append(versions, version)
		}
	}
	if versions == nil {
		return []*Symbol{s}
	}
	slices.SortFunc(versions, func(a, b *Symbol) int { return cmp.Compare(a.Checksum, b.Checksum) })
	return versions
}

// Version returns the function under a checksum, and creates that version if there is none. A new symbol becomes it.
func (s *Symbol) Version(checksum uint64) *Symbol {
	if s.blank() {
		s.Checksum = checksum
	}
	if version := s.findVersion(checksum); version != nil {
		return version
	}
	s.addVersion(Symbol{name: s.name, Checksum: checksum})
	return s.conflict
}

// DeleteVersions removes the versions for which drop returns true. If that is all, s is left as a new symbol.
func (s *Symbol) DeleteVersions(drop func(version *Symbol) bool) {
	s.link(slices.DeleteFunc(s.sortedVersions(), drop))
}

// link makes s the first of the versions.
func (s *Symbol) link(versions []*Symbol) {
	first := &Symbol{name: s.name}
	for i, version := range slices.Backward(versions) {
		version.sort()
		linked := *version
		if linked.conflict = first; i == len(versions)-1 {
			linked.conflict = nil
		}
		first = &linked
	}
	*s = *first
}

// keepVersions puts the versions in order throughout the tree, so that s is the first.
func (s *Symbol) keepVersions(losses *Losses) {
	if s.conflict != nil {
		s.link(s.sortedVersions())
		losses.Undecided = losses.Undecided || s.conflict != nil
	}
	for version := s; version != nil; version = version.conflict {
		version.sort()
		for _, callee := range version.inlined {
			callee.symbol.keepVersions(losses)
		}
		if version.saturated() {
			losses.Saturated = append(losses.Saturated, s.name)
		}
	}
}

// chooseVersion replaces s by its heaviest version, and returns the weight of the others.
// One without a checksum contradicts none, and is added.
func (s *Symbol) chooseVersion(losses *Losses) (dropped uint64) {
	first := *s
	versions := first.sortedVersions()
	for _, version := range versions {
		version.sort()
	}
	var unchecked *Symbol
	if len(versions) > 1 && versions[0].Checksum == 0 {
		unchecked, versions = versions[0], versions[1:]
	}
	best := versions[0]
	if len(versions) > 1 {
		losses.Checksums = append(losses.Checksums, s.name)
		best = slices.MaxFunc(versions, func(a, b *Symbol) int {
			return cmp.Or(cmp.Compare(a.Total, b.Total), cmp.Compare(a.Checksum, b.Checksum))
		})
	}
	for _, version := range versions {
		if version != best {
			dropped = Add(dropped, version.Total)
		}
	}
	*s = *best
	s.conflict = nil
	if unchecked != nil {
		s.add(unchecked)
	}
	return dropped
}
