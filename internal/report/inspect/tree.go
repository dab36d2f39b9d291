package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Tree is a symbol with all that is inlined in it.
type Tree struct {
	Name string `json:"name"`
	// Context is the name after its callers, for a tree that has some and is not itself within a Tree.
	Context string `json:"context,omitempty"`
	Total   uint64 `json:"total"`
	Head    uint64 `json:"head"`
	// Checksum is text, since JSON's numbers lose the low bits.
	Checksum   uint64   `json:"checksum,omitempty,string"`
	Attributes []string `json:"attributes,omitempty"`
	Positions  []Place  `json:"positions"`
	Location
	// Stale says that the binary which gave the lines has other code for it.
	Stale bool `json:"stale,omitempty"`

	symbol  string
	listing listing
}

// Place is all that a symbol has at one position.
type Place struct {
	Offset        uint32 `json:"offset"`
	Discriminator uint32 `json:"discriminator"`
	// Count is nil where there is only inlined code.
	Count   *uint64   `json:"count,omitempty"`
	Targets []Counted `json:"targets,omitempty"`
	Inlined []Tree    `json:"inlined,omitempty"`
	Location
}

// Counted is a call target or another profiled value.
type Counted struct {
	Name  string `json:"name"`
	Count uint64 `json:"count"`
}

func listCounted(list []Counted) string {
	items := make([]string, len(list))
	for i, c := range list {
		items[i] = c.Name + ": " + textio.Number(c.Count)
	}
	return strings.Join(items, ", ")
}

// findTrees returns the heaviest roots that match, or if there are none, the heaviest inlined copies.
func findTrees(s *symbolmap.Samples, options Options, search *search) []Tree {
	var found []symbolmap.Root
	for root := range s.Roots() {
		if search.matches(root.Name()) {
			found = append(found, root)
		}
	}
	if found == nil {
		for root := range s.Roots() {
			found = appendInlined(found, slices.Clone(root.Callers), root.Symbol, search)
		}
	}
	slices.SortStableFunc(found, func(a, b symbolmap.Root) int { return cmp.Compare(b.Total, a.Total) })
	var trees []Tree
	for _, root := range top(found, options.Top) {
		tree := describeTree(root.Symbol, options.style())
		if len(root.Callers) > 0 {
			tree.Context = options.style().Context(root.Callers, root.Name())
		}
		trees = append(trees, tree)
	}
	return trees
}

func appendInlined(found []symbolmap.Root, callers []symbolmap.Frame, s *symbolmap.Symbol, search *search) []symbolmap.Root {
	for at, callee := range s.Inlined() {
		path := append(callers, symbolmap.Frame{Name: s.Name(), At: at})
		if search.matches(callee.Name()) {
			found = append(found, symbolmap.Root{Callers: slices.Clone(path), Symbol: callee})
		} else {
			found = appendInlined(found, path, callee, search)
		}
	}
	return found
}

func describeTree(s *symbolmap.Symbol, style names.Style) Tree {
	tree := Tree{Name: style(s.Name()), Total: s.Total, Head: s.Head, Checksum: s.Checksum, Positions: []Place{}, symbol: s.Name()}
	for i, word := range []string{"was inlined", "should be inlined", "copied to base"} {
		if s.Attributes&(1<<i) != 0 {
			tree.Attributes = append(tree.Attributes, word)
		}
	}
	index := map[symbolmap.Position]int{}
	place := func(at symbolmap.Position) *Place {
		if _, known := index[at]; !known {
			index[at] = len(tree.Positions)
			tree.Positions = append(tree.Positions, Place{Offset: at.Offset, Discriminator: at.Discriminator})
		}
		return &tree.Positions[index[at]]
	}
	for at, n := range s.Counts() {
		p := place(at)
		p.Count = &n
		for target := range s.TargetsAt(at) {
			p.Targets = append(p.Targets, Counted{style(target.Name), target.Count})
		}
		slices.SortStableFunc(p.Targets, func(a, b Counted) int { return cmp.Compare(b.Count, a.Count) })
	}
	for at, callee := range s.Inlined() {
		p := place(at)
		p.Inlined = append(p.Inlined, describeTree(callee, style))
	}
	slices.SortFunc(tree.Positions, func(a, b Place) int { return a.position().Compare(b.position()) })
	return tree
}

func (p Place) position() symbolmap.Position {
	return symbolmap.Position{Offset: p.Offset, Discriminator: p.Discriminator}
}

// print starts with the heading, after a prefix.
func (t Tree) print(p *page, depth int, prefix string) {
	facts := []string{"total " + textio.Number(t.Total)}
	if prefix == "" {
		facts = append(facts, "head "+textio.Number(t.Head))
	}
	if t.Checksum != 0 {
		facts = append(facts, fmt.Sprint("checksum ", t.Checksum))
	}
	p.indent(depth)
	p.linef("%s%s (%s)%s", prefix, cmp.Or(t.Context, t.Name), strings.Join(append(facts, t.Attributes...), ", "), t.suffix(false))
	for _, place := range t.Positions {
		// The listing has the text of the function's own lines.
		label, at := names.Position(place.position())+": ", place.suffix(prefix != "" || place.File != t.File)
		if place.Count != nil {
			p.indent(depth + 1)
		}
		switch {
		case len(place.Targets) > 0:
			p.linef("%s%s, calls %s%s", label, textio.Number(*place.Count), listCounted(place.Targets), at)
		case place.Count != nil:
			p.linef("%s%s%s", label, textio.Number(*place.Count), at)
		}
		for _, callee := range place.Inlined {
			callee.print(p, depth+1, label+"inlined ")
		}
	}
}
