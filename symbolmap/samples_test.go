package symbolmap_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

var sampleKinds = map[string]maptest.SampleKind{
	"lines":     {Extras: true, Attributes: true},
	"saturated": {Huge: true},
	"conflicts": {Probes: true, Conflicts: true},
	"guids":     {GUIDs: true},
	"contexts":  {Contexts: true, Probes: true, Conflicts: true, GUIDs: true},
	"all":       {Probes: true, Conflicts: true, GUIDs: true, Huge: true, Attributes: true, Extras: true},
}

// sumOfSamples merges copies of the maps from left to right.
func sumOfSamples(t rapid.TB, maps ...*symbolmap.Map) *symbolmap.Map {
	sum := &symbolmap.Map{}
	for _, m := range maps {
		if err := sum.Merge(maptest.CloneSamples(&m.Samples)); err != nil {
			t.Fatal(err)
		}
	}
	return sum
}

func TestSamplesMergeAlikeInAnyOrderAndGrouping(t *testing.T) {
	for name, kind := range sampleKinds {
		t.Run(name, func(t *testing.T) {
			maptest.Check(t, func(t *rapid.T) {
				maps := rapid.SliceOfN(maptest.Samples(kind), 3, 5).Draw(t, "maps")
				shuffled := rapid.Permutation(maps).Draw(t, "order")
				split := rapid.IntRange(0, len(maps)).Draw(t, "split")
				want := sumOfSamples(t, maps...)
				got := sumOfSamples(t, sumOfSamples(t, shuffled[:split]...), sumOfSamples(t, shuffled[split:]...))
				if diff := cmp.Diff(want.Settle(), got.Settle()) + maptest.DiffSamples(&want.Samples, &got.Samples); diff != "" {
					t.Fatal(diff)
				}
			})
		})
	}
}

func TestSamplesMergedWithThemselvesDouble(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.Samples(maptest.SampleKind{Probes: true, Attributes: true, Huge: true}).Draw(t, "map")
		got := sumOfSamples(t, m, m)
		m.Scale(func(n uint64) uint64 { return symbolmap.Multiply(n, 2) })
		if diff := maptest.DiffSamples(&m.Samples, &got.Samples); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestHashedSamplesTakeTheNamesOfOthers(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		named := maptest.Samples(maptest.SampleKind{Contexts: rapid.Bool().Draw(t, "contexts")}).Draw(t, "map")
		hashed := maptest.CloneSamples(&named.Samples)
		maptest.HashNames(&hashed.Samples)
		want, got := sumOfSamples(t, named, named), sumOfSamples(t, hashed, named)
		got.Settle()
		if diff := maptest.DiffSamples(&want.Samples, &got.Samples); diff != "" {
			t.Fatal(diff)
		}
	})
}

var callSite = symbolmap.Position{Offset: 3}

// callerOf is a profile of main, all of whose weight but 1 lies in one version of an inlined function.
func callerOf(checksum, total uint64) *symbolmap.Map {
	m := &symbolmap.Map{Samples: symbolmap.Samples{Probes: true}}
	caller := m.Samples.Root("main")
	caller.Checksum, caller.Total = 99, total+1
	callee := caller.Inline(callSite, "callee")
	callee.Checksum, callee.Total = checksum, total
	callee.AddCount(symbolmap.Position{Offset: 1}, total)
	return m
}

func TestSettleKeepsTheHeaviestChecksum(t *testing.T) {
	// Version 1 is the lighter in each input, but the heavier in all; the one without a checksum contradicts neither.
	m := sumOfSamples(t, callerOf(1, 30), callerOf(2, 50), callerOf(0, 5), callerOf(1, 30))
	if losses := m.Settle(); !slices.Equal(losses.Checksums, []string{"callee"}) {
		t.Errorf("losses = %v", losses)
	}
	want := callerOf(1, 65)
	want.Samples.Find("main").Total = 65 + 4
	if diff := maptest.DiffSamples(&want.Samples, &m.Samples); diff != "" {
		t.Error(diff)
	}
}

func TestSettleNamesSaturatedSamples(t *testing.T) {
	var m symbolmap.Map
	m.Samples.Root("fine").AddCount(callSite, math.MaxUint64-1)
	m.Samples.Root("total").Total = math.MaxUint64
	for range 2 {
		m.Samples.Root("fine").Inline(callSite, "count").AddCount(callSite, 1<<63)
		m.Samples.Root("target").AddTarget(callSite, "fine", 1<<63)
	}
	if got, want := m.Settle().Saturated, []string{"count", "target", "total"}; !slices.Equal(got, want) {
		t.Errorf("saturated = %v, want %v", got, want)
	}
}

func TestKindsOfSamplesDoNotMix(t *testing.T) {
	for want, kind := range map[string]maptest.SampleKind{"probe-based": {Probes: true}, "calling contexts": {Contexts: true}} {
		m := maptest.Samples(maptest.SampleKind{}).Example(1)
		before := maptest.CloneSamples(&m.Samples)
		if err := m.Merge(maptest.Samples(kind).Example(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one about %s", err, want)
		}
		if diff := maptest.DiffSamples(&before.Samples, &m.Samples); diff != "" {
			t.Errorf("a failed merge changed the map:\n%s", diff)
		}
	}
}

func TestRootsStaySortedThroughChanges(t *testing.T) {
	var m, other symbolmap.Map
	expect := func(want string) {
		t.Helper()
		var got string
		for root := range m.Samples.Roots() {
			got += root.Name()
		}
		if got != want {
			t.Errorf("roots = %s, want %s", got, want)
		}
		m.Settle()
	}
	m.Samples.Root("d")
	m.Samples.Root("b")
	expect("bd")
	m.Samples.Root("c")
	expect("bcd")
	m.Samples.Delete(func(root symbolmap.Root) bool { return root.Name() == "b" })
	expect("cd")
	other.Samples.Root("a")
	if err := m.Merge(&other); err != nil {
		t.Fatal(err)
	}
	expect("acd")
	m.Samples.Rename(strings.NewReplacer("a", "z", "c", "d").Replace)
	expect("dz")
}

func TestValidateRefusesSamples(t *testing.T) {
	for name, spoil := range map[string]func(*symbolmap.Samples){
		"empty name":     func(s *symbolmap.Samples) { s.Root("") },
		"NUL in inlined": func(s *symbolmap.Samples) { s.Root("f").Inline(callSite, "a\x00b") },
		"empty target":   func(s *symbolmap.Samples) { s.Root("f").AddTarget(callSite, "", 1) },
		"empty listed":   func(s *symbolmap.Samples) { s.List("") },
		"stray callers":  func(s *symbolmap.Samples) { s.Root("f", symbolmap.Frame{Name: "main"}) },
		"in a second version": func(s *symbolmap.Samples) {
			second := &symbolmap.Symbol{Checksum: 2}
			second.AddTarget(callSite, "", 1)
			s.Root("f").Checksum = 1
			s.Root("f").Merge(second)
		},
		"too deep": func(s *symbolmap.Samples) {
			symbol := s.Root("f")
			for range symbolmap.MaxDepth + 1 {
				symbol = symbol.Inline(callSite, "f")
			}
		},
	} {
		var m symbolmap.Map
		if spoil(&m.Samples); m.Validate() == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
