package symbolmap_test

import (
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func TestEventNames(t *testing.T) {
	for name, want := range map[string][2]string{
		"cycles:ppp":                 {"cycles", "cycles:ppp"},
		"cpu-cycles":                 {"cycles", "cpu-cycles"},
		"cpu_core/cycles/u":          {"cycles", "cycles:u"},
		"cpu_atom/cycles:u/":         {"cycles", "cycles:u"},
		"cpu/cycles,period=9/":       {"cycles", "cycles,period=9"},
		"cycles/call-graph=fp/u":     {"cycles", "cycles/call-graph=fp/u"},
		"page-faults/period=1/":      {"page-faults", "page-faults/period=1/"},
		"sched:sched_switch":         {"sched:sched_switch", "sched:sched_switch"},
		"cpu/period=9,event=0xc4/pp": {"event=0xc4", "cpu/period=9,event=0xc4/pp"},
		"intel_pt//u":                {"intel_pt", "intel_pt//u"},
	} {
		e := symbolmap.Event{Name: name}
		if got := [2]string{e.BaseName(), e.NameWithoutPMU()}; got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}
