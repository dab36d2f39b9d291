package layout

import (
	"fmt"
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func TestNestOfManyCallees(t *testing.T) {
	const sites, targets = 500, 100
	s := &symbolmap.Samples{Contexts: true}
	caller := s.Root("main")
	for site := range uint32(sites) {
		at := symbolmap.Position{Offset: site}
		// Every other site also runs once without a call.
		caller.AddCount(at, 3*targets+uint64(site%2))
		caller.Total += 3*targets + uint64(site%2)
		for target := range targets {
			name := fmt.Sprint("f", target)
			caller.AddTarget(at, name, 3)
			s.Root(name, symbolmap.Frame{Name: "main", At: at}).Total = 10
		}
	}
	Nest(s, false)
	caller = s.Find("main")
	counts, calls, inlined := caller.Len()
	if s.Len() != 1 || counts != sites/2 || calls != 0 || inlined != sites*targets || caller.Total != 10*sites*targets+sites/2 {
		t.Errorf("%d functions; main has %d counts, %d calls, %d inlined and the total %d", s.Len(), counts, calls, inlined, caller.Total)
	}
}
