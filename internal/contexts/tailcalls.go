package contexts

import (
	"cmp"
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
	depth    int
	restored []uint64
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
	return t
}

// restore returns the calls that lead to a function, with the jumps between them. The result is valid until the next call.
func (t *tailCalls) restore(calls []uint64, leaf *program.Function) []uint64 {
	t.restored = t.restored[:0]
	for i, call := range calls {
		t.restored = append(t.restored, call)
		next := leaf
		if i+1 < len(calls) {
			part := t.program.RangeAt(calls[i+1])
			if part == nil {
				continue
			}
			next = part.Function
		}
		if callees := t.callees[call]; !slices.Contains(callees, next) {
			var all route
			for _, callee := range callees {
				all.join(t.search(callee, next))
			}
			t.restored = append(t.restored, all.jumps...)
		}
	}
	return t.restored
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
