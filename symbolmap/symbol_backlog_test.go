package symbolmap_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

func fillSite(s *symbolmap.Symbol, i int) {
	at := symbolmap.Position{Offset: uint32(i / 4), Discriminator: uint32(i % 2)}
	name := []string{"a", "b"}[i/2%2]
	s.AddTarget(at, name, uint64(i))
	s.AddCount(at, uint64(i))
	s.Inline(at, name).AddCount(at, 1)
}

// Were each entry moved into its place, this would take minutes.
func TestOrderOfManyEntriesDoesNotMatter(t *testing.T) {
	const sites = 60000
	var want symbolmap.Map
	for i := range 2 * sites {
		fillSite(want.Samples.Root("f"), i/2)
	}
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(sites)
	reversed := slices.Sorted(slices.Values(shuffled))
	slices.Reverse(reversed)
	for name, fill := range map[string]func(*symbolmap.Symbol, int){
		"added": fillSite,
		"merged": func(s *symbolmap.Symbol, i int) {
			var part symbolmap.Symbol
			fillSite(&part, i)
			s.Merge(&part)
		},
		"read on the way": func(s *symbolmap.Symbol, i int) {
			if fillSite(s, i); i%9001 == 0 {
				*s = *s.Clone()
			}
		},
	} {
		for _, order := range [][]int{slices.Concat(reversed, shuffled), slices.Concat(shuffled, reversed)} {
			var got symbolmap.Map
			for _, i := range order {
				fill(got.Samples.Root("f"), i)
			}
			if !sameEntries(want.Samples.Find("f"), got.Samples.Find("f")) {
				t.Errorf("%s: %.2000s", name, maptest.DiffSamples(&want.Samples, &got.Samples))
			}
		}
	}
}

func sameEntries(a, b *symbolmap.Symbol) bool {
	entries := func(root *symbolmap.Symbol) (all []symbolmap.Target) {
		for s := range root.Tree() {
			for at, n := range s.Counts() {
				all = append(all, symbolmap.Target{At: at, Name: s.Name(), Count: n})
			}
			all = slices.AppendSeq(all, s.Targets())
		}
		return all
	}
	return slices.Equal(entries(a), entries(b))
}

func TestHeaviestOfManyVersionsStays(t *testing.T) {
	const versions, heaviest = 50000, 777
	var m symbolmap.Map
	var part symbolmap.Symbol
	add := func(checksum, total uint64) {
		part = symbolmap.Symbol{Checksum: checksum, Total: total}
		m.Samples.Root("f").Merge(&part)
	}
	for checksum := range uint64(versions) {
		add(checksum+1, 2)
	}
	add(heaviest, 2)
	add(versions, 1)
	m.Settle()
	if f := m.Samples.Find("f"); f.Checksum != heaviest || f.Total != 4 {
		t.Errorf("checksum %d with the total %d, want %d with 4", f.Checksum, f.Total, heaviest)
	}
}
