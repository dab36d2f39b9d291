package infer

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// indirectCall is an indirect call that stacks show to lead to a function.
type indirectCall struct {
	site *site
	// samples measures the time under the call, and flow how often it was made.
	samples uint64
	flow    float64
}

// place is a block of a function.
type place struct {
	*block
	graph *graph
}

// readStacks notes that the calls on the stacks ran, and where the indirect ones led.
func readStacks(graphs []*graph, stacks iter.Seq[counts.Stack]) {
	type edge struct {
		site   *site
		callee *graph
	}
	var index *stackIndex
	edges := map[edge]uint64{}
	for stack := range stacks {
		if index == nil {
			index = newStackIndex(graphs)
		}
		var callee *graph
		for i, frame := range stack.Frames {
			if i == 0 {
				callee = index.graphAt(frame)
				continue
			}
			s := index.returns[frame]
			if s == nil {
				callee = nil
				continue
			}
			s.caller.ran, s.caller.blocks[s.arcIndex].ran = true, true
			if e := (edge{s, callee}); s.indirect && callee != nil {
				edges[e] = symbolmap.Add(edges[e], stack.Count)
			}
			callee = s.caller
		}
	}
	for e, n := range edges {
		e.callee.indirectCallers = append(e.callee.indirectCallers, indirectCall{site: e.site, samples: n})
	}
	for _, g := range graphs {
		slices.SortFunc(g.indirectCallers, func(a, b indirectCall) int { return cmp.Compare(a.site.address, b.site.address) })
	}
}

type stackIndex struct {
	// returns has the calls by their return addresses.
	returns map[uint64]*site
	places  []place // by address
}

func newStackIndex(graphs []*graph) *stackIndex {
	index := &stackIndex{returns: map[uint64]*site{}}
	for _, g := range graphs {
		for i := range g.sites {
			if s := &g.sites[i]; s.arc().kind == body {
				index.returns[s.next] = s
			}
		}
		for i := range g.blocks {
			if g.blocks[i].ran {
				index.places = append(index.places, place{&g.blocks[i], g})
			}
		}
	}
	slices.SortFunc(index.places, func(a, b place) int { return cmp.Compare(a.first, b.first) })
	return index
}

// graphAt returns the function of a sampled instruction, or nil.
func (x *stackIndex) graphAt(address uint64) *graph {
	if i := sort.Search(len(x.places), func(i int) bool { return x.places[i].last >= address }); i < len(x.places) && x.places[i].first <= address {
		return x.places[i].graph
	}
	return nil
}

// shareIndirectCalls divides the entries of each function that direct calls leave unexplained among the indirect
// calls that led to it. Time under a call alone would overrate slow targets, and would believe the stacks that lack
// a frame, as they do in a prologue and after a tail call.
func shareIndirectCalls(graphs []*graph) {
	for _, g := range graphs {
		unexplained, samples := g.entry().flow, 0.0
		for _, s := range g.callers {
			unexplained -= s.arc().flow
		}
		for _, c := range g.indirectCallers {
			samples += float64(c.samples)
		}
		for i := range g.indirectCallers {
			c := &g.indirectCallers[i]
			c.flow = mul(max(unexplained, 0), float64(c.samples)/samples)
			c.site.claimed += c.flow
		}
	}
	for _, g := range graphs {
		for i := range g.indirectCallers {
			if c := &g.indirectCallers[i]; c.site.claimed > c.site.arc().flow {
				c.flow *= c.site.arc().flow / c.site.claimed
			}
		}
	}
}
