package perfcount

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkTable counts stacks of 32 branch records, a few of them hot, beside Go's map.
func BenchmarkTable(b *testing.B) {
	for _, distinct := range []uint64{1 << 12, 1 << 20} {
		zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 8, distinct-1)
		records := make([]branchRecord, 1<<21)
		for i := range records {
			start := address(1<<regionShift + 48*zipf.Uint64())
			records[i] = branchRecord{start, start + 20, start + 400}
		}
		b.Run(fmt.Sprintf("%d/table", distinct), func(b *testing.B) {
			for b.Loop() {
				var t table
				for stack := range slices.Chunk(records, 32) {
					t.add(stack, 1)
				}
			}
		})
		b.Run(fmt.Sprintf("%d/map", distinct), func(b *testing.B) {
			for b.Loop() {
				counts := map[branchRecord]uint64{}
				for _, record := range records {
					counts[record]++
				}
			}
		})
	}
}
