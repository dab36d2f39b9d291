package contexts

import (
	"context"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Group is the ranges and branches of one calling context, before they are symbolized. They may repeat.
// One with neither Calls nor a Function has no context.
type Group struct {
	// Calls is the context in a profile by probes: the addresses of calls, from the outermost.
	Calls []uint64
	// Callers and Function are the context in a profile by lines, inlined frames included.
	Callers  []symbolmap.Frame
	Function string

	Ranges   []counts.Range
	Branches []counts.Branch
}

// Unwind is the first half of [Generate]. Several groups may have one context.
func Unwind(ctx context.Context, env *plugins.Env, p *program.Program, byProbes bool, stacks []iter.Seq[counts.Stack]) (groups []*Group, used Used, err error) {
	g, u := newGenerator(env, p, nil), newUnwinder(p, true)
	if err := u.unwindAll(ctx, env, stacks); err != nil {
		return nil, Used{}, err
	}
	if !byProbes {
		return g.groupByLines(u), u.used, nil
	}
	for calls, s := range u.busy(0, len(u.stacks)) {
		calls = g.shortenCalls(calls)
		groups = append(groups, &Group{Calls: slices.Clone(calls), Ranges: s.ranges, Branches: s.branches})
	}
	return groups, u.used, nil
}

// groupByLines cuts ranges where they enter or leave an inlined function.
func (g *generator) groupByLines(u *unwinder) (groups []*Group) {
	c, byNode := g.newLineCounter(), map[*node]*Group{}
	groupAt := func(address uint64) *Group {
		context := g.tree.root
		if p := c.placeAt(address); p != nil {
			context = c.contextOf(p)
		}
		if byNode[context] == nil {
			byNode[context] = context.newGroup()
			groups = append(groups, byNode[context])
		}
		return byNode[context]
	}
	for calls, s := range u.busy(0, len(u.stacks)) {
		c.enter(calls)
		for _, r := range s.ranges {
			var current *Group
			for offset, shape := range g.program.Text.Shapes(r.First, r.Last+1) {
				if shape == 0 {
					continue
				}
				address := r.First + uint64(offset)
				if group := groupAt(address); group != current {
					current, group.Ranges = group, append(group.Ranges, counts.Range{First: address, Count: r.Count})
				}
				current.Ranges[len(current.Ranges)-1].Last = address
			}
		}
		for _, branch := range s.branches {
			group := groupAt(branch.From)
			group.Branches = append(group.Branches, branch)
		}
	}
	return groups
}

func (n *node) newGroup() *Group {
	if n.parent == nil {
		return &Group{}
	}
	group := &Group{Function: n.name}
	for ; !n.isBase(); n = n.parent {
		group.Callers = append(group.Callers, symbolmap.Frame{Name: n.parent.name, At: n.site})
	}
	slices.Reverse(group.Callers)
	return group
}

// Count symbolizes groups, and keeps every context. [Refine] does the rest of [Generate].
func Count(ctx context.Context, env *plugins.Env, p *program.Program, probes *probe.Table, groups []*Group, samples *symbolmap.Samples) error {
	g := newGenerator(env, p, probes)
	if probes == nil {
		c := g.newLineCounter()
		for _, group := range groups {
			if c.enter(group.Calls); group.Function != "" {
				c.given = g.named(group.Callers, group.Function)
				c.given.profile()
			}
			c.count(group.Ranges, group.Branches)
		}
		c.finish()
	} else if err := g.countProbes(ctx, env, stacksOf(p, groups), func() {}); err != nil {
		return err
	}
	for _, n := range g.tree.nodes() {
		if n.symbol != nil {
			n.fileBlocks(g)
			counts.RaiseToCalls(n.symbol)
		}
	}
	samples.Contexts = true
	g.tree.root.export(nil, samples)
	return ctx.Err()
}

func stacksOf(p *program.Program, groups []*Group) *unwinder {
	u := newUnwinder(p, true)
	for _, group := range groups {
		var index int32
		for _, call := range group.Calls {
			index = u.push(index, call)
		}
		s := &u.stacks[index]
		s.ranges, s.branches = append(s.ranges, group.Ranges...), append(s.branches, group.Branches...)
	}
	return u
}
