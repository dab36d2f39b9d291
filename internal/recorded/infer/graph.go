package infer

// graph is the control flow of a function. Each block is an arc from its top node to its bottom node.
// The first arcs are the blocks, in order, and the next is the entry.
type graph struct {
	name string
	// address is that of the entry.
	address uint64
	blocks  []block
	arcs    []arc
	loops   []loop
	nodes   int32
	samples float64
	// returns says that it has a return, or a jump that may lead to one.
	returns bool
	// exit says that calls of it do not return.
	exit bool
	// network is nil if the function is too tangled for one.
	network *network
	// ran says that the recording proves that the function ran.
	ran bool

	// sites are its calls, in order of address. callers are the direct calls of it.
	sites           []site
	callers         []*site
	indirectCallers []indirectCall
	// heard is what the callers say of the entry.
	heard message
}

// block is code that is entered at the top and left at the bottom, calls aside.
type block struct {
	first, last uint64
	slots       []slot
	samples     float64
	// price is the typical cost of all its instructions, and pooled their cost in a pool.
	price, pooled float64
	// The share blur of its evidence is not where its samples fell, but as if they were spread to suit a flow of blurred.
	blur, blurred float64
	ran           bool
	// exits says that it makes a call that does not return.
	exits bool
	// cold says that it lies in another part of the function than the entry, and aside that it lies behind the first return.
	cold, aside bool
}

func (b *block) size() float64 { return float64(len(b.slots)) }

type arcKind uint8

const (
	// body runs through a block.
	body arcKind = iota
	// sequel is the only way out of a block, and fork is one of two.
	sequel
	fork
	// exit leaves without a return.
	exit
	// arrival comes from callers or from an indirect jump.
	arrival
	// unlikely stands for a way that the code does not show, such as that of an exception.
	unlikely
)

type arc struct {
	from, to, link int32
	kind           arcKind
	// falls says that it leads to the next instruction without a jump.
	falls bool
	// odds are those of a fork before any evidence.
	odds float32
	// The evidence for a flow x is that of a Poisson count: its log-likelihood is samples*log(x) - cost*x.
	samples, cost float64
	// heard is the sum of what other functions say.
	heard message
	// flow is in samples for each instruction. slack is the cost less the fall in potential along the arc.
	flow, variance, slack float64
}

// outside is the node for the rest of the program. It closes every path to a cycle.
const outside = 0

func top(block int32) int32    { return 2*block + 1 }
func bottom(block int32) int32 { return 2*block + 2 }

// blockOf returns the block of a top or a bottom, and whether the node is one.
func (g *graph) blockOf(node int32) (int32, bool) {
	return (node - 1) / 2, node != outside && int(node) <= 2*len(g.blocks)
}

func (g *graph) entry() *arc { return &g.arcs[len(g.blocks)] }

func (g *graph) add(from, to int32, kind arcKind) {
	g.arcs = append(g.arcs, arc{from: from, to: to, kind: kind})
}

func (g *graph) addNode() int32 {
	g.nodes++
	return g.nodes - 1
}

// close puts every block on a path from outside and back. A handler of exceptions has no way in,
// and an endless loop has no way out.
func (g *graph) close() {
	forward := newWalk(g, func(a *arc) (int32, int32) { return a.from, a.to })
	for b := range int32(len(g.blocks)) {
		if forward.visit(top(b)) {
			g.add(outside, top(b), unlikely)
		}
	}
	backward := newWalk(g, func(a *arc) (int32, int32) { return a.to, a.from })
	for b := int32(len(g.blocks)) - 1; b >= 0; b-- {
		if backward.visit(bottom(b)) {
			g.add(bottom(b), outside, exit)
		}
	}
}

// walk marks the nodes that can be reached from outside.
type walk struct {
	// latest is by node; before and to are by arc, numbered from one. Together they list the arcs of each node.
	latest, before, to []int32
	seen               []bool
}

func newWalk(g *graph, ends func(*arc) (from, to int32)) *walk {
	w := &walk{make([]int32, g.nodes), make([]int32, len(g.arcs)+1), make([]int32, len(g.arcs)+1), make([]bool, g.nodes)}
	for i := range g.arcs {
		from, to := ends(&g.arcs[i])
		w.before[i+1], w.to[i+1], w.latest[from] = w.latest[from], to, int32(i+1)
	}
	w.visit(outside)
	return w
}

// visit reports whether a node is new, and marks all that it leads to.
func (w *walk) visit(node int32) bool {
	if w.seen[node] {
		return false
	}
	w.seen[node] = true
	for pending := []int32{node}; len(pending) > 0; {
		node, pending = pending[len(pending)-1], pending[:len(pending)-1]
		for a := w.latest[node]; a > 0; a = w.before[a] {
			if to := w.to[a]; !w.seen[to] {
				w.seen[to], pending = true, append(pending, to)
			}
		}
	}
	return true
}
