package symbolmap_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

// symbolModel is what a symbol holds, in plain maps.
type symbolModel struct {
	counts           map[symbolmap.Position]uint64
	targets, inlined map[symbolmap.Frame]uint64
}

func (m symbolModel) actions(s *symbolmap.Symbol) map[string]func(*rapid.T) {
	action := func(do func(site symbolmap.Frame, n uint64)) func(*rapid.T) {
		return func(t *rapid.T) {
			at := symbolmap.Position{Offset: rapid.Uint32Max(3).Draw(t, "offset"), Discriminator: rapid.Uint32Max(1).Draw(t, "discriminator")}
			do(symbolmap.Frame{Name: rapid.SampledFrom([]string{"a", "ab", "b"}).Draw(t, "name"), At: at}, rapid.Uint64Max(99).Draw(t, "n"))
		}
	}
	return map[string]func(*rapid.T){
		"add":   action(func(f symbolmap.Frame, n uint64) { s.AddCount(f.At, n); m.counts[f.At] += n }),
		"raise": action(func(f symbolmap.Frame, n uint64) { s.RaiseCount(f.At, n); m.counts[f.At] = max(m.counts[f.At], n) }),
		"set":   action(func(f symbolmap.Frame, n uint64) { s.SetCount(f.At, n); m.counts[f.At] = n }),
		"call": action(func(f symbolmap.Frame, n uint64) {
			s.AddTarget(f.At, f.Name, n)
			m.targets[f] += n
			m.counts[f.At] += 0
		}),
		"inline": action(func(f symbolmap.Frame, n uint64) { s.Inline(f.At, f.Name).Total += n; m.inlined[f] += n }),
		"merge": action(func(f symbolmap.Frame, n uint64) {
			var other symbolmap.Symbol
			other.AddTarget(f.At, f.Name, n)
			other.AddCount(f.At, n)
			other.Inline(f.At, f.Name).Total = n
			s.Merge(&other)
			m.targets[f] += n
			m.counts[f.At] += n
			m.inlined[f] += n
		}),
		"delete": action(func(f symbolmap.Frame, _ uint64) {
			s.DeleteCount(f.At)
			delete(m.counts, f.At)
			maps.DeleteFunc(m.targets, func(site symbolmap.Frame, _ uint64) bool { return site.At == f.At })
			s.DeleteInlined(func(at symbolmap.Position, callee *symbolmap.Symbol) bool {
				return at == f.At && callee.Name() == f.Name
			})
			delete(m.inlined, f)
		}),
		"": func(t *rapid.T) { m.compare(t, s) },
	}
}

func sortedSites(sites map[symbolmap.Frame]uint64) (sorted []symbolmap.Target) {
	for site, n := range sites {
		sorted = append(sorted, symbolmap.Target{At: site.At, Name: site.Name, Count: n})
	}
	slices.SortFunc(sorted, func(a, b symbolmap.Target) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Name, b.Name)) })
	return sorted
}

func (m symbolModel) compare(t *rapid.T, s *symbolmap.Symbol) {
	if got := maps.Collect(s.Counts()); !maps.Equal(got, m.counts) {
		t.Fatalf("counts = %v, want %v", got, m.counts)
	}
	var targets, inlined []symbolmap.Target
	for at := range s.Counts() {
		targets = slices.AppendSeq(targets, s.TargetsAt(at))
	}
	if want := sortedSites(m.targets); !slices.Equal(targets, want) || !slices.Equal(slices.Collect(s.Targets()), want) {
		t.Fatalf("targets = %v, want %v", targets, want)
	}
	for at, callee := range s.Inlined() {
		inlined = append(inlined, symbolmap.Target{At: at, Name: callee.Name(), Count: s.FindInlined(at, callee.Name()).Total})
	}
	if want := sortedSites(m.inlined); !slices.Equal(inlined, want) {
		t.Fatalf("inlined = %v, want %v", inlined, want)
	}
}

func TestSymbolActsLikeSortedMaps(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		model := symbolModel{map[symbolmap.Position]uint64{}, map[symbolmap.Frame]uint64{}, map[symbolmap.Frame]uint64{}}
		t.Repeat(model.actions(&symbolmap.Symbol{}))
	})
}
