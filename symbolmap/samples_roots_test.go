package symbolmap

import (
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

func TestSortByWordsAgreesWithComparing(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(5, 6)), []string{"", "a", "\xff", "1234567", "12345678", "\x00", "\x00\x00\x00\x00\x00\x00\x00\x00"}
	name := func(pieces []string) (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for n := 0; n < 3000; n += 1 + n/2 {
		keys, functions, targets := make([]string, n), make([]*Function, n), make([]Target, n)
		for i := range n {
			keys[i] = name(pieces)
			functions[i] = &Function{Name: name(pieces[:5]), Hash: random.Uint64N(5) << 60, Counts: make([]uint64, random.IntN(3))}
			targets[i] = Target{At: Position{random.Uint32N(2), random.Uint32N(2)}, Name: name(pieces)}
		}
		sortByWords(keys, wordOf, strings.Compare)
		sortByWords(functions, wordOfFunction, compareFunctions)
		sortByWords(targets, func(t Target, n int) (uint64, bool) { return wordOfSite(t.At, &t.Name, n) }, compareTargets)
		if !slices.IsSorted(keys) || !slices.IsSortedFunc(functions, compareFunctions) || !slices.IsSortedFunc(targets, compareTargets) {
			t.Fatalf("%d items are out of order", n)
		}
	}
}

func TestSortByWordsFetchesEachNameAFewTimes(t *testing.T) {
	names, fetched := shuffledNames(1<<15), 0
	sortByWords(names, func(name string, n int) (uint64, bool) { fetched++; return wordOf(name, n) },
		func(a, b string) int { fetched += 2; return strings.Compare(a, b) })
	// Comparing would take two for each of 15 doublings.
	if fetched > 8*len(names) || !slices.Equal(names, slices.Sorted(slices.Values(shuffledNames(len(names))))) {
		t.Errorf("%d names were fetched %d times, or are not in order", len(names), fetched)
	}
}

func BenchmarkSortByWords(b *testing.B) {
	names := shuffledNames(500_000)
	b.Run("words", func(b *testing.B) {
		for b.Loop() {
			sortByWords(slices.Clone(names), wordOf, strings.Compare)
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
