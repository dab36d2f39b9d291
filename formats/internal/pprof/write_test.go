package pprof

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/unsymbolized"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/symbolmap"
)

const nested = `work:900:5
 1: 10
 1.2: 5
 5: 40 leaf:30 other:10
 65535: 1
 3: twice:300
  1: 70 leaf:70
leaf:88:0
`

func TestWritesTrees(t *testing.T) {
	p := decode(t, newRun(t, "", "").Encode(t, fromText(t, nested)))
	expect(t, map[string]int64{"work:2": 15, "work:6": 40, "work:0": 1, "twice:2,work:4": 70, "leaf:1": 88}, stacksOf(p, 0))
	expect(t, map[string]int64{"leaf:1 work:6": 30, "other:1 work:6": 10, "leaf:1 twice:2,work:4": 70}, stacksOf(p, 1))
}

func TestBinaryGivesTrueLines(t *testing.T) {
	p := decode(t, newRun(t, "", "", fixturePath("calls")).Encode(t, fromText(t, nested)))
	expect(t, map[string]int64{"work:13": 15, "work:17": 40, "work:11": 1, "twice:9,work:15": 70, "leaf:4": 88}, stacksOf(p, 0))
	expect(t, true, strings.HasSuffix(p.Function[0].Filename, "calls.c"))
}

func TestContextsForGo(t *testing.T) {
	// The first call is a target of its caller as well; the second was inlined, so it is not.
	m := fromText(t, "[a]:9:0\n 1: 9 b:9\n[a:1 @ b]:20:9\n 1: 9\n[a:1 @ b:2 @ c]:8:0\n 1: 4\n 2: 4\n")
	expect(t, map[string]int{"a 1 b": 9, "b 2 c": 4}, edgeOracle(t)(newRun(t, "go", "").Encode(t, m)))
}

func TestRefusesWhatGoCannotUse(t *testing.T) {
	_, err := newRun(t, "go", "").Write(fromText(t, "f:9:0\n 1: 9\n"))
	expectError(t, err, "perf record -g")
	_, err = newRun(t, "go", "").Write(fromText(t, "f:9:0\n 1: 9 g:9\n !CFGChecksum: 7\n"))
	expectError(t, err, "pseudo probes")
}

func TestRefusesATreeThatWouldGrowWithoutBound(t *testing.T) {
	m := &symbolmap.Map{}
	s := m.Samples.Root("f")
	for range symbolmap.MaxDepth {
		s.AddCount(symbolmap.Position{}, 1)
		s = s.Inline(symbolmap.Position{Offset: 1}, "g")
	}
	_, err := newRun(t, "", "").Write(m)
	expectError(t, err, "add --step flatten:depth=64")
}

func TestHugeCountsKeepTheirRatio(t *testing.T) {
	run := newRun(t, "", "")
	got := stacksOf(decode(t, run.Encode(t, fromText(t, fmt.Sprintf("f:1:0\n 1: %d\n 2: %d\n 3: 1\n", uint64(1<<63), uint64(1<<62))))), 0)
	expect(t, map[string]int64{"f:2": 1 << 61, "f:3": 1 << 60, "f:4": 1}, got)
	expect(t, []string{"counts-scaled"}, run.Warnings())
}

func TestEveryCountIsWritten(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.Samples(maptest.SampleKind{Contexts: rapid.Bool().Draw(t, "contexts")}).Draw(t, "map")
		m.Scale(func(n uint64) uint64 { return n%1000 + 1 })
		m.Samples.Root("always").AddCount(symbolmap.Position{}, 1)
		var want, got [columns]int64
		for root := range m.Samples.Roots() {
			for s := range root.Tree() {
				s.Total = 0
				for _, n := range s.Counts() {
					want[samplesColumn] += int64(n)
				}
				for target := range s.Targets() {
					want[callsColumn] += int64(target.Count)
				}
			}
		}
		data := newRun(t, "", "").Encode(t, m)
		for _, s := range decode(t, data).Sample {
			for c, n := range s.Value {
				got[c] += n
			}
		}
		expect(t, want, got)
		expect(t, true, bytes.Equal(data, newRun(t, "", "").Encode(t, maptest.CloneSamples(&m.Samples))))
	})
}

func TestGoFindsTheSameEdgesAfterATrip(t *testing.T) {
	edges, random := edgeOracle(t), rand.New(rand.NewPCG(6, 6))
	profiles := [][]byte{fixture(t, "hot.cpu.pprof")}
	for range 10 {
		var stacks []string
		for range 30 {
			stack := fmt.Sprint(1 + random.IntN(99))
			for depth := range 1 + random.IntN(4) {
				// Names recur from one location to the next, and a line may lie before the start.
				var lines []string
				for _, f := range random.Perm(4)[:1+random.IntN(3)] {
					lines = append(lines, fmt.Sprintf("f%d@%d:%d", f, 10+f, 9+f+random.IntN(3)))
				}
				stack += " " + strings.Join(lines, ",") + strings.Repeat(":", depth) // another address at each depth
			}
			stacks = append(stacks, stack)
		}
		profiles = append(profiles, encode(t, profileOf(stacks...)))
	}
	for _, data := range profiles {
		for _, options := range []string{"", "contexts"} {
			run := newRun(t, "go", options)
			expect(t, edges(data), edges(run.Encode(t, run.Decode(t, data))))
		}
	}
}

func TestCountsCallsFromBranches(t *testing.T) {
	m := plugintest.New(t, unsymbolized.Plugin(), "").Decode(t, fixture(t, "calls.exact"))
	want := map[string]int{"main 1 atoi": 1, "main 1 work": 1, "work 3 twice": 1000, "twice 1 leaf": 1000, "work 5 leaf": 250}
	run := newRun(t, "go", "", fixturePath("calls"))
	expect(t, want, edgeOracle(t)(run.Encode(t, m)))
	expect(t, []string{"not-go"}, run.Warnings())
}

func TestBareAddressesSurviveATrip(t *testing.T) {
	run := newRun(t, "", "")
	m := run.Decode(t, encode(t, fromPerf("perf record -g")))
	again := run.Decode(t, encode(t, decode(t, run.Encode(t, m))))
	expect(t, recorded(m), recorded(again))
	expect(t, []string{"not-symbolized"}, run.Warnings())
}

func TestSamplesWithoutStacksAreKept(t *testing.T) {
	m := &symbolmap.Map{}
	b := m.Addresses.Binary(symbolmap.BinaryID{Path: "/opt/app"})
	b.AddHit(16, 5)
	m.Addresses.AddStack(symbolmap.Stack{Frames: []symbolmap.Address{{Binary: b, Offset: 16}, {Binary: b, Offset: 99}}}, 3)
	expect(t, map[string]int64{" ": 3, "": 2}, stacksOf(decode(t, newRun(t, "", "").Encode(t, m)), 0))
}
