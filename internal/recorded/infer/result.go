package infer

import (
	"iter"
	"math"

	"github.com/profconv/profconv/internal/recorded/counts"
)

// countScale is the count of code in which each instruction drew one sample. It leaves room below for a long path
// with a single sample, and room above within the 32 bits of a compiler's branch weights.
const countScale = 1000

// Result is an estimate, by address.
type Result struct {
	// Blocks are those that ran, function by function. A call does not end a block.
	Blocks []counts.Range
	// Calls include tail calls. Entries that no known call explains come from [counts.External].
	Calls []counts.Branch
	// Refuted names the functions to which the flow gave a notable share of all instructions, and far more than their samples
	// allow. They have rougher counts, which are not conserved.
	Refuted []string

	scale float64
	ran   []*graph
}

// Edge leads from the last instruction of a block to the first of another in the same function.
type Edge struct {
	From, To, Count uint64
	// Taken is false for a fall-through.
	Taken bool
	// Undecided marks both ways of a conditional branch if the samples cannot tell which is the more frequent.
	// Their counts then say only how often the branch ran, and the compiler's guess is as good as ours.
	Undecided bool
}

// Edges yields the edges that ran, function by function.
// Indirect jumps that may lead to the same blocks are taken to do so in the same proportions.
func (r *Result) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, g := range r.ran {
			for _, e := range r.edgesOf(g) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (r *Result) edgesOf(g *graph) (edges []Edge) {
	leaving := make([][]*arc, g.nodes)
	for i := len(g.blocks); i < len(g.arcs); i++ {
		a := &g.arcs[i]
		leaving[a.from] = append(leaving[a.from], a)
	}
	for i := range g.blocks {
		ways := leaving[bottom(int32(i))]
		undecided := len(ways) > 1 && ways[0].kind == fork && ways[1].kind == fork && !g.tellsApart(ways[0], ways[1])
		add := func(a *arc, flow float64) {
			if to, isBlock := g.blockOf(a.to); isBlock && r.count(flow) > 0 {
				edges = append(edges, Edge{g.blocks[i].last, g.blocks[to].first, r.count(flow), !a.falls, undecided})
			}
		}
		for _, a := range ways {
			if _, isBlock := g.blockOf(a.to); isBlock || a.to == outside {
				add(a, a.flow)
				continue
			}
			var all float64
			for _, onward := range leaving[a.to] {
				all += onward.flow
			}
			for _, onward := range leaving[a.to] {
				if all > 0 {
					add(onward, a.flow*onward.flow/all)
				}
			}
		}
	}
	return edges
}

// tellsApart reports whether the samples speak against even odds for two ways, by about a standard deviation.
func (g *graph) tellsApart(more, less *arc) bool {
	if more.flow < less.flow {
		more, less = less, more
	}
	// If the busier way should have drawn samples too and has none, they are blind here.
	to, isBlock := g.blockOf(more.to)
	if g.network == nil || isBlock && g.blocks[to].samples == 0 && more.flow*g.blocks[to].size() > luck {
		return false
	}
	// This is near the deviance of a Poisson count. A flow near zero can be far larger than its variance suggests.
	gap := more.flow - less.flow
	return square(gap) > mul(4*less.variance, 1+gap/less.flow/3)
}

func (r *Result) count(flow float64) uint64 {
	if n := math.Round(flow * r.scale); n < math.MaxUint64 {
		return uint64(n)
	}
	return math.MaxUint64
}

// collect turns flows into counts.
func (r *Result) collect() {
	for _, g := range r.ran {
		for i, b := range g.blocks {
			n := r.count(g.arcs[i].flow)
			if b.ran {
				n = max(n, 1)
			}
			if n > 0 {
				r.Blocks = append(r.Blocks, counts.Range{First: b.first, Last: b.last, Count: n})
			}
		}
		r.addCalls(g)
	}
}

func (r *Result) addCalls(g *graph) {
	rest := max(r.count(g.entry().flow), 1)
	add := func(from uint64, flow float64) {
		if n := r.count(flow); n > 0 {
			r.Calls, rest = append(r.Calls, counts.Branch{From: from, To: g.address, Count: n}), rest-min(rest, n)
		}
	}
	for _, s := range g.callers {
		if s.caller.ran {
			add(s.address, s.arc().flow)
		}
	}
	for _, c := range g.indirectCallers {
		add(c.site.address, c.flow)
	}
	if rest > 0 {
		r.Calls = append(r.Calls, counts.Branch{From: counts.External, To: g.address, Count: rest})
	}
}
