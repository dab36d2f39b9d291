package contexts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// tailCalls restores the frames that tail calls left out of call stacks, from the calls and jumps that were sampled.
type tailCalls struct {
	program *program.Program
	callees map[uint64][]*program.Function
	jumps   map[*program.Function][]tailCall
	paths   map[[2]*program.Function]route
	// visiting holds the functions on the path that is being searched.
	visiting map[*program.Function]bool
	// depth is the most jumps that a path may have.
	depth int
}

type tailCall struct {
	from uint64
	to   *program.Function
}

// route says whether there are none, one or more ways; if one, these are its jumps.
type route struct {
	ways  int
	jumps []uint64
}

func newTailCalls(p *program.Program, stacks []stack) *tailCalls {
	t := &tailCalls{
		program: p, callees: map[uint64][]*program.Function{}, jumps: map[*program.Function][]tailCall{},
		paths: map[[2]*program.Function]route{}, visiting: map[*program.Function]bool{}, depth: symbolmap.MaxDepth,
	}
	var branches []counts.Branch
	seen := map[counts.Branch]bool{}
	for i := range stacks {
		for _, branch := range stacks[i].branches {
			if branch.Count = 0; p.Text.Kind(branch.From) >= insn.IndirectJump && !seen[branch] {
				seen[branch], branches = true, append(branches, branch)
			}
		}
	}
	slices.SortFunc(branches, func(a, b counts.Branch) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	for _, branch := range branches {
		switch from, to := p.RangeAt(branch.From), p.RangeAt(branch.To); {
		case to == nil:
		case p.Text.Kind(branch.From).IsCall():
			if !slices.Contains(t.callees[branch.From], to.Function) {
				t.callees[branch.From] = append(t.callees[branch.From], to.Function)
			}
		case from != nil && from.Function != to.Function && to.Start == branch.To:
			if jump := (tailCall{branch.From, to.Function}); !slices.Contains(t.jumps[from.Function], jump) {
				t.jumps[from.Function] = append(t.jumps[from.Function], jump)
			}
		}
	}
	// Nothing is missing after a call whose callees make no tail call.
	maps.DeleteFunc(t.callees, func(_ uint64, callees []*program.Function) bool {
		return !slices.ContainsFunc(callees, func(f *program.Function) bool { return len(t.jumps[f]) > 0 })
	})
	return t
}

// restore appends the calls that lead to a function, with the jumps between them. It changes nothing in t if it has had the question before.
func (t *tailCalls) restore(restored, calls []uint64, leaf *program.Function) []uint64 {
	for i, call := range calls {
		restored = append(restored, call)
		callees, next := t.callees[call], leaf
		if callees == nil {
			continue
		}
		if i+1 < len(calls) {
			part := t.program.RangeAt(calls[i+1])
			if part == nil {
				continue
			}
			next = part.Function
		}
		if !slices.Contains(callees, next) {
			var all route
			for _, callee := range callees {
				all.join(t.search(callee, next))
			}
			restored = append(restored, all.jumps...)
		}
	}
	return restored
}

func (r *route) join(other route) {
	if r.ways = min(r.ways+other.ways, 2); r.ways > 1 {
		r.jumps = nil
	} else if other.ways == 1 {
		r.jumps = other.jumps
	}
}

func (t *tailCalls) search(from, to *program.Function) route {
	switch {
	case from == to:
		return route{ways: 1}
	case t.visiting[from] || len(t.jumps[from]) == 0 || len(t.visiting) >= t.depth:
		return route{}
	}
	key := [2]*program.Function{from, to}
	all, found := t.paths[key]
	if found {
		return all
	}
	t.visiting[from] = true
	for _, jump := range t.jumps[from] {
		rest := t.search(jump.to, to)
		if rest.ways == 1 {
			rest.jumps = append([]uint64{jump.from}, rest.jumps...)
		}
		if all.join(rest); all.ways > 1 {
			break
		}
	}
	delete(t.visiting, from)
	t.paths[key] = all
	return all
}

// findTailCalls asks every question that counting will, in order. Among tail calls that form a cycle, an answer depends on those before it.
func (g *generator) findTailCalls(u *unwinder) *tailCalls {
	t := newTailCalls(g.program, u.stacks)
	if t.depth = min(g.limit("tail-call-depth"), symbolmap.MaxDepth); len(t.jumps) == 0 {
		return nil
	}
	var restored []uint64
	for calls, s := range u.busy(0, len(u.stacks)) {
		calls = g.shortenCalls(calls)
		var last *program.FunctionRange
		ask := func(part *program.FunctionRange) {
			if part != nil && part != last {
				restored, last = t.restore(restored[:0], calls, part.Function), part
			}
		}
		for _, r := range s.ranges {
			if ask(g.program.RangeAt(r.First)); last == nil || r.First < last.Start || r.Last >= last.End {
				for _, part := range g.program.RangesIn(r.First, r.Last) {
					ask(part)
				}
			}
		}
		for _, branch := range s.branches {
			ask(g.program.RangeAt(branch.From))
		}
	}
	return t
}
