package symbolmap

import (
	"slices"
	"strings"
)

// eventName is the name of an event as perf prints it: cycles:ppp, page-faults/period=1/ or cpu_core/cycles,period=1/u.
type eventName struct {
	// pmu is empty unless the event has a name on it: a raw code means something else on each PMU.
	pmu string
	// counted is the name, or the terms of a raw code.
	counted string
	// terms are those that follow a name on a PMU, each after a comma.
	terms     string
	modifiers string
}

func parseEventName(text string) (e eventName) {
	e.counted = text
	if before, rest, found := strings.Cut(text, "/"); found {
		var inner string
		inner, e.modifiers, _ = strings.Cut(rest, "/")
		terms := strings.Split(inner, ",")
		if first := terms[0]; first != "" && !strings.Contains(first, "=") {
			e.pmu, e.counted, e.terms = before, first, inner[len(first):]
		} else if e.counted = strings.Join(slices.DeleteFunc(terms, saysHowToSample), ","); e.counted == "" {
			e.counted = before
		}
	}
	if i := strings.LastIndexByte(e.counted, ':'); i >= 0 && strings.Trim(e.counted[i+1:], "ukhIGHpPSDWeb") == "" {
		e.counted, e.modifiers = e.counted[:i], e.counted[i+1:]+e.modifiers
	}
	return e
}

func saysHowToSample(term string) bool {
	key, _, _ := strings.Cut(term, "=")
	return slices.Contains([]string{"period", "freq", "call-graph", "stack-size", "max-stack", "branch_type", "time"}, key)
}

// BaseName drops what says where and how precisely the event is counted, as in cpu_core/cycles/u and cycles:ppp.
// Samples without branch stacks can be added only if their events have one base name.
func (e Event) BaseName() string { return strings.TrimPrefix(parseEventName(e.Name).counted, "cpu-") }

// NameWithoutPMU is equal for one event on each kind of core of a hybrid processor: cpu_core/cycles/u gives cycles:u.
// A raw code keeps its PMU.
func (e Event) NameWithoutPMU() string {
	switch name := parseEventName(e.Name); {
	case name.pmu == "":
		return e.Name
	case name.modifiers == "":
		return name.counted + name.terms
	default:
		return name.counted + name.terms + ":" + name.modifiers
	}
}
