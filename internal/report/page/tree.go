package page

import (
	"github.com/profconv/profconv/symbolmap"
)

// weights has one number for each profile. A lone heap profile has its bytes, the cold ones and the hot ones.
type weights [3]uint64

func (w *weights) add(other weights) {
	for i, n := range other {
		w[i] = symbolmap.Add(w[i], n)
	}
}

// kind is what the weights of a tree mean. The scripts know these names.
type kind string

const (
	stacksKind   kind = "stacks"
	samplesKind  kind = "samples"
	countersKind kind = "counters"
	heapKind     kind = "heap"
)

// tree is the copies of functions, each under the one that calls or inlines it. Node 0 is the whole, and parents come first.
type tree struct {
	kind kind
	// series is how many of the weights are in use.
	series int
	nodes  []node
	byKey  map[nodeKey]int32
	// calls are the counts of call targets, by caller and callee.
	calls map[edgeKey]weights
	// outlined and heads are what show lists for a function.
	outlined, heads map[int32]weights
}

type nodeKey struct {
	parent, function int32
	// site is where in the parent.
	site    symbolmap.Position
	inlined bool
}

type node struct {
	nodeKey
	self, weight weights
	// counts are by side, and may be nil.
	counts [2]*symbolmap.Symbol
	about  string
}

type edgeKey struct{ from, to int32 }

func newTree(k kind, series int) *tree {
	return &tree{
		kind: k, series: series, nodes: []node{{nodeKey: nodeKey{parent: -1, function: -1}}}, byKey: map[nodeKey]int32{},
		calls: map[edgeKey]weights{}, outlined: map[int32]weights{}, heads: map[int32]weights{},
	}
}

func (t *tree) node(key nodeKey) int32 {
	n, known := t.byKey[key]
	if !known {
		n = t.add(key)
		t.byKey[key] = n
	}
	return n
}

// add makes a node that is never looked for.
func (t *tree) add(key nodeKey) int32 {
	t.nodes = append(t.nodes, node{nodeKey: key})
	return int32(len(t.nodes) - 1)
}

// count adds to what a node has of its own.
func (t *tree) count(n int32, side int, at symbolmap.Position, count uint64) {
	node := &t.nodes[n]
	if node.counts[side] == nil {
		node.counts[side] = &symbolmap.Symbol{}
	}
	node.counts[side].AddCount(at, count)
	node.self[side] = symbolmap.Add(node.self[side], count)
}

func addTo[K comparable](sums map[K]weights, key K, side int, n uint64) {
	if n > 0 {
		sum := sums[key]
		sum[side] = symbolmap.Add(sum[side], n)
		sums[key] = sum
	}
}

// share is the mean of the shares in the profiles, of which there are one or two.
func (t *tree) share(w weights, sides int) (share float64) {
	for i := range sides {
		share += float64(w[i]) / float64(max(t.nodes[0].weight[i], 1))
	}
	return share / float64(sides)
}

// sums are the figures of a function in all its copies.
type sums struct {
	self, total weights
	copies      int32
	open        int32
}

type edge struct {
	edgeKey
	weight, calls weights
	// inlined and outlined say how it is reached.
	inlined, outlined bool
	open              int32
	share             float64
}

// measure weighs the nodes, the functions and their edges. As in pprof, weight counts once for a function or
// an edge however often a stack has it, and a function has no edge to itself.
func (t *tree) measure(functions int) (byFunction []sums, edges []edge) {
	first, next := make([]int32, len(t.nodes)), make([]int32, len(t.nodes))
	for n := len(t.nodes) - 1; n > 0; n-- {
		node := &t.nodes[n]
		node.weight.add(node.self)
		t.nodes[node.parent].weight.add(node.weight)
		next[n], first[node.parent] = first[node.parent], int32(n)
	}
	byFunction = make([]sums, functions)
	numbers := make(map[edgeKey]int32, len(t.nodes)/2+len(t.calls))
	edges = make([]edge, 0, len(t.nodes)/2+len(t.calls))
	edgeOf := func(key edgeKey) int32 {
		i, known := numbers[key]
		if !known {
			i, edges = int32(len(edges)), append(edges, edge{edgeKey: key})
			numbers[key] = i
		}
		return i
	}
	incoming := make([]int32, len(t.nodes))
	enter := func(n int32) {
		node := &t.nodes[n]
		f := &byFunction[node.function]
		f.self.add(node.self)
		if f.copies, f.open = f.copies+1, f.open+1; f.open == 1 {
			f.total.add(node.weight)
		}
		if incoming[n] = -1; node.parent > 0 && t.nodes[node.parent].function != node.function {
			incoming[n] = edgeOf(edgeKey{t.nodes[node.parent].function, node.function})
			e := &edges[incoming[n]]
			e.inlined, e.outlined = e.inlined || node.inlined, e.outlined || !node.inlined
			if e.open++; e.open == 1 {
				e.weight.add(node.weight)
			}
		}
	}
	// A call stack may be deeper than a goroutine's.
	for n := first[0]; n > 0; {
		if enter(n); first[n] != 0 {
			n = first[n]
			continue
		}
		for ; n > 0; n = t.nodes[n].parent {
			if byFunction[t.nodes[n].function].open--; incoming[n] >= 0 {
				edges[incoming[n]].open--
			}
			if next[n] != 0 {
				n = next[n]
				break
			}
		}
	}
	for key, calls := range t.calls {
		i := edgeOf(key)
		edges[i].calls, edges[i].outlined = calls, true
	}
	return byFunction, edges
}
