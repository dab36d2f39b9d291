package perfcount

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The names of the options that the readers share.
const (
	EventOption   = "event"
	StacksOption  = "stacks"
	PeriodsOption = "periods"
)

// Options returns the options that the readers share.
func Options() []plugins.Option {
	return append([]plugins.Option{
		{Name: EventOption, Kind: plugins.Text, Use: plugins.ChoosesEvent, Doc: "the event to count; by default the one with branch stacks, else the one with most samples"},
		{Name: StacksOption, Kind: plugins.Flag, Default: "true", Doc: "keep call stacks; without them less memory is needed"},
		{Name: PeriodsOption, Kind: plugins.Flag, Default: "true", Doc: "weigh each sample by its period; else each weighs 1, as in llvm-profgen"},
	}, selectionOptions()...)
}

// MaxEvents is far above what a machine can open, tracepoints included.
const MaxEvents = 1 << 14

// Event is one event of a recording, and what was counted of it.
type Event struct {
	Name     string
	Samples  uint64
	Counters []*Counter
}

func (e *Event) hasBranches() bool {
	return slices.ContainsFunc(e.Counters, func(c *Counter) bool { return !c.records.empty() || c.notTaken.slots != nil })
}

// describe returns what the map keeps of the event.
func (e *Event) describe(counted bool) symbolmap.Event {
	event := symbolmap.Event{Name: e.Name, Samples: e.Samples, Branches: e.hasBranches(), Counted: counted && e.Samples > 0}
	var lone, deep uint64
	for _, c := range e.Counters {
		event.Periods = symbolmap.Add(event.Periods, c.periods)
		lone, deep = symbolmap.Add(lone, c.loneStacks), symbolmap.Add(deep, c.deepStacks)
	}
	// Any hardware gives a few short stacks, as after a context switch.
	event.LoneBranches = event.Branches && lone > deep/3
	if event.Periods > 0 {
		event.Unit = counts.UnitOf(e.Name)
	}
	return event
}

func withoutPMU(name string) string { return symbolmap.Event{Name: name}.NameWithoutPMU() }

// mergedEvent is one event on the PMUs of a hybrid processor, whose samples may be added.
type mergedEvent struct {
	name     string
	events   []*Event
	samples  uint64
	branches bool
}

// rankEvents puts the event that makes the best profile first.
func rankEvents(events []*Event) []*mergedEvent {
	type key struct {
		name     string
		branches bool
	}
	var ranked []*mergedEvent
	byKey := map[key]*mergedEvent{}
	for _, e := range events {
		k := key{withoutPMU(e.Name), e.hasBranches()}
		if byKey[k] == nil {
			byKey[k] = &mergedEvent{name: k.name, branches: k.branches}
			ranked = append(ranked, byKey[k])
		}
		f := byKey[k]
		f.events, f.samples = append(f.events, e), symbolmap.Add(f.samples, e.Samples)
	}
	slices.SortStableFunc(ranked, func(a, b *mergedEvent) int {
		switch {
		case a.branches == b.branches:
			return cmp.Compare(b.samples, a.samples)
		case a.branches:
			return -1
		}
		return 1
	})
	return ranked
}

// choose returns the events to count, and none if there are no samples.
func choose(env *plugins.Env, events []*Event) ([]*Event, error) {
	if wanted := env.Options[EventOption]; wanted != "" {
		return chooseByName(events, wanted)
	}
	ranked := rankEvents(events)
	if len(ranked) == 0 || ranked[0].samples == 0 {
		return nil, nil
	}
	if len(ranked) > 1 && ranked[1].samples > 0 {
		reason := "the most samples"
		if ranked[0].branches && !ranked[1].branches {
			reason = "branch stacks"
		}
		env.Notef("of several events, %s is counted, as it has %s; the reader's option event=NAME chooses another", ranked[0].name, reason)
	}
	return ranked[0].events, nil
}

// chooseByName takes a full name, or one without its PMU, or without its modifiers and terms too.
func chooseByName(events []*Event, wanted string) ([]*Event, error) {
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return withoutPMU(name) == wanted },
		func(name string) bool {
			rest, found := strings.CutPrefix(withoutPMU(name), wanted)
			return found && strings.IndexAny(rest, ":,/") == 0
		},
		func(name string) bool { return mix.SameEvent(name, wanted) },
	} {
		ranked := rankEvents(slices.DeleteFunc(slices.Clone(events), func(e *Event) bool { return !fits(e.Name) }))
		switch {
		case len(ranked) == 0:
			continue
		case ranked[0].samples == 0:
			return nil, fmt.Errorf("the event %s has no samples; choose among %s", wanted, listEvents(events))
		case len(ranked) > 1 && ranked[1].samples > 0 && ranked[1].name != ranked[0].name:
			return nil, plugins.Usagef("event=%s fits several events; choose among %s", wanted, listEvents(events))
		}
		return ranked[0].events, nil
	}
	return nil, plugins.Usagef("it has no event %s; choose among %s", wanted, listEvents(events))
}

func listEvents(events []*Event) string {
	names := make([]string, len(events))
	for i, e := range events {
		names[i] = fmt.Sprintf("%s (%s)", cmp.Or(e.Name, "one with no name"), textio.Plural(e.Samples, "sample"))
	}
	return strings.Join(names, ", ")
}
