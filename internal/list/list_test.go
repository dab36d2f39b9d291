package list

import (
	"runtime/debug"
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

func BenchmarkZeros(b *testing.B) {
	for name, zeros := range map[string]func(int) []int{"cleared": Zeros[int], "make": func(n int) []int { return make([]int, n) }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				table := zeros(1 << 20)
				for i := 0; i < len(table); i += 512 {
					if table[i] == 0 {
						table[i]++
					}
				}
				b.StopTimer()
				debug.FreeOSMemory()
				b.StartTimer()
			}
		})
	}
}
