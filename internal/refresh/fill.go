package refresh

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// place is a position in an inline tree.
type place struct {
	node *node
	at   symbolmap.Position
}

type block struct{ body, index int32 }

// extent is where the code of a place lies.
type extent struct {
	place
	blocks  []block
	weights []uint64
}

func (s *reshaper) fillAll(ctx context.Context) error {
	type job struct {
		root   *symbolmap.Symbol
		tree   *tree
		filled int
		pruned uint64
	}
	var jobs []job
	seen := map[*tree]bool{} // a function may have roots under several names
	for root := range s.Samples.Roots() {
		if t := s.tree(root.Name()); t != nil && root.Total > 0 && s.fits(root.Symbol, t.root) && !seen[t] {
			jobs, seen[t] = append(jobs, job{root: root.Symbol, tree: t}), true
		}
	}
	err := parallel.For(ctx, s.threads, len(jobs), func(_, i int) error {
		jobs[i].filled, jobs[i].pruned = s.fill(jobs[i].root, jobs[i].tree)
		return nil
	})
	for _, j := range jobs {
		s.Filled, s.Pruned = s.Filled+j.filled, symbolmap.Add(s.Pruned, j.pruned)
	}
	return err
}

// fill gives code without a count that of its basic block, where a position which lies only in that block tells it, or the flow does.
func (s *reshaper) fill(root *symbolmap.Symbol, t *tree) (filled int, pruned uint64) {
	extents, byPlace := extentsOf(t)
	pruned = s.attach(root, t.root, byPlace)
	told := map[block][]uint64{}
	var unknown []*extent
	for _, e := range extents {
		n, counted := uint64(0), false
		if e.node.symbol != nil {
			n, counted = e.node.symbol.Count(e.at)
		}
		if !counted {
			unknown = append(unknown, e)
		} else if len(e.blocks) == 1 {
			told[e.blocks[0]] = append(told[e.blocks[0]], n)
		}
	}
	if len(unknown) == 0 {
		return 0, pruned
	}
	blocks := blockCounts(t.root.function.Bodies, told, root.Head)
	for _, e := range unknown {
		var count, total uint64
		for i, b := range e.blocks {
			n := blocks[b.body][b.index].n
			if total = symbolmap.Add(total, symbolmap.Multiply(n, e.weights[i])); s.samples.Probes {
				count = total
			} else {
				count = max(count, n)
			}
		}
		if symbol := s.symbolOf(e.node, count > 0); symbol != nil && count > 0 {
			symbol.SetCount(e.at, count)
			for n := e.node; n != nil; n = n.caller {
				n.symbol.Total = symbolmap.Add(n.symbol.Total, total)
			}
			filled++
		}
	}
	return filled, pruned
}

// blockCounts takes for each block the median of what it is told, and deduces others.
func blockCounts(bodies []*outline.Body, told map[block][]uint64, entries uint64) [][]known {
	blocks := make([][]known, len(bodies))
	for i, body := range bodies {
		if blocks[i] = make([]known, body.Blocks); len(bodies) == 1 && body.Blocks > 0 && entries > 0 {
			blocks[i][0] = known{entries, true}
		}
	}
	for b, counts := range told {
		slices.Sort(counts)
		blocks[b.body][b.index] = known{counts[len(counts)/2], true}
	}
	for i, body := range bodies {
		deduce(body, blocks[i])
	}
	return blocks
}

// attach gives the nodes their symbols, and removes from those the code that the new build has optimized away there.
// It returns the weight of that.
func (s *reshaper) attach(symbol *symbolmap.Symbol, n *node, byPlace map[place]*extent) (lost uint64) {
	n.symbol = symbol
	var gone []symbolmap.Position
	var sum, goneSum uint64
	for at, count := range symbol.Counts() {
		if sum = symbolmap.Add(sum, count); byPlace[place{n, at}] == nil {
			gone, goneSum = append(gone, at), symbolmap.Add(goneSum, count)
		}
	}
	if goneSum > 0 {
		lost = weight.Part(layout.Self(symbol), goneSum, sum)
	}
	for _, at := range slices.Backward(gone) {
		symbol.DeleteCount(at)
	}
	symbol.DeleteInlined(func(at symbolmap.Position, callee *symbolmap.Symbol) bool {
		inlined := n.inlined[step{at, s.New.Find(callee.Name())}]
		if inlined == nil {
			lost = symbolmap.Add(lost, callee.Total)
		} else if s.fits(callee, inlined) {
			lost = symbolmap.Add(lost, s.attach(callee, inlined, byPlace))
		}
		return inlined == nil
	})
	symbol.Total -= min(symbol.Total, lost)
	return lost
}

// symbolOf returns nil under a symbol that keeps its old checksum.
func (s *reshaper) symbolOf(n *node, create bool) *symbolmap.Symbol {
	if n.symbol != nil || !create {
		return n.symbol
	}
	caller := s.symbolOf(n.caller, true)
	if caller == nil {
		return nil
	}
	name := n.function.Name
	if symbolmap.IsGUID(caller.Name()) {
		name = symbolmap.NameOfGUID(symbolmap.GUID(name))
	}
	if caller.FindInlined(n.at, name) == nil {
		n.symbol = caller.Inline(n.at, name)
		n.symbol.Checksum = n.function.Checksum
	}
	return n.symbol
}

func extentsOf(t *tree) (extents []*extent, byPlace map[place]*extent) {
	byPlace = map[place]*extent{}
	for i, body := range t.root.function.Bodies {
		for _, spot := range body.Spots {
			at, b := place{t.scopes[i][spot.Scope], spot.At}, block{int32(i), spot.Block}
			e := byPlace[at]
			if e == nil {
				e = &extent{place: at}
				byPlace[at], extents = e, append(extents, e)
			}
			if last := len(e.blocks) - 1; last >= 0 && e.blocks[last] == b {
				e.weights[last] += uint64(spot.Weight)
			} else {
				e.blocks, e.weights = append(e.blocks, b), append(e.weights, uint64(spot.Weight))
			}
		}
	}
	return extents, byPlace
}
