package mix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/symbolmap"
)

// WithoutPMU drops the PMU from a named event, as a hybrid processor has one for each kind of core.
// Raw codes keep theirs: they mean different things on different cores. In cycles/period=1/ there is none.
func WithoutPMU(event string) string {
	parts := strings.Split(event, "/")
	if len(parts) != 3 {
		return event
	}
	if first, _, _ := strings.Cut(parts[1], ","); first == "" || strings.Contains(first, "=") {
		return event
	}
	if parts[2] == "" {
		return parts[1]
	}
	return parts[1] + ":" + parts[2]
}

// SameEvent reports whether non-LBR samples of two events may be added. It asks the model, whose merge depends on the answer.
func SameEvent(a, b string) bool {
	var ours, theirs symbolmap.Map
	ours.Addresses.AddEvent(symbolmap.Event{Name: a, Counted: true})
	theirs.Addresses.AddEvent(symbolmap.Event{Name: b, Counted: true})
	return ours.Merge(&theirs) == nil
}

// CountedEvent returns the event whose non-LBR samples a map holds. Branch stacks mix whatever their event.
func CountedEvent(m *symbolmap.Map) (name string, found bool) {
	for event := range m.Addresses.Events() {
		if event.Counted {
			return WithoutPMU(event.Name), !event.Branches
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
