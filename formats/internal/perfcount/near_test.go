package perfcount

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func byEdge(a, b nearSlot) int { return cmp.Compare(a.edge, b.edge) }

// TestRunsCountAsSingleEntries crosses each limit of a near slot: the length of a range, the upper half, and the size of a count.
func TestRunsCountAsSingleEntries(t *testing.T) {
	var p Processes
	p.Map(0, 7, Mapping{Start: lib, Size: 1 << 42, Path: "lib"})
	random := rand.New(rand.NewPCG(1, 2))
	places := []uint64{0, 1, noRange - 2, noRange - 1, noRange, 1<<32 - 2, 1<<32 - 1, 1 << 32, 1<<32 + 5, 1 << 33}
	var c Counter
	want := map[branchRecord]uint64{}
	for range 4000 {
		n := []uint64{1, 3, 1 << 31, math.MaxUint32, 1 << 32}[random.IntN(5)]
		var stack BranchStack
		start := noAddress
		for range 8 {
			from, to := places[random.IntN(len(places))], places[random.IntN(len(places))]
			s := branchRecord{start, 1<<regionShift | address(from), 1<<regionShift | address(to)}
			if s.to != start { // or it may be a repeated entry
				stack = append(BranchStack{}.Append(lib+from, lib+to, random.Uint64N(8)/7*Mispredicted), stack...)
				want[s], start = symbolmap.Add(want[s], n), s.to
			}
		}
		c.Add(&Sample{Space: p.At(1, 7), IP: lib, Branches: stack}, n)
	}
	c.flushMemo()
	got := maps.Collect(c.records.far.all)
	for _, s := range c.records.sorted() {
		got[s.record()] += uint64(s.count)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d records differ from the %d that were added", len(got), len(want))
	}
}

func randomSlots(n, edgeBits int) []nearSlot {
	random, slots := rand.New(rand.NewPCG(1, 2)), make([]nearSlot, n)
	for i := range slots {
		slots[i].edge = random.Uint64() >> (64 - edgeBits)
	}
	return slots
}

func TestSortSlots(t *testing.T) {
	for _, n := range []int{0, 1, 24, 25, 300, 20_000} {
		for _, edgeBits := range []int{0, 3, 20, 64} {
			slots := randomSlots(n, edgeBits)
			want := slices.SortedFunc(slices.Values(slots), byEdge)
			if sortSlots(slots); !slices.Equal(slots, want) {
				t.Errorf("%d slots of %d bits are not sorted", n, edgeBits)
			}
		}
	}
}

func BenchmarkSortSlots(b *testing.B) {
	slots := randomSlots(300_000, 56)
	for name, sort := range map[string]func([]nearSlot){"radix": sortSlots, "slices": func(s []nearSlot) { slices.SortFunc(s, byEdge) }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sort(slices.Clone(slots))
			}
		})
	}
}

// BenchmarkTally counts stacks of 32 entries, a few of them hot, beside making records of them for a table.
func BenchmarkTally(b *testing.B) {
	for _, distinct := range []uint64{1 << 12, 1 << 20} {
		zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 8, distinct/32-1)
		entries := make(BranchStack, 0, 1<<16*32*BranchSize)
		for range 1 << 16 {
			for i, first := uint64(32), 32*48*zipf.Uint64(); i > 0; i-- {
				entries = entries.Append(first+48*i+20, first+48*(i+1), 0)
			}
		}
		// A reader counts a block that it has just copied, and so has in the cache.
		block := make(BranchStack, 256*32*BranchSize)
		stacks := func(yield func(BranchStack) bool) {
			for next := range slices.Chunk(entries, len(block)) {
				slices.Chunk(block[:copy(block, next)], 32*BranchSize)(yield)
			}
		}
		b.Run(fmt.Sprintf("%d/tally", distinct), func(b *testing.B) {
			for b.Loop() {
				var t tally
				for stack := range stacks {
					r := run{high: math.MaxUint32, start: stack.NewestTarget() - 32*48, tag: 1, n: 1}
					if len(t.near) > cachedSlots {
						t.fetch(&r, stack)
					}
					t.addRun(&r, stack)
				}
			}
		})
		b.Run(fmt.Sprintf("%d/table", distinct), func(b *testing.B) {
			for b.Loop() {
				var t table
				var records [32]branchRecord
				for stack := range stacks {
					for i := range records {
						from, to, _ := decodeBranch((*[BranchSize]byte)(stack[i*BranchSize:]))
						records[i] = branchRecord{address(from - 20), address(from), address(to)}
					}
					t.add(records[:], 1)
				}
			}
		})
	}
}
