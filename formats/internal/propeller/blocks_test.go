package propeller

import (
	"slices"
	"testing"
)

// The addresses ascend, as those of ranges and of the sources of branches do.
func BenchmarkAtlas(b *testing.B) {
	const nodes, size = 200_000, 16
	f := &function{}
	for i := range uint64(nodes) {
		f.nodes = append(f.nodes, node{start: i * size, limit: (i + 1) * size})
	}
	a := newAtlas([]*function{f})
	b.Run("near the last", func(b *testing.B) {
		for b.Loop() {
			for address := uint64(0); address < nodes*size; address += 40 {
				a.at(address)
			}
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			for address := uint64(0); address < nodes*size; address += 40 {
				if i, found := slices.BinarySearch(a.starts, address); !found && address >= a.nodes[i-1].limit {
					b.Fatal("no node")
				}
			}
		}
	})
}
