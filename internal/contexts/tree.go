package contexts

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// function is a name. There is one for each, so frames compare quickly.
type function struct {
	name string
	guid uint64
	// contexts lists the nodes that have counts, level by level.
	contexts []*node
	vertex   *vertex
}

// frame is a place in a function.
type frame struct {
	*function
	at symbolmap.Position
}

// tree holds a node for each calling context. The root stands for no function.
type tree struct {
	root *node
	// lock guards functions, which the tree of sizes shares.
	lock      sync.Mutex
	functions map[string]*function
}

type node struct {
	*function
	parent *node
	// site is where the parent calls it.
	site symbolmap.Position
	// children are in LLVM's order, by a hash, which decides ties in the pre-inliner.
	children []*node
	hash     uint64
	// symbol is nil if nothing was counted here.
	symbol *symbolmap.Symbol
	// blocks holds counts by probe until they are all in.
	blocks []blockCounts
	// size is the bytes of code, in the tree of sizes.
	size      uint64
	sizeKnown bool
	// inlined is the pre-inliner's decision. If it has moved the counts to another node, heir is that.
	inlined bool
	heir    *node
}

func newTree() *tree { return &tree{root: &node{}, functions: map[string]*function{}} }

func (t *tree) function(name string) *function {
	t.lock.Lock()
	defer t.lock.Unlock()
	f := t.functions[name]
	if f == nil {
		f = &function{name: name, guid: symbolmap.GUID(name)}
		t.functions[name] = f
	}
	return f
}

func (n *node) search(site symbolmap.Position, f *function) (index int, hash uint64, found bool) {
	hash = f.guid + 33*(uint64(site.Discriminator)<<32|uint64(site.Offset))
	low, high := 0, len(n.children)
	for low < high {
		if middle := (low + high) / 2; n.children[middle].hash < hash {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for ; low < len(n.children) && n.children[low].hash == hash; low++ {
		if c := n.children[low]; c.function == f && c.site == site {
			return low, hash, true
		}
	}
	return low, hash, false
}

// find returns a child, or nil.
func (n *node) find(site symbolmap.Position, f *function) *node {
	if i, _, found := n.search(site, f); found {
		return n.children[i]
	}
	return nil
}

// child returns a child, and creates it if there is none.
func (n *node) child(site symbolmap.Position, f *function) *node {
	i, hash, found := n.search(site, f)
	if !found {
		n.children = slices.Insert(n.children, i, &node{function: f, parent: n, site: site, hash: hash})
	}
	return n.children[i]
}

func (n *node) isBase() bool { return n.parent.parent == nil }

// profile returns the node's counts, and creates them if there are none.
func (n *node) profile() *symbolmap.Symbol {
	if n.symbol == nil {
		n.symbol = &symbolmap.Symbol{}
	}
	return n.symbol
}

// absorb adds counts to the node's, which keeps its own attributes.
func (n *node) absorb(s *symbolmap.Symbol) {
	own := n.profile().Attributes
	n.symbol.Merge(s)
	n.symbol.Attributes = own
}

// entries estimates how often a node with counts was entered.
func (n *node) entries() uint64 {
	if n.symbol.Head > 0 {
		return n.symbol.Head
	}
	return layout.Entries(n.symbol)
}

// context returns the node of a function under its callers, outermost first.
func (t *tree) context(callers []frame, f *function) *node {
	return t.root.descend(symbolmap.Position{}, callers, f)
}

// descend returns the node of a function under callers, of which n calls the first at a site.
func (n *node) descend(site symbolmap.Position, callers []frame, f *function) *node {
	for _, caller := range callers {
		n, site = n.child(site, caller.function), caller.at
	}
	return n.child(site, f)
}

// nodes yields all but the root, level by level.
func (t *tree) nodes() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		var next []*node
		for level := slices.Clone(t.root.children); len(level) > 0; level, next = next, level[:0] {
			for _, n := range level {
				if !yield(n) {
					return
				}
				next = append(next, n.children...)
			}
		}
	}
}

func (n *node) export(callers []symbolmap.Frame, samples *symbolmap.Samples) {
	if n.symbol != nil {
		samples.Root(n.name, callers...).Merge(n.symbol)
	}
	for _, c := range n.children {
		if n.parent == nil {
			c.export(make([]symbolmap.Frame, 0, 64), samples)
		} else {
			c.export(append(callers, symbolmap.Frame{Name: n.name, At: c.site}), samples)
		}
	}
}

// exportNested does what export and then layout.Nest would, without spelling out each context.
func (n *node) exportNested(samples *symbolmap.Samples) {
	callees := make([]layout.Callee, 0, 8)
	for _, c := range n.children {
		switch c.exportNested(samples); {
		case c.symbol == nil:
		case n.symbol == nil:
			samples.Root(c.name).Merge(c.symbol)
		default:
			callees = append(callees, layout.Callee{Call: symbolmap.Frame{Name: c.name, At: c.site}, Symbol: c.symbol})
		}
	}
	layout.Inline(n.symbol, callees)
}

// thresholds are the smallest counts among the hottest that make up 10% and, by default, 99% and 99.9999% of a profile.
type thresholds struct{ hottest, hot, cold uint64 }

// finish completes the counts and finds the thresholds. It adds up the contexts of each function for that,
// so that splitting a function does not make it look colder.
func (t *tree) finish(ctx context.Context, threads int, options plugins.Values) (thresholds, error) {
	var functions []*function
	for n := range t.nodes() {
		if n.symbol != nil {
			if n.contexts = append(n.contexts, n); len(n.contexts) == 1 {
				functions = append(functions, n.function)
			}
		}
	}
	sums := make([]symbolmap.Symbol, len(functions))
	err := parallel.For(ctx, threads, len(functions), func(_, i int) error {
		for _, n := range functions[i].contexts {
			counts.RaiseToCalls(n.symbol)
			for at, count := range n.symbol.Counts() {
				if count > 0 {
					sums[i].AddCount(at, count)
				}
			}
		}
		return nil
	})
	var builder summary.Builder
	for i := range sums {
		for _, count := range sums[i].Counts() {
			builder.Add(count)
		}
	}
	entries := builder.Entries(summary.Cutoffs)
	at := func(cutoff uint64) uint64 { return entries[summary.RowOf(cutoff)].MinCount }
	threshold := func(heat string) uint64 {
		if options.Has(heat + "-count") {
			return options.Integer(heat + "-count")
		}
		return at(options.Integer(heat + "-cutoff"))
	}
	return thresholds{at(summary.Scale / 10), threshold("hot"), threshold("cold")}, err
}

// mergeCold moves each context whose total is below a threshold to the context of its innermost frames.
func (t *tree) mergeCold(threshold uint64, depth int) {
	type cold struct {
		*node
		taken *symbolmap.Symbol
	}
	var all []cold
	for n := range t.nodes() {
		if n.symbol != nil && n.symbol.Total < threshold {
			all, n.symbol = append(all, cold{n, n.symbol}), nil
		}
	}
	for _, c := range all {
		var callers []frame
		for n := c.node; len(callers) < depth-1 && !n.isBase(); n = n.parent {
			callers = append(callers, frame{n.parent.function, n.site})
		}
		slices.Reverse(callers)
		t.context(callers, c.function).absorb(c.taken)
	}
}

func byName(a, b *function) int { return strings.Compare(a.name, b.name) }
