package perfcount

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The names of the options that the readers share.
const (
	EventOption  = "event"
	StacksOption = "stacks"
)

// Options returns the options that the readers share.
func Options() []plugins.Option {
	return []plugins.Option{
		{Name: EventOption, Kind: plugins.Text, Use: plugins.ChoosesEvent, Doc: "the event to count; by default the one with branch stacks, else the one with most samples"},
		{Name: StacksOption, Kind: plugins.Flag, Default: "true", Doc: "keep call stacks; without them less memory is needed"},
	}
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
	return slices.ContainsFunc(e.Counters, func(c *Counter) bool { return c.records.slots != nil })
}

// family is events that count the same thing, and so may be added.
type family struct {
	name     string
	events   []*Event
	samples  uint64
	branches bool
}

// rankFamilies puts the family that makes the best profile first.
func rankFamilies(events []*Event) []*family {
	type key struct {
		name     string
		branches bool
	}
	var families []*family
	byKey := map[key]*family{}
	for _, e := range events {
		k := key{mix.WithoutPMU(e.Name), e.hasBranches()}
		if byKey[k] == nil {
			byKey[k] = &family{name: k.name, branches: k.branches}
			families = append(families, byKey[k])
		}
		f := byKey[k]
		f.events, f.samples = append(f.events, e), symbolmap.Add(f.samples, e.Samples)
	}
	slices.SortStableFunc(families, func(a, b *family) int {
		switch {
		case a.branches == b.branches:
			return cmp.Compare(b.samples, a.samples)
		case a.branches:
			return -1
		}
		return 1
	})
	return families
}

// choose returns the events to count, and none if there are no samples.
func choose(env *plugins.Env, events []*Event) ([]*Event, error) {
	if wanted := env.Options[EventOption]; wanted != "" {
		return chooseByName(events, wanted)
	}
	families := rankFamilies(events)
	if len(families) == 0 || families[0].samples == 0 {
		return nil, nil
	}
	if len(families) > 1 && families[1].samples > 0 {
		reason := "the most samples"
		if families[0].branches && !families[1].branches {
			reason = "branch stacks"
		}
		env.Notef("of several events, %s is counted, as it has %s; the reader's option event=NAME chooses another", families[0].name, reason)
	}
	return families[0].events, nil
}

// chooseByName takes a full name, or one without its PMU, or without its modifiers and terms too.
func chooseByName(events []*Event, wanted string) ([]*Event, error) {
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return mix.WithoutPMU(name) == wanted },
		func(name string) bool {
			rest, found := strings.CutPrefix(mix.WithoutPMU(name), wanted)
			return found && strings.IndexAny(rest, ":,/") == 0
		},
		func(name string) bool { return mix.SameEvent(name, wanted) },
	} {
		families := rankFamilies(slices.DeleteFunc(slices.Clone(events), func(e *Event) bool { return !fits(e.Name) }))
		switch {
		case len(families) == 0:
			continue
		case families[0].samples == 0:
			return nil, fmt.Errorf("the event %s has no samples; choose among %s", wanted, listEvents(events))
		case len(families) > 1 && families[1].samples > 0 && families[1].name != families[0].name:
			return nil, plugins.Usagef("event=%s fits several events; choose among %s", wanted, listEvents(events))
		}
		return families[0].events, nil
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
