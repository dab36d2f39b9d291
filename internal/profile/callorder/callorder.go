// Package callorder orders functions so that the hot ones fill few pages, and callees lie behind their callers.
//
// It is the call-chain clustering of Ottoni and Maher ("Optimizing Function Placement for Large-Scale Data-Center
// Applications"): from the hottest down, each function's cluster is appended to that of its most frequent caller.
package callorder

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// Graph is a weighted call graph. Functions are known by their indexes.
type Graph struct {
	// Sizes are in bytes. Weights measure the work done in each function, and are zero for those that did not run.
	Sizes, Weights []uint64
	calls          map[[2]int32]uint64
}

// Call says how often one function called another.
type Call struct {
	From, To int
	Count    uint64
}

// New returns a graph of n functions.
func New(n int) *Graph {
	return &Graph{Sizes: make([]uint64, n), Weights: make([]uint64, n), calls: map[[2]int32]uint64{}}
}

// AddWeight counts work done in a function.
func (g *Graph) AddWeight(function int, n uint64) {
	g.Weights[function] = symbolmap.Add(g.Weights[function], n)
}

// AddCall counts calls, which prove that both functions ran. Recursion does not bear on the order.
func (g *Graph) AddCall(from, to int, n uint64) {
	if n == 0 {
		return
	}
	g.Weights[from], g.Weights[to] = max(g.Weights[from], 1), max(g.Weights[to], 1)
	if key := [2]int32{int32(from), int32(to)}; from != to {
		g.calls[key] = symbolmap.Add(g.calls[key], n)
	}
}

// Calls returns the calls by caller, then callee.
func (g *Graph) Calls() []Call {
	keys := slices.SortedFunc(maps.Keys(g.calls), func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) })
	calls := make([]Call, len(keys))
	for i, key := range keys {
		calls[i] = Call{int(key[0]), int(key[1]), g.calls[key]}
	}
	return calls
}

// HeaviestCallers returns for each function the call that enters it most often, which has no count if there is none,
// and the number of all its calls.
func (g *Graph) HeaviestCallers() (heaviest []Call, entries []uint64) {
	heaviest, entries = make([]Call, len(g.Weights)), make([]uint64, len(g.Weights))
	for key, n := range g.calls {
		from, to := int(key[0]), int(key[1])
		entries[to] = symbolmap.Add(entries[to], n)
		if best := heaviest[to]; n > best.Count || n == best.Count && from < best.From {
			heaviest[to] = Call{from, to, n}
		}
	}
	return heaviest, entries
}

const (
	// largestCluster is a few pages. Beyond it, being next to the caller gains nothing.
	largestCluster = 16 << 10
	// densityGap is how much hotter one cluster's bytes may be than another's for the two to share pages.
	densityGap = 4
	// A caller must make one in so many of a function's calls to draw it near.
	leastShare = 10
)

type cluster struct {
	// A cluster is known by its first function. next leads through the functions to last, which has -1.
	leader, next, last int
	size, weight       uint64
}

func (c *cluster) density() float64 { return float64(c.weight) / float64(c.size) }

// Hot marks the fewest bytes of functions that do 99% of the work, which is where LLVM draws the line too.
// Code so small that its pages do not matter is all hot.
func (g *Graph) Hot() []bool {
	const fewPages = 32 << 10
	ran := g.ran()
	var work, size uint64
	for _, f := range ran {
		work, size = symbolmap.Add(work, g.Weights[f]), symbolmap.Add(size, g.Sizes[f])
	}
	hot, rest := make([]bool, len(g.Weights)), work
	for _, f := range ran {
		hot[f] = rest > work/100 || size <= fewPages || work == math.MaxUint64
		rest -= min(rest, g.Weights[f])
	}
	return hot
}

// ran returns the functions that ran, those with the most work for each byte first.
func (g *Graph) ran() (ran []int) {
	for f, weight := range g.Weights {
		if weight > 0 {
			ran = append(ran, f)
		}
	}
	density := func(f int) float64 { return float64(g.Weights[f]) / float64(max(g.Sizes[f], 1)) }
	weight.SortHeaviest(ran, func(f int) uint64 { return math.Float64bits(density(f)) }) // the bits of a positive float sort as it does
	return ran
}

// Order returns the functions that ran, in the order in which to lay them out.
func (g *Graph) Order() []int {
	clusters := make([]cluster, len(g.Weights))
	for f, weight := range g.Weights {
		clusters[f] = cluster{f, -1, f, max(g.Sizes[f], 1), weight}
	}
	leaderOf := func(f int) int {
		for clusters[f].leader != f {
			clusters[f].leader = clusters[clusters[f].leader].leader
			f = clusters[f].leader
		}
		return f
	}
	heaviest, entries := g.HeaviestCallers()
	ran, hot := g.ran(), g.Hot()
	for _, f := range ran {
		call := heaviest[f]
		if call.Count == 0 || call.Count < entries[f]/leastShare || hot[call.From] != hot[f] {
			continue
		}
		caller, callee := &clusters[leaderOf(call.From)], &clusters[f]
		a, b := caller.density(), callee.density()
		if caller == callee || symbolmap.Add(caller.size, callee.size) > largestCluster || max(a, b) > densityGap*min(a, b) {
			continue
		}
		clusters[caller.last].next, callee.leader = f, caller.leader
		caller.last, caller.size, caller.weight = callee.last, caller.size+callee.size, symbolmap.Add(caller.weight, callee.weight)
	}
	order := make([]int, 0, len(ran))
	leaders := slices.DeleteFunc(ran, func(f int) bool { return clusters[f].leader != f })
	slices.SortFunc(leaders, func(a, b int) int {
		return cmp.Or(cmp.Compare(clusters[b].density(), clusters[a].density()), cmp.Compare(a, b))
	})
	for _, f := range leaders {
		for ; f >= 0; f = clusters[f].next {
			order = append(order, f)
		}
	}
	return order
}
