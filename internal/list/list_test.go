package list

import (
	"slices"
	"testing"
)

func TestItemsStay(t *testing.T) {
	var got, want []int
	for i := range 100 {
		if got, want = Append(got, i), append(want, i); i%7 == 0 {
			if got = Grow(got, i); cap(got) < len(got)+i {
				t.Fatalf("there is no room for %d more", i)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkAppend(b *testing.B) {
	type item = [4]uint64
	for name, add := range map[string]func([]item, item) []item{"doubling": Append[item], "append": func(s []item, x item) []item { return append(s, x) }} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var items []item
				for range 100_000 {
					items = add(items, item{})
				}
			}
		})
	}
}
