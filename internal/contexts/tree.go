package contexts

import (
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/profile/layout"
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
	// all is the nodes as they were when the counts were complete.
	all []*node
}

type node struct {
	*function
	parent *node
	// site is where the parent calls it.
	site symbolmap.Position
	// children are in LLVM's order, by a hash, which decides ties in the pre-inliner.
	children []link
	// lock guards children, symbol and blocks while stacks are counted.
	lock sync.Mutex
	// symbol is nil if nothing was counted here.
	symbol *symbolmap.Symbol
	// blocks holds counts by probe until they are all in.
	blocks []blockCounts
	// weight is what calls returns before the pre-inliner starts.
	weight uint64
	// size is the bytes of code, in the tree of sizes.
	size      uint64
	sizeKnown bool
	// inlined is the pre-inliner's decision. If it has moved the counts to another node, heir is that.
	inlined bool
	heir    *node
}

// link keeps the hash beside a child, which a search then need not fetch.
type link struct {
	hash uint64
	*node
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
		return n.children[i].node
	}
	return nil
}

// child returns a child, and creates it if there is none.
func (n *node) child(site symbolmap.Position, f *function) *node {
	i, hash, found := n.search(site, f)
	if !found {
		n.children = slices.Insert(n.children, i, link{hash, &node{function: f, parent: n, site: site}})
	}
	return n.children[i].node
}

// sharedChild is child for one of several goroutines.
func (n *node) sharedChild(site symbolmap.Position, f *function) *node {
	n.lock.Lock()
	defer n.lock.Unlock()
	return n.child(site, f)
}

func (n *node) isBase() bool { return n.parent.parent == nil }

// profile returns the node's counts, and creates them if there are none.
func (n *node) profile() *symbolmap.Symbol {
	if n.symbol == nil {
		n.symbol = &list.Zeros[symbolmap.Symbol](1)[0]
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
		n, site = n.sharedChild(site, caller.function), caller.at
	}
	return n.sharedChild(site, f)
}

// nodes returns all but the root, level by level.
func (t *tree) nodes() []*node {
	nodes := []*node{t.root}
	for i := 0; i < len(nodes); i++ {
		for _, c := range nodes[i].children {
			nodes = list.Append(nodes, c.node)
		}
	}
	return nodes[1:]
}

func byName(a, b *function) int { return strings.Compare(a.name, b.name) }
