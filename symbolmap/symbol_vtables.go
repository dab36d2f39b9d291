package symbolmap

import (
	"maps"
	"slices"
)

// AddVTable adds n virtual calls at a position on objects with the vtable of that name.
// The position needs no count, as the call may have been inlined.
func (s *Symbol) AddVTable(at Position, name string, n uint64) {
	if s.vtables == nil {
		s.vtables = map[Frame]uint64{}
	}
	s.vtables[Frame{name, at}] = Add(s.vtables[Frame{name, at}], n)
}

// VTables returns the counts of vtables by position, then name. Few profiles have any.
func (s *Symbol) VTables() (vtables []Target) {
	if s.vtables == nil {
		return nil
	}
	return s.sortedVTables()
}

func (s *Symbol) sortedVTables() (vtables []Target) {
	for key, n := range s.vtables {
		vtables = append(vtables, Target{key.At, key.Name, n})
	}
	slices.SortFunc(vtables, compareTargets)
	return vtables
}

// DeleteVTables removes the counts of vtables for which drop returns true. It asks in no fixed order.
func (s *Symbol) DeleteVTables(drop func(Target) bool) {
	maps.DeleteFunc(s.vtables, func(key Frame, n uint64) bool { return drop(Target{key.At, key.Name, n}) })
}
