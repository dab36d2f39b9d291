package infer

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
)

func TestBlockCounts(t *testing.T) {
	tests := []struct {
		name, text string
		want       map[string]float64
		tolerance  float64
	}{
		{
			"a block without samples on the only path",
			"F: @2 op*60 jump>a  a: @0 op jump>b  b: @2 op*60 ret",
			map[string]float64{"F": 2, "a": 2, "b": 2}, 0.1,
		},
		{
			"a short arm gets what the long one leaves",
			"F: @4 op*200 if>short  long: @1 op*200 jump>end  short: @0 op  end: @4 op*200 ret",
			map[string]float64{"long": 1, "short": 3, "end": 4}, 0.15,
		},
		{
			"a long arm without samples is cold",
			"F: @9 op*20 if>cold op*20 ret  cold: @0 op*20 ret",
			map[string]float64{"F": 9, "cold": 0}, 0.1,
		},
		{
			"a loop runs more often than its function",
			"F: @1 op*20  loop: @50 op*9 if>loop  end: @1 op*20 ret",
			map[string]float64{"F": 1, "loop": 50, "end": 1}, 0.3,
		},
		{
			"an endless loop",
			"F: @0 op*5  loop: @7 op*9 jump>loop",
			map[string]float64{"F": 0, "loop": 7}, 0.1,
		},
		{
			"a handler that no branch leads to",
			"F: @3 op*30 jump>end @0 nop*3  handler: @2 op*30  end: @5 op*30 ret",
			map[string]float64{"F": 3, "handler": 2, "end": 5}, 0.15,
		},
		{
			"a switch whose table is not known",
			"F: @6 op*40 jump* @0 nop  a: @1 op*40 jump>end  b: @0 op jump>end  c: @0 op*40 jump>end  end: @6 op*200 ret",
			map[string]float64{"a": 1, "b": 4.7, "c": 0}, 0.4,
		},
		{
			"a callee tells which way its caller went",
			"F: @4 op*40 @0 if>b  a: call>G jump>end  b: call>H jump>end  end: @4 op*40 ret  G: @1 op*200 ret  H: @3 op*200 ret",
			map[string]float64{"a": 1, "b": 3}, 0.3,
		},
	}
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		for _, test := range tests {
			s := assemble(arch, test.text+" OTHER: @1 ret") // the last keeps the samples from having a common factor
			e := s.estimate(t, 1)
			for label, want := range test.want {
				wantNear(t, test.name+": "+label, e.at(label), want, test.tolerance)
			}
		}
	})
}

func TestOneSampleMarksItsWholePath(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, "F: op*100 if>other  a: op*50 @1 op @0 jump>end  other: op*100  end: op*100 ret  G: op*5000 @1 ret").estimate(t, 1)
		for _, label := range []string{"F", "a", "end", "G"} {
			if e.at(label) == 0 {
				t.Errorf("%s ran, and has no count", label)
			}
		}
		if e.called("", "G") == 0 {
			t.Error("G ran, and was never entered")
		}
	})
}

func TestDirectCalls(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, `
			F: @1 op*200  first: call>TINY op*200  second: call>G if>cold  tail: jump>G
			cold: @0 op*20 call>UNUSED ret
			G: @2 op*100 ret
			TINY: @0 ret
			UNUSED: op*10 ret`).estimate(t, 1)
		wantNear(t, "the call of TINY", e.called("first", "TINY"), 1, 0.1)
		wantNear(t, "TINY", e.at("TINY"), 1, 0.1)
		wantNear(t, "the call of G", e.called("second", "G"), 1, 0.1)
		wantNear(t, "the tail call of G", e.called("tail", "G"), 1, 0.1)
		wantNear(t, "the entries of G", e.called("", "G"), 2, 0.1)
		wantNear(t, "the entries of F", e.called("", "F"), 1, 0.1)
		wantNear(t, "the entries of UNUSED", e.called("", "UNUSED")+e.at("UNUSED"), 0, 0)
	})
}

// Callers that are not known must neither heat a cold call nor cool the callee.
func TestUnknownCallers(t *testing.T) {
	e := assemble(objfile.AMD64, "F: @1 op*50 if>cold ret  cold: @0 op*5 call>G ret  G: @20 op*4 ret").estimate(t, 1)
	wantNear(t, "the cold call", e.at("cold"), 0, 0.1)
	wantNear(t, "the entries of G", e.called("", "G"), 20, 1)
}

// Trust in many samples is limited, but a callee that skid robbed of all its samples must not outweigh them.
func TestTinyCalleeDoesNotCoolAHotLoop(t *testing.T) {
	e := assemble(objfile.AMD64, "F: @1 op  loop: @5000 op*8 site: call>G if>loop @1 ret  G: @0 op ret").estimate(t, 1)
	wantNear(t, "the loop", e.at("loop"), 5000, 250)
	wantNear(t, "the calls", e.called("site", "G"), 5000, 250)
	wantNear(t, "the entries", e.called("", "G"), 5000, 250)
}

func TestColdPartBelongsToItsFunction(t *testing.T) {
	s := assemble(objfile.AMD64, "COLD: @0 op jump>back  F: @3 op*200 if>COLD @1 op*200  back: @3 op*200 ret")
	s.Functions = []Function{{"F", s.labels["F"], append(s.Functions[0].Parts, s.Functions[1].Parts...)}}
	e := s.estimate(t, 1)
	wantNear(t, "the cold part", e.at("COLD"), 2, 0.2)
	wantNear(t, "its entries", e.called("", "COLD"), 0, 0)
}

// Only the table shows that the second case has another way in than through the first.
func TestJumpTables(t *testing.T) {
	const table = 0x20000
	const cases = " first: @1 op*50  second: @9 op*50 ret"
	lea := binary.LittleEndian.AppendUint32([]byte{0x4c, 0x8d, 0x0d}, table-origin-7) // lea table(%rip), %r9
	for name, test := range map[string]struct {
		text  string
		entry func([]byte, uint64) []byte
	}{
		"relative": {
			fmt.Sprintf("F: @9 #%x op*50 #49630481 #4c01c8 #3effe0", lea), // movslq (%r9,%rax,4), %rax; add %r9, %rax; notrack jmp *%rax
			func(data []byte, to uint64) []byte { return binary.LittleEndian.AppendUint32(data, uint32(to-table)) },
		},
		"absolute": {"F: @9 op*50 #ff24c500000200", binary.LittleEndian.AppendUint64}, // jmp *table(,%rax,8)
	} {
		s := assemble(objfile.AMD64, test.text+cases)
		s.data = func(address uint64) []byte {
			if address != table {
				return nil
			}
			return append(test.entry(test.entry(nil, s.labels["first"]), s.labels["second"]), "other data"...)
		}
		e := s.estimate(t, 1)
		wantNear(t, name+": the first case", e.at("first"), 1, 0.1)
		wantNear(t, name+": the second case", e.at("second"), 9, 0.2)
	}
}

func TestIndirectTargetsCountCallsAndNotTime(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		s := assemble(arch, `
			MAIN: op*5  start: call>F started: ret
			F: @4 op*50  site: call*  back: op*50 ret
			SLOW: @1 op*300 call>LEAF ret
			QUICK: @3 op*20 ret
			LEAF: @1 op*100 ret`)
		for leaf, n := range map[string]uint64{"SLOW": 300, "QUICK": 60, "LEAF": 100} { // the stacks of LEAF lack SLOW
			s.stacks = append(s.stacks, counts.Stack{Frames: []uint64{s.labels[leaf], s.labels["back"], s.labels["started"], counts.External}, Count: n})
		}
		e := s.estimate(t, 1)
		wantNear(t, "the calls of SLOW", e.called("site", "SLOW"), 1, 0.1)
		wantNear(t, "the calls of QUICK", e.called("site", "QUICK"), 3, 0.2)
		wantNear(t, "the calls of LEAF", e.called("site", "LEAF"), 0, 0.05)
		if e.at("start") == 0 {
			t.Error("a call on a stack ran, and has no count")
		}
	})
}

func TestEdges(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, `
			F: @40 op*99 clear: if>often  seldom: @10 op*99 leave: jump>join  often: @30 op*99 last: op
			join: @40 op*99 blind: if>right  left: @0 jump>end  right: jump>end
			end: @40 op*99 switch: jump*  one: @9 op*99 ret  other: @31 op*99 ret`).estimate(t, 1)
		for _, want := range []struct {
			from, to         string
			flow             float64
			taken, undecided bool
		}{
			{"clear", "seldom", 10, false, false}, {"clear", "often", 30, true, false},
			{"leave", "join", 10, true, false}, {"last", "join", 30, false, false},
			{"blind", "left", 0, false, true}, {"blind", "right", 0, true, true},
			{"switch", "one", 9, true, false}, {"switch", "other", 31, true, false},
		} {
			i := slices.IndexFunc(e.edges, func(edge Edge) bool { return edge.From == e.labels[want.from] && edge.To == e.labels[want.to] })
			if i < 0 || e.edges[i].Taken != want.taken || e.edges[i].Undecided != want.undecided {
				t.Fatalf("want %+v, which is number %d of %+v", want, i, e.edges)
			}
			if !want.undecided {
				wantNear(t, want.from+" to "+want.to, float64(e.edges[i].Count)/countScale, want.flow, want.flow/10)
			}
		}
	})
}

// Two samples in the whole function say nothing about a way of three instructions.
func TestFewSamplesDecideNothing(t *testing.T) {
	e := assemble(objfile.AMD64, "F: op*20 @1 op @0 fork: if>end op*3  end: op*20 @1 ret").estimate(t, 1)
	ways := slices.DeleteFunc(e.edges, func(edge Edge) bool { return edge.From != e.labels["fork"] })
	if len(ways) != 2 || !ways[0].Undecided || !ways[1].Undecided {
		t.Errorf("the ways are %+v", ways)
	}
}
