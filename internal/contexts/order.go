package contexts

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// vertex is a function in the call graph.
type vertex struct {
	*function
	edges []edge // by the callee's name

	// number and low are those of Tarjan's algorithm; component is set when it is done with the vertex.
	number, low int
	component   *vertex
	// group leads to the vertex that stands for its spanning tree; waiting counts the tree's edges that lead to it.
	group   *vertex
	waiting int
	callees []*vertex
}

type edge struct {
	from, to *vertex
	weight   uint64
}

// topDown orders functions so that callers come first. Cold calls are ignored, which steadies the order from run to run.
func topDown(t *tree, cold uint64) []*function {
	var search componentSearch
	for _, v := range callGraph(t, cold) {
		if v.number == 0 {
			search.visit(v)
		}
	}
	slices.Reverse(search.bottomUp)
	return search.bottomUp
}

func callGraph(t *tree, cold uint64) []*vertex {
	parallel.Parts(len(t.all), 512, func(_ *struct{}, start, end int) {
		for _, n := range t.all[start:end] {
			if n.symbol != nil && n.parent.symbol != nil {
				n.weight = n.calls()
			}
		}
	})
	var vertices []*vertex
	places := map[[2]*vertex]int{}
	for _, n := range t.all {
		if n.vertex == nil {
			n.vertex = &vertex{function: n.function}
			vertices = append(vertices, n.vertex)
		}
		if n.isBase() {
			continue
		}
		caller := n.parent.vertex
		i, found := places[[2]*vertex{caller, n.vertex}]
		if !found {
			i, caller.edges = len(caller.edges), append(caller.edges, edge{from: caller, to: n.vertex})
			places[[2]*vertex{caller, n.vertex}] = i
		}
		caller.edges[i].weight = symbolmap.Add(caller.edges[i].weight, n.weight)
	}
	for _, v := range vertices {
		v.edges = slices.DeleteFunc(v.edges, func(e edge) bool { return cold > 0 && e.weight <= cold })
		slices.SortFunc(v.edges, func(a, b edge) int { return byName(a.to.function, b.to.function) })
	}
	slices.SortFunc(vertices, func(a, b *vertex) int { return byName(a.function, b.function) })
	return vertices
}

// componentSearch finds the groups of functions that call each other, callees first.
type componentSearch struct {
	visited  int
	open     []*vertex
	bottomUp []*function
}

func (s *componentSearch) visit(v *vertex) {
	s.visited++
	v.number, v.low = s.visited, s.visited
	first := len(s.open)
	s.open = append(s.open, v)
	for _, e := range v.edges {
		if e.to.number == 0 {
			s.visit(e.to)
		}
		if e.to.component == nil {
			v.low = min(v.low, e.to.low)
		}
	}
	if v.low < v.number {
		return
	}
	members := s.open[first:]
	s.open = s.open[:first]
	slices.Reverse(members)
	for _, member := range members {
		member.component = v
	}
	for _, member := range slices.Backward(orderCycle(members)) {
		s.bottomUp = append(s.bottomUp, member.function)
	}
}

// orderCycle puts callers first along the heaviest calls that form no cycle.
func orderCycle(members []*vertex) []*vertex {
	if len(members) == 1 {
		return members
	}
	var edges []edge
	for _, v := range members {
		for _, e := range v.edges {
			if e.to.component == v.component {
				edges = append(edges, e)
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.weight, a.weight) })
	for _, e := range edges {
		if from, to := e.from.leader(), e.to.leader(); from != to {
			to.group, e.from.callees = from, append(e.from.callees, e.to)
			e.to.waiting++
		}
	}
	var order []*vertex
	for _, e := range edges {
		if e.from.waiting == 0 {
			order, e.from.waiting = append(order, e.from), -1
		}
	}
	for i := 0; i < len(order); i++ {
		slices.SortFunc(order[i].callees, func(a, b *vertex) int { return byName(a.function, b.function) })
		for _, callee := range order[i].callees {
			if callee.waiting--; callee.waiting == 0 {
				order = append(order, callee)
			}
		}
	}
	return order
}

func (v *vertex) leader() *vertex {
	if v.group == nil {
		return v
	}
	v.group = v.group.leader()
	return v.group
}
