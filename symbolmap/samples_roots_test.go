package symbolmap

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func shuffledNames(n int) []string {
	names := make([]string, n)
	for i, number := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		names[i] = fmt.Sprintf("_ZN2ns8function%dEv", number)
	}
	return names
}

func TestRootsAgreeWithAMap(t *testing.T) {
	random, names := rand.New(rand.NewPCG(3, 4)), shuffledNames(700)
	var m Map
	want := map[string]uint64{}
	for round := range 30 {
		for range random.IntN(400) {
			name := names[random.IntN(len(names))]
			m.Samples.Root(name).Total++
			want[name]++
		}
		if round%2 == 0 {
			m.Settle()
		}
		drop := func(name string) bool { return GUID(name)%5 == uint64(round%7) }
		m.Samples.Delete(func(root Root) bool { return drop(root.Name()) })
		maps.DeleteFunc(want, func(name string, _ uint64) bool { return drop(name) })
		var got []string
		for root := range m.Samples.Roots() {
			got = append(got, root.Name())
		}
		if !slices.Equal(got, slices.Sorted(maps.Keys(want))) || m.Samples.Len() != len(want) {
			t.Fatalf("round %d: got %d roots, want %d in order", round, len(got), len(want))
		}
		for _, name := range names {
			if s := m.Samples.Find(name); (s != nil) != (want[name] > 0) || s != nil && s.Total != want[name] {
				t.Fatalf("round %d: %s is %v, want a total of %d", round, name, s, want[name])
			}
		}
	}
}

func TestValidateNamesTheFirstOfManyRoots(t *testing.T) {
	var m Map
	for i, name := range shuffledNames(2000) {
		if s := m.Samples.Root(name); i >= 1000 {
			s.Inline(Position{}, fmt.Sprint("bad\x00", i))
		}
	}
	if err := m.Validate(); err == nil || !strings.Contains(err.Error(), `1000"`) {
		t.Errorf("error = %v, want one about the root number 1000", err)
	}
}

func TestSortByName(t *testing.T) {
	type item struct {
		name string
		tie  int
	}
	random, pieces := rand.New(rand.NewPCG(5, 6)), []string{"", "\x00", "a", "\xff", "_ZN2ns8function", "\x00\x00\x00\x00\x00\x00\x00\x00"}
	for n := 0; n < 3000; n += 1 + n/2 {
		items := make([]item, n)
		for i, tie := range random.Perm(n) {
			for range random.IntN(6) {
				items[i].name += pieces[random.IntN(len(pieces))]
			}
			items[i].tie = tie
		}
		want := slices.SortedFunc(slices.Values(items), func(a, b item) int { return cmp.Or(cmp.Compare(a.name, b.name), a.tie-b.tie) })
		if sortByName(items, func(i item) string { return i.name }, func(a, b item) int { return a.tie - b.tie }); !slices.Equal(items, want) {
			t.Fatalf("%d items are out of order", n)
		}
	}
}

func TestSortByNameFetchesEachNameAFewTimes(t *testing.T) {
	names, fetched := shuffledNames(1<<15), 0
	sortByName(names, func(name string) string { fetched++; return name }, nil)
	// Comparing would take two for each of 15 doublings.
	if fetched > 8*len(names) {
		t.Errorf("%d names were fetched %d times", len(names), fetched)
	}
}

func BenchmarkSortByName(b *testing.B) {
	names := shuffledNames(500_000)
	b.Run("words", func(b *testing.B) {
		for b.Loop() {
			sortByName(slices.Clone(names), func(name string) string { return name }, nil)
		}
	})
	b.Run("comparing", func(b *testing.B) {
		for b.Loop() {
			slices.Sort(slices.Clone(names))
		}
	})
}

func BenchmarkRoots(b *testing.B) {
	names := shuffledNames(500_000)
	b.Run("slots", func(b *testing.B) {
		for b.Loop() {
			var s Samples
			for _, name := range names {
				s.Root(name)
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			roots := map[string]Root{}
			for _, name := range names {
				if _, found := roots[name]; !found {
					roots[name] = Root{Symbol: &Symbol{name: name}}
				}
			}
		}
	})
}
