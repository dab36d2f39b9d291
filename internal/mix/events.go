package mix

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// SameEvent reports whether non-LBR samples of two events may be added.
func SameEvent(a, b string) bool {
	return symbolmap.Event{Name: a}.BaseName() == symbolmap.Event{Name: b}.BaseName()
}

// CountedEvent returns the event whose non-LBR samples a map holds. Branch stacks mix whatever their event.
func CountedEvent(m *symbolmap.Map) (name string, found bool) {
	for event := range m.Addresses.Events() {
		if event.Counted {
			return event.NameWithoutPMU(), !event.Branches
		}
	}
	return "", false
}

// EventChoice is an event, and the groups of recordings that hold samples of it.
type EventChoice[T any] struct {
	Event  string
	Groups []*Group[T]

	inputs  int
	samples uint64
}

// CommonEvents lists the events that would bring groups of recordings together which now count different ones.
// The best is first: the one that most inputs hold, then the one with most samples. Only a movable group can change its event.
func CommonEvents[T any](groups []*Group[T], movable func(*Group[T]) bool) (choices []EventChoice[T]) {
	for _, candidate := range groups {
		name, found := CountedEvent(candidate.Map)
		if !found {
			continue
		}
		choice := EventChoice[T]{Event: name}
		for _, g := range groups {
			var samples uint64
			for event := range g.Map.Addresses.Events() {
				if !event.Branches && SameEvent(event.Name, name) {
					samples = symbolmap.Add(samples, event.Samples)
				}
			}
			if _, found := CountedEvent(g.Map); g == candidate || found && samples > 0 && movable(g) {
				choice.Groups = append(choice.Groups, g)
				choice.inputs, choice.samples = choice.inputs+len(g.Members), symbolmap.Add(choice.samples, samples)
			}
		}
		if slices.ContainsFunc(choice.Groups, func(g *Group[T]) bool { return g != candidate }) {
			choices = append(choices, choice)
		}
	}
	slices.SortFunc(choices, func(a, b EventChoice[T]) int {
		return cmp.Or(b.inputs-a.inputs, cmp.Compare(b.samples, a.samples), cmp.Compare(a.Event, b.Event))
	})
	return choices
}
