package sample

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func drawNames(n int) [][]byte {
	random, names := rand.New(rand.NewPCG(1, 2)), make([][]byte, 2*n)
	for i := range names {
		names[i] = fmt.Appendf(nil, "_ZN2ns8function%dEv", random.IntN(n))
	}
	return names
}

func TestInternerNumbersNamesAsTheyCome(t *testing.T) {
	var names Interner
	want := map[string]int{}
	for _, name := range append(drawNames(5000), nil, make([]byte, 100_000), nil) {
		if _, known := want[string(name)]; !known {
			want[string(name)] = len(want)
		}
		if got := names.Number(name); int(got) != want[string(name)] {
			t.Fatalf("%.30s has the number %d, want %d", name, got, want[string(name)])
		}
	}
	for name, number := range want {
		if names.Names()[number] != name {
			t.Fatalf("the name number %d has changed", number)
		}
	}
}

func TestNumberNames(t *testing.T) {
	var (
		samples symbolmap.Samples
		want    []string
	)
	for three := range slices.Chunk(drawNames(300), 3) {
		root, inlined, target := string(three[0]), string(three[1]), string(three[2])
		samples.Root(root).Inline(symbolmap.Position{}, inlined).AddTarget(symbolmap.Position{}, target, 1)
		want = append(want, root, inlined, target)
	}
	slices.Sort(want)
	names := NumberNames(&samples, false)
	if !slices.Equal(names.Sorted, slices.Compact(want)) {
		t.Fatal("the names are not sorted and distinct")
	}
	for i, name := range names.Sorted {
		if names.Number(name) != uint64(i) {
			t.Errorf("%s has the number %d, want %d", name, names.Number(name), i)
		}
	}
}

func BenchmarkInterner(b *testing.B) {
	all := drawNames(500_000)
	b.Run("slots", func(b *testing.B) {
		for b.Loop() {
			var names Interner
			for _, name := range all {
				names.Intern(name)
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			names := map[string]string{}
			for _, name := range all {
				if _, found := names[string(name)]; !found {
					text := string(name)
					names[text] = text
				}
			}
		}
	})
}
