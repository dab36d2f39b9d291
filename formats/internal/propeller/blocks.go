package propeller

import (
	"cmp"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/binary/bbmap"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/profile/exttsp"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/flow"
	"github.com/profconv/profconv/symbolmap"
)

// function is one with an address map.
type function struct {
	// symbol is its index in the binary's table.
	symbol int
	blocks bbmap.Function
	nodes  []node
	// jumps are the taken ones, between the indexes of nodes.
	jumps []exttsp.Edge

	// These are set by arrange.
	hot     []uint32
	hotSize uint64
	split   bool
}

// node is a block with the empty ones that fall into it, which no address tells apart from it.
type node struct {
	function *function
	// The code ends at end, and the padding after it at limit.
	start, end, limit uint64
	// executed counts bytes, and falls the times that the next node followed.
	executed, falls    uint64
	index, first, last int32
}

func (n *node) flags() bbmap.Flags { return n.function.blocks[n.last].Flags }

func (n *node) isLandingPad() bool { return n.function.blocks[n.first].Flags&bbmap.LandingPad != 0 }

// startsBlock reports whether a jump to an address enters the node, and is no loop within one instruction's expansion.
func (n *node) startsBlock(address uint64) bool { return address <= n.function.blocks[n.last].Start }

func newFunction(symbol int, blocks bbmap.Function) *function {
	f := &function{symbol: symbol, blocks: blocks, nodes: make([]node, 0, len(blocks))}
	first := 0
	for i, b := range blocks {
		followed := i+1 < len(blocks) && !blocks[i+1].Section
		if followed && b.Start == b.End && b.Flags&bbmap.FallsThrough != 0 {
			continue
		}
		n := node{function: f, start: blocks[first].Start, end: b.End, limit: b.End, index: int32(len(f.nodes)), first: int32(first), last: int32(i)}
		if followed {
			n.limit = blocks[i+1].Start
		}
		f.nodes, first = append(f.nodes, n), i+1
	}
	return f
}

// atlas finds nodes by address.
type atlas struct {
	starts []uint64
	nodes  []*node
	recent int
}

func newAtlas(functions []*function) *atlas {
	a := &atlas{}
	for _, f := range functions {
		for i := range f.nodes {
			if n := &f.nodes[i]; n.start < n.limit {
				a.nodes = append(a.nodes, n)
			}
		}
	}
	slices.SortStableFunc(a.nodes, func(x, y *node) int { return cmp.Compare(x.start, y.start) })
	a.starts = make([]uint64, len(a.nodes))
	for i, n := range a.nodes {
		a.starts[i] = n.start
	}
	return a
}

// at returns the node that holds an address, or nil. Most addresses are near the one before: see BenchmarkAtlas.
func (a *atlas) at(address uint64) *node {
	const near = 32
	low, high := max(a.recent-near, 0), min(a.recent+near, len(a.starts))
	if high == len(a.starts) || address < a.starts[low] || address >= a.starts[high] {
		low, high = 0, len(a.starts)
	}
	a.recent = low + sort.Search(high-low, func(i int) bool { return a.starts[low+i] > address }) - 1
	if a.recent < 0 || address >= a.nodes[a.recent].limit {
		return nil
	}
	return a.nodes[a.recent]
}

// count adds the flow to the functions' nodes and jumps.
func count(functions []*function, profile *flow.Profile) {
	a := newAtlas(functions)
	for _, r := range profile.Ranges {
		a.pass(r, true)
	}
	for _, r := range profile.FallThroughs {
		a.pass(r, false)
	}
	for _, b := range profile.Branches {
		if kind := profile.Program.Text.Kind(b.From); kind.IsCall() || kind == insn.Return {
			continue
		}
		if from, to := a.at(b.From), a.at(b.To); from != nil && to != nil && from.function == to.function && to.startsBlock(b.To) {
			jump := exttsp.Edge{From: from.index, To: to.index, Count: b.Count, Indirect: from.flags()&bbmap.IndirectBranch != 0}
			from.function.jumps = append(from.function.jumps, jump)
		}
	}
}

// pass counts the fall-throughs of a range, and if it is executed, its bytes.
func (a *atlas) pass(r counts.Range, executed bool) {
	first := a.at(r.First)
	if first == nil {
		return
	}
	for nodes := first.function.nodes[first.index:]; ; nodes = nodes[1:] {
		n := &nodes[0]
		if from, to := max(n.start, r.First), min(n.end, r.Last+1); executed && from < to {
			n.executed = symbolmap.Add(n.executed, symbolmap.Multiply(to-from, r.Count))
		}
		if r.Last < n.limit || len(nodes) == 1 || nodes[1].start != n.limit || n.flags()&bbmap.FallsThrough == 0 {
			return
		}
		n.falls = symbolmap.Add(n.falls, r.Count)
	}
}

// edges returns the jumps and fall-throughs, each pair of nodes once.
func (f *function) edges() []exttsp.Edge {
	all := f.jumps
	for i := range f.nodes {
		if n := &f.nodes[i]; n.falls > 0 {
			all = append(all, exttsp.Edge{From: n.index, To: n.index + 1, Count: n.falls})
		}
	}
	slices.SortFunc(all, func(a, b exttsp.Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	edges := all[:0]
	for _, e := range all {
		if last := len(edges) - 1; last >= 0 && edges[last].From == e.From && edges[last].To == e.To {
			edges[last].Count = symbolmap.Add(edges[last].Count, e.Count)
		} else {
			edges = append(edges, e)
		}
	}
	return edges
}

// arrange orders the blocks that ran, and leaves the others to the cold section.
func (f *function) arrange() {
	edges, runs := f.edges(), make([]uint64, len(f.nodes))
	for _, e := range edges {
		runs[e.To] = symbolmap.Add(runs[e.To], e.Count)
	}
	for _, e := range edges {
		runs[e.From] = max(runs[e.From], e.Count)
	}
	catches := false
	for i := range f.nodes {
		n := &f.nodes[i]
		if n.executed > 0 {
			runs[i] = max(runs[i], n.executed/(n.end-n.start), 1)
		}
		catches = catches || runs[i] > 0 && n.isLandingPad()
	}
	var hot []*node
	var blocks []exttsp.Block
	renumbered := make([]int32, len(f.nodes))
	for i := range f.nodes {
		// Landing pads must share a section, or the compiler moves them all to one of their own.
		if n := &f.nodes[i]; i == 0 || runs[i] > 0 || catches && n.isLandingPad() {
			renumbered[i], hot = int32(len(hot)), append(hot, n)
			blocks, f.hotSize = append(blocks, exttsp.Block{Size: n.end - n.start, Count: runs[i]}), f.hotSize+n.end-n.start
		}
	}
	for i := range edges {
		edges[i].From, edges[i].To = renumbered[edges[i].From], renumbered[edges[i].To]
	}
	for _, i := range exttsp.Order(blocks, edges) {
		for _, b := range f.blocks[hot[i].first : hot[i].last+1] {
			f.hot = append(f.hot, b.ID)
		}
	}
	f.split = len(hot) < len(f.nodes)
}
