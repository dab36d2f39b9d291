package contexts

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// blockCounts is the counts of one frame of the probe table in one context, by probe.
type blockCounts struct {
	frame  int32
	counts []uint64
}

func (n *node) addBlocks(frame int32, counts []uint64) {
	for _, b := range n.blocks {
		if b.frame == frame {
			for i, count := range counts {
				b.counts[i] = symbolmap.Add(b.counts[i], count)
			}
			return
		}
	}
	n.blocks = append(n.blocks, blockCounts{frame, slices.Clone(counts)})
}

// fileBlocks moves the counts of blocks into the profile.
func (n *node) fileBlocks(g *generator) {
	for _, b := range n.blocks {
		// In order and into a new symbol, each count is merely appended.
		blocks := symbolmap.Symbol{Checksum: n.symbol.Checksum}
		g.addToSymbol(&blocks, b.frame, b.counts)
		blocks.Merge(n.symbol)
		*n.symbol = blocks
	}
	n.blocks = nil
}

// addToSymbol takes the counts of a frame's probes. The zeros among them tell the probes that did not run
// from those that the compiler removed, whose counts it must infer.
func (g *generator) addToSymbol(s *symbolmap.Symbol, frame int32, counts []uint64) {
	if positions, _, _ := s.Len(); positions == 0 {
		s.Grow(len(counts), 0, 0)
	}
	probes := g.probes.Probes[g.probes.Frames[frame].First:]
	for _, i := range g.orderOf(frame) {
		add(s, probes[i].At, counts[i])
	}
}

// orderOf returns the indexes of a frame's probes by position.
func (g *generator) orderOf(index int32) []int32 {
	frame := &g.probes.Frames[index]
	order, probes := g.orders[frame.First:frame.End], g.probes.Probes[frame.First:frame.End]
	g.ordering[index].Do(func() {
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortFunc(order, func(a, b int32) int { return probes[a].At.Compare(probes[b].At) })
	})
	return order
}
