// Package summary computes the table by which compilers tell hot counts from cold ones.
package summary

import (
	"math/bits"
	"slices"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/symbolmap"
)

// Scale is the unit of cutoffs: they are parts per million.
const Scale = 1_000_000

// The counts that make up HotCutoff of the total are hot, and those beyond ColdCutoff are cold.
const (
	HotCutoff  = 990_000
	ColdCutoff = 999_999
)

// Cutoffs are those that LLVM and GCC store.
var Cutoffs = []uint64{
	10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
	800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
}

// RowOf returns the index of the first of [Cutoffs] that covers a share, which is the one that LLVM takes for it.
func RowOf(cutoff uint64) int {
	row, _ := slices.BinarySearch(Cutoffs, cutoff)
	return min(row, len(Cutoffs)-1)
}

// Entry says that the Counts largest counts, of which the smallest is MinCount, make up Cutoff of the total.
type Entry struct{ Cutoff, MinCount, Counts uint64 }

// Builder collects counts. The zero value is ready.
type Builder struct {
	Total, Max, Counts uint64
	small              []uint64 // how often each count below smallLimit occurs
	large              []uint64
}

const smallLimit = 1 << 12

// Add records a count.
func (b *Builder) Add(n uint64) {
	b.Total, b.Max = symbolmap.Add(b.Total, n), max(b.Max, n)
	b.Counts++
	if n >= smallLimit {
		b.large = list.Append(b.large, n)
		return
	}
	if b.small == nil {
		b.small = make([]uint64, smallLimit)
	}
	b.small[n]++
}

// Entries returns an entry for each of the ascending cutoffs. Equal counts are taken together, as in LLVM.
func (b *Builder) Entries(cutoffs []uint64) []Entry {
	slices.Sort(b.large)
	large, small := len(b.large), len(b.small)
	var sum, seen, count uint64
	entries := make([]Entry, 0, len(cutoffs))
	for _, cutoff := range cutoffs {
		high, low := bits.Mul64(b.Total, min(cutoff, Scale))
		wanted, _ := bits.Div64(high, low, Scale)
		for sum < wanted {
			var times uint64
			if large > 0 {
				for count = b.large[large-1]; large > 0 && b.large[large-1] == count; large-- {
					times++
				}
			} else {
				small--
				count, times = uint64(small), b.small[small]
			}
			sum, seen = symbolmap.Add(sum, symbolmap.Multiply(count, times)), seen+times
		}
		entries = append(entries, Entry{cutoff, count, seen})
	}
	return entries
}
