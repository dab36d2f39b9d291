// Package exttsp orders the blocks of a function so that few jumps are taken, and those few are short.
//
// The measure is the Ext-TSP score of Newell and Pupyrev ("Improved Basic Block Reordering"). Each block starts as a
// chain, and the two chains that gain most are merged until none gain. Scores are integers, so the order is the same
// on every processor.
package exttsp

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Block is a piece of code, and how often it ran.
type Block struct{ Size, Count uint64 }

// Edge says how often control passed from one block to another, by their indexes.
type Edge struct {
	From, To int32
	Count    uint64
	// Indirect says that the jump stays, even if its target comes next.
	Indirect bool
}

// What one execution of an edge is worth.
const (
	// A block with a single way out saves a whole instruction by falling through.
	onlyWayScore = 10500
	fallScore    = 10000
	// The score of a jump falls from jumpScore to nothing at these distances.
	jumpScore                   = 1000
	forwardReach, backwardReach = 1024, 640
)

// Order returns the indexes of the blocks in their new order. Block 0 is the entry, and stays first.
// The given order is kept unless another is better. No two edges may have the same ends.
func Order(blocks []Block, edges []Edge) []int32 {
	given := make([]int32, len(blocks))
	for i := range given {
		given[i] = int32(i)
	}
	if len(blocks) <= 2 {
		return given
	}
	g := newGraph(blocks, edges)
	m := newMerger(g)
	m.run()
	order := g.arrange(g.join(m.remaining()))
	if g.scoreOf(order) <= g.scoreOf(given) {
		return given
	}
	return order
}

type graph struct {
	blocks []Block
	jumps  []jump
	// The jumps out of block b are those from starts[b] up to starts[b+1], by target.
	starts []int32
}

type jump struct {
	from, to int32
	// count is scaled so that no score overflows. fall is the score if to follows from.
	count, fall int64
}

func newGraph(blocks []Block, edges []Edge) *graph {
	g := &graph{blocks: blocks, jumps: make([]jump, 0, len(edges)), starts: make([]int32, len(blocks)+1)}
	var total uint64
	for _, e := range edges {
		total = symbolmap.Add(total, e.Count)
		g.starts[e.From+1]++
	}
	const countBits = 32
	shift := max(bits.Len64(total)-countBits, 0)
	for _, e := range edges {
		j := jump{from: e.From, to: e.To, count: int64(max(e.Count>>shift, 1))}
		switch {
		case e.Indirect:
			j.fall = j.count * jumpScore
		case g.starts[e.From+1] == 1:
			j.fall = j.count * onlyWayScore
		default:
			j.fall = j.count * fallScore
		}
		if e.To == e.From+1 && !e.Indirect { // breaks ties as the compiler did
			j.fall += j.count
		}
		g.jumps = append(g.jumps, j)
	}
	slices.SortFunc(g.jumps, func(a, b jump) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	for b := range blocks {
		g.starts[b+1] += g.starts[b]
	}
	return g
}

// size is never zero, so that an address tells which block follows which.
func (g *graph) size(b int32) int64 { return int64(min(max(g.blocks[b].Size, 1), 1<<32)) }

// score returns the worth of a jump from the end of its source to the start of its target.
func (j *jump) score(end, start int64) int64 {
	switch distance := start - end; {
	case distance == 0:
		return j.fall
	case 0 < distance && distance < forwardReach:
		return j.count * jumpScore * (forwardReach - distance) / forwardReach
	case -backwardReach < distance && distance < 0:
		return j.count * jumpScore * (backwardReach + distance) / backwardReach
	}
	return 0
}

// fall returns what it is worth that one block follows another.
func (g *graph) fall(from, to int32) int64 {
	out := g.jumps[g.starts[from]:g.starts[from+1]]
	if i, found := slices.BinarySearchFunc(out, to, func(j jump, to int32) int { return int(j.to - to) }); found {
		return out[i].fall
	}
	return 0
}

func (g *graph) scoreOf(order []int32) (score int64) {
	starts := make([]int64, len(order))
	var end int64
	for _, b := range order {
		starts[b], end = end, end+g.size(b)
	}
	for i := range g.jumps {
		j := &g.jumps[i]
		score += j.score(starts[j.from]+g.size(j.from), starts[j.to])
	}
	return score
}

// join lets the end of a chain fall through to the start of another, the heaviest edges first, as Pettis and Hansen do.
// It finishes what merging left because of its limits.
func (g *graph) join(chains [][]int32) [][]int32 {
	if len(chains) == 1 {
		return chains
	}
	// These count chains from one. otherEnd leads from the first chain of a joined row to its last, and back.
	starting, ending := make([]int32, len(g.blocks)), make([]int32, len(g.blocks))
	next, otherEnd := make([]int32, len(chains)+1), make([]int32, len(chains)+1)
	for i, blocks := range chains {
		c := int32(i + 1)
		starting[blocks[0]], ending[blocks[len(blocks)-1]], otherEnd[c] = c, c, c
	}
	open := slices.DeleteFunc(slices.Clone(g.jumps), func(j jump) bool { return ending[j.from] == 0 || starting[j.to] == 0 || j.to == 0 })
	slices.SortStableFunc(open, func(a, b jump) int { return cmp.Compare(b.fall, a.fall) })
	for _, j := range open {
		if a, b := ending[j.from], starting[j.to]; a != 0 && b != 0 && otherEnd[a] != b {
			first, last := otherEnd[a], otherEnd[b]
			next[a], otherEnd[first], otherEnd[last], ending[j.from], starting[j.to] = b, last, first, 0, 0
		}
	}
	var joined [][]int32
	for _, blocks := range chains {
		if c := starting[blocks[0]]; c != 0 {
			for c = next[c]; c != 0; c = next[c] {
				blocks = append(blocks, chains[c-1]...)
			}
			joined = append(joined, blocks)
		}
	}
	return joined
}

// arrange puts the entry's chain first, and the others by how hot their bytes are.
func (g *graph) arrange(chains [][]int32) []int32 {
	density := make([]float64, len(g.blocks))
	for _, blocks := range chains {
		var executed, size uint64
		for _, b := range blocks {
			executed = symbolmap.Add(executed, symbolmap.Multiply(g.blocks[b].Count, uint64(g.size(b))))
			size += uint64(g.size(b))
		}
		density[blocks[0]] = float64(executed) / float64(size)
	}
	slices.SortFunc(chains, func(a, b []int32) int {
		return cmp.Or(cmp.Compare(min(a[0], 1), min(b[0], 1)), cmp.Compare(density[b[0]], density[a[0]]), cmp.Compare(a[0], b[0]))
	})
	return slices.Concat(chains...)
}
