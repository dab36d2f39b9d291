package refresh

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// node is a function or an inlined copy in the new build. Clones and namesakes share their nodes, as they do in a profile.
type node struct {
	function *outline.Function
	caller   *node
	at       symbolmap.Position
	inlined  map[step]*node
	// symbol is set while counts are filled in.
	symbol *symbolmap.Symbol
}

// tree is the inline tree of a function, with the node of each scope of each body.
type tree struct {
	root   *node
	scopes [][]*node
}

// reshaper makes a carried profile what a profile of the new build would be.
type reshaper struct {
	*Refresher
	*Result
	trees map[*outline.Function]*tree
	// emptied has the roots whose calls are all inlined now.
	emptied map[string]bool
}

func (r *Refresher) reshape(ctx context.Context, result *Result) error {
	s := reshaper{Refresher: r, Result: result, trees: map[*outline.Function]*tree{}, emptied: map[string]bool{}}
	roots := slices.Collect(result.Samples.Roots())
	trees := make([]*tree, len(roots))
	if err := parallel.For(ctx, r.threads, len(roots), func(_, i int) error { trees[i] = s.newTree(s.New.Find(roots[i].Name())); return nil }); err != nil {
		return err
	}
	for _, t := range trees {
		if t != nil {
			s.trees[t.root.function] = t
		}
	}
	for _, pass := range []func(*symbolmap.Symbol, *node) uint64{s.outline, s.inline} {
		for root := range result.Samples.Roots() {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if t := s.tree(root.Name()); t != nil && s.fits(root.Symbol, t.root) {
				pass(root.Symbol, t.root)
			}
		}
	}
	if err := s.fillAll(ctx); err != nil {
		return err
	}
	result.Samples.Delete(func(root symbolmap.Root) bool {
		return root.Total == 0 && s.emptied[root.Name()]
	})
	return nil
}

// tree returns nil for a function without code of its own.
func (s *reshaper) tree(name string) *tree {
	f := s.New.Find(name)
	if s.trees[f] == nil {
		s.trees[f] = s.newTree(f)
	}
	return s.trees[f]
}

func (s *reshaper) newTree(f *outline.Function) *tree {
	if f == nil || len(f.Bodies) == 0 {
		return nil
	}
	t := &tree{root: &node{function: f}}
	for _, body := range f.Bodies {
		nodes := make([]*node, len(body.Scopes))
		for i, scope := range body.Scopes {
			if nodes[i] = t.root; scope.Caller >= 0 {
				nodes[i] = nodes[scope.Caller].add(step{scope.At, s.New.Find(scope.Name)})
			}
		}
		t.scopes = append(t.scopes, nodes)
	}
	return t
}

func (n *node) add(call step) *node {
	if n.inlined == nil {
		n.inlined = map[step]*node{}
	}
	if n.inlined[call] == nil {
		n.inlined[call] = &node{function: call.callee, caller: n, at: call.at}
	}
	return n.inlined[call]
}

// fits is false for a symbol that keeps its old checksum.
func (s *reshaper) fits(symbol *symbolmap.Symbol, n *node) bool {
	return !s.samples.Probes || symbol.Checksum == n.function.Checksum
}

func (s *reshaper) entries(symbol *symbolmap.Symbol) uint64 {
	if n, found := symbol.Count(symbolmap.Position{Offset: 1}); found && s.samples.Probes {
		return n
	}
	return layout.Entries(symbol)
}

// outline turns into calls what the new build does not inline, and returns the weight that symbol has lost by it.
func (s *reshaper) outline(symbol *symbolmap.Symbol, n *node) (lost uint64) {
	type call struct {
		at     symbolmap.Position
		callee *symbolmap.Symbol
	}
	var calls []call
	symbol.DeleteInlined(func(at symbolmap.Position, callee *symbolmap.Symbol) bool {
		f := s.New.Find(callee.Name())
		if inlined := n.inlined[step{at, f}]; inlined != nil {
			if s.fits(callee, inlined) {
				lost = symbolmap.Add(lost, s.outline(callee, inlined))
			}
			return false
		}
		t := s.tree(callee.Name())
		if t == nil || !s.fits(callee, t.root) {
			return false
		}
		calls = append(calls, call{at, callee})
		return true
	})
	for _, c := range calls {
		lost = symbolmap.Add(lost, c.callee.Total)
		if c.callee.Total == 0 {
			continue
		}
		s.Outlined++
		c.callee.Head = s.entries(c.callee)
		symbol.AddTarget(c.at, c.callee.Name(), c.callee.Head)
		symbol.RaiseCount(c.at, c.callee.Head)
		s.outline(c.callee, s.tree(c.callee.Name()).root)
		s.Samples.Root(c.callee.Name()).Merge(c.callee)
	}
	symbol.Total -= min(symbol.Total, lost)
	return lost
}

// inline gives each call that the new build inlines its share of the callee's profile, and returns the weight that symbol has gained.
func (s *reshaper) inline(symbol *symbolmap.Symbol, n *node) (gained uint64) {
	if len(n.inlined) == 0 {
		return 0
	}
	for _, target := range slices.Collect(symbol.Targets()) {
		inlined, root := n.inlined[step{target.At, s.New.Find(target.Name)}], s.Samples.Find(target.Name)
		// A recursive call would take from the tree that is being walked.
		if inlined == nil || root == nil || root.Head == 0 || target.Count == 0 || !s.fits(root, inlined) || n.hasRoot(inlined.function) {
			continue
		}
		s.Inlined++
		part := root.Clone()
		scale(part, target.Count, root.Head)
		if scale(root, root.Head-min(root.Head, target.Count), root.Head); root.Head == 0 {
			s.emptied[target.Name] = true
		}
		part.Head = 0
		s.outline(part, inlined)
		gained = symbolmap.Add(gained, part.Total)
		symbol.DeleteTargets(func(t symbolmap.Target) bool { return t == target })
		symbol.Inline(target.At, target.Name).Merge(part)
	}
	for at, callee := range symbol.Inlined() {
		if inlined := n.inlined[step{at, s.New.Find(callee.Name())}]; inlined != nil && s.fits(callee, inlined) {
			gained = symbolmap.Add(gained, s.inline(callee, inlined))
		}
	}
	symbol.Total = symbolmap.Add(symbol.Total, gained)
	return gained
}

// hasRoot reports whether a function is the root of the node's tree.
func (n *node) hasRoot(f *outline.Function) bool {
	for n.caller != nil {
		n = n.caller
	}
	return n.function == f
}

// scale leaves n of every total of a tree's counts.
func scale(root *symbolmap.Symbol, n, total uint64) {
	for s := range root.Tree() {
		s.Total, s.Head = weight.Part(s.Total, n, total), weight.Part(s.Head, n, total)
		for at, count := range s.Counts() {
			s.SetCount(at, weight.Part(count, n, total))
		}
		vtables := s.VTables()
		s.DeleteVTables(func(symbolmap.Target) bool { return true })
		for _, vtable := range vtables {
			s.AddVTable(vtable.At, vtable.Name, weight.Part(vtable.Count, n, total))
		}
		targets := slices.Collect(s.Targets())
		s.DeleteTargets(func(symbolmap.Target) bool { return true })
		for _, target := range targets {
			if count := weight.Part(target.Count, n, total); count > 0 {
				s.AddTarget(target.At, target.Name, count)
			}
		}
	}
}
