package symbolmap

import "slices"

// DeleteCount makes a position unknown: it removes its count and its call targets. It leaves s.Total alone.
func (s *Symbol) DeleteCount(at Position) {
	if i, found := s.findCount(at); found {
		s.counts = slices.Delete(s.counts, i, i+1)
		s.DeleteTargets(func(target Target) bool { return target.At == at })
	}
}
