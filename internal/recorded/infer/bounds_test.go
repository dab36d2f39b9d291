package infer

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// In each case the samples alone allow any part of the flow to pass the call, since the two ways are equally short.
func TestCallsThatDoNotReturn(t *testing.T) {
	const caller = "F: @9 op*50 @0 if>fine  call: call>CALLEE jump>end  fine: op jump>end  end: @9 op*50 ret OTHER: @1 ret @0 "
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		for _, test := range []struct {
			name, text, callee string
			returns            bool
		}{
			{name: "it has no return", text: "CALLEE: op trap"},
			{name: "it is Go's panic", text: "CALLEE: ret", callee: "runtime.gopanic"},
			{name: "another call of it ends a function", text: "G: @1 op*9 @0 if>last ret  last: call>CALLEE  CALLEE: ret", callee: "library"},
			{name: "a trap follows another call of it", text: "G: @1 op*9 @0 if>last ret  last: call>CALLEE trap  CALLEE: ret", callee: "library"},
			{name: "nothing is known", text: "CALLEE: ret", callee: "library", returns: true},
			{name: "a sample follows a call of it", text: "G: @1 call>CALLEE op*9 @0 if>last ret  last: call>CALLEE  CALLEE: ret", callee: "library", returns: true},
		} {
			s := assemble(arch, caller+test.text)
			if s.Functions[len(s.Functions)-1].Name = test.callee; test.callee == "library" {
				s.Functions = s.Functions[:len(s.Functions)-1]
			}
			e := s.estimate(t, 1)
			if got := e.at("call"); test.returns && got < 2 || !test.returns && got > 0.2 {
				t.Errorf("%s: the call has a count of %g", test.name, got)
			}
			wantNear(t, test.name+": the end", e.at("end"), 9, 0.3)
			wantNear(t, test.name+": the callee", e.at("CALLEE"), 0, 0)
		}
	})
}

// Go checks the stack at each entry, and starts the function again once it has grown. That is no loop.
func TestStackGrowth(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		s := assemble(arch, "F: @30 op if>grow  body: @9 op*50 ret  grow: @0 call>MORE jump>F  OTHER: @1 ret  MORE: @0 ret")
		s.Functions[2].Name = "runtime.morestack_noctxt"
		e := s.estimate(t, 1)
		wantNear(t, "the body", e.at("body"), 9, 1)
		wantNear(t, "the entries", e.called("", "F"), e.at("F"), 0.01)
		if slices.ContainsFunc(e.edges, func(edge Edge) bool { return edge.To == s.labels["F"] }) || e.at("MORE") > 0 {
			t.Errorf("the stack grows %g times, by the edges %v", e.at("MORE"), e.edges)
		}
	})
}

func TestWhereSamplesAreSilentAColdPartIsCold(t *testing.T) {
	s := assemble(objfile.AMD64, "COLD: @0 jump>back  F: @3 op*200 @0 if>COLD warm: op  back: @3 op*200 ret  OTHER: @1 ret")
	s.Functions = []Function{{"F", s.labels["F"], append(s.Functions[0].Parts, s.Functions[1].Parts...)}, s.Functions[2]}
	e := s.estimate(t, 1)
	wantNear(t, "the cold part", e.at("COLD"), 0, 0.2)
	wantNear(t, "the other way", e.at("warm"), 3, 0.2)
}

// Were it called in each turn, the callee would have drawn 250,000 samples.
func TestSamplesRefuteAFlow(t *testing.T) {
	for _, callee := range []string{"@0 op*49 ret", "@0 op*25 inner: op*23 if>inner ret"} {
		e := assemble(objfile.AMD64, "F: @1 op  loop: @5000 op*200 call>G if>loop @1 ret  G: "+callee).estimate(t, 1)
		wantNear(t, "the loop", e.at("loop"), 5000, 250)
		wantNear(t, "the instructions of the callee", 50*e.at("G"), 0, plausible(0))
		if !slices.Equal(e.refuted, []string{"G"}) {
			t.Errorf("%s: the refuted functions are %q", callee, e.refuted)
		}
	}
}

func TestRefutedFunctionFallsBackOnItsSamples(t *testing.T) {
	s := assemble(objfile.AMD64, "F: @2 op*9 if>end @1 op*9 ret  end: @0 op*9 ret")
	g := new(builder).build(&s.Program, s.Functions[0], s.hits, 1)
	g.start(nil, newCosts(nil))
	if g.check() > 0 {
		t.Fatal("the averages are refuted")
	}
	if g.multiply(1000); g.check() == 0 {
		t.Fatal("a thousand times the samples pass")
	}
	for i, want := range []float64{2, 1, 0} {
		wantNear(t, "a block", g.arcs[i].flow, want, 0)
	}
}

func TestCallsThroughTheGlobalOffsetTable(t *testing.T) {
	const entry = 0x20000
	call := binary.LittleEndian.AppendUint32([]byte{0xff, 0x15}, entry-origin-6) // call *entry(%rip)
	s := assemble(objfile.AMD64, fmt.Sprintf("F: @3 #%x op*50 ret  G: op*50 ret  OTHER: @1 ret", call))
	s.linked = map[uint64]uint64{entry: s.labels["G"]}
	wantNear(t, "the calls", s.estimate(t, 1).called("F", "G"), 3, 0.1)
}

// A handler has no way in that the code shows, and the throw before it has no way out.
func TestExceptions(t *testing.T) {
	s := assemble(objfile.AMD64, `
		F: @5 op*50 call>G  fine: @4 op*50 jump>end  handler: @1 op*50  end: @5 op*50 ret
		G: @5 op*50 if>throw @4 op*50 ret  throw: @1 op*50 call>LIBRARY  LIBRARY: @0 ret`)
	s.Functions = s.Functions[:2]
	s.stacks = []counts.Stack{{Frames: []uint64{counts.External, s.labels["LIBRARY"]}, Count: 1}}
	e := s.estimate(t, 1)
	wantNear(t, "the throw", e.at("throw"), 1, 0.15)
	wantNear(t, "the handler", e.at("handler"), 1, 0.25)
}
