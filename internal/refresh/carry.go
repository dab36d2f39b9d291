package refresh

import (
	"cmp"
	"context"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// carrier builds the new profile, and accounts for all the weight of the old one.
type carrier struct {
	*Refresher
	result  *Result
	renames map[[2]string]*Rename
	hoisted map[hoistKey]route
}

func (c *carrier) carryAll(ctx context.Context) error {
	from, to := c.samples, c.result.Samples
	to.Probes, to.Contexts, to.FlowSensitive, to.Partial, to.PreInlined = from.Probes, from.Contexts, from.FlowSensitive, from.Partial, from.PreInlined
	for root := range from.Roots() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		callers, function, outcome := c.carryContext(root)
		for s := range root.Versions() {
			if function == nil {
				c.drop(s)
			} else if carried, _ := c.carry(s, function, outcome); carried != nil {
				to.Root(c.nameFor(root.Name(), function), callers...).Merge(carried)
			}
		}
	}
	// A listed function without samples is taken for cold, which a new one is not known to be.
	for _, name := range from.Listed() {
		if src := c.byName[name]; src != nil && src.to != nil {
			name = c.nameFor(name, src.to)
		}
		to.List(name)
	}
	return nil
}

// nameFor keeps the profile's own spelling of a name that stays, and keeps a hashed name hashed.
func (c *carrier) nameFor(old string, f *outline.Function) string {
	switch {
	case !c.isRename(old, f):
		return old
	case symbolmap.IsGUID(old):
		return symbolmap.NameOfGUID(symbolmap.GUID(f.Name))
	}
	return f.Name
}

func (c *carrier) isRename(old string, f *outline.Function) bool {
	return f.Name != old && f != c.New.Find(old)
}

// noteRename returns the outcome of giving the profile of a name to a function.
func (c *carrier) noteRename(src *source, f *outline.Function, weight uint64) Outcome {
	if !c.isRename(src.name, f) {
		return Unchanged
	}
	key := [2]string{src.name, f.Name}
	if c.renames[key] == nil {
		c.renames[key] = &Rename{From: c.oldName(src), To: f.Name, By: byCallers}
		switch f {
		case src.to:
			c.renames[key].By = src.by
		case src.heir:
			c.renames[key].By = byBody
		}
	}
	c.renames[key].Weight = symbolmap.Add(c.renames[key].Weight, weight)
	return Renamed
}

// carryContext returns the new callers of a root, and its function. A context starts anew after a call that is gone.
func (c *carrier) carryContext(root symbolmap.Root) (callers []symbolmap.Frame, f *outline.Function, outcome Outcome) {
	if len(root.Callers) == 0 {
		return nil, cmp.Or(c.byName[root.Name()].heir, c.byName[root.Name()].to), Unchanged
	}
	f = c.byName[root.Callers[0].Name].to
	for i, frame := range root.Callers {
		src, callee := c.byName[frame.Name], calleeOf(root, i)
		var way route
		if f != nil {
			way = c.route(c.pair(src, src.versions[0], f), frame.At, callee)
		}
		if way == nil {
			callers, f, outcome = nil, c.byName[callee].to, max(outcome, Moved)
			continue
		}
		name := c.nameFor(frame.Name, f)
		outcome = max(outcome, c.noteRename(src, f, 0), way.outcome(frame.At))
		for _, s := range way {
			callers, f = append(callers, symbolmap.Frame{Name: name, At: s.at}), s.callee
			name = c.nameFor(frame.Name, f)
		}
	}
	return callers, f, outcome
}

func (way route) outcome(from symbolmap.Position) Outcome {
	if len(way) == 1 && way[0].at == from {
		return Unchanged
	}
	return Moved
}

// carry returns the profile of a new function for a symbol, or nil if nothing is left of it, and the weight that it has lost.
func (c *carrier) carry(s *symbolmap.Symbol, f *outline.Function, outcome Outcome) (carried *symbolmap.Symbol, lost uint64) {
	src, self := c.byName[s.Name()], layout.Self(s)
	p := c.pair(src, src.version(s.Checksum), f)
	carried = &symbolmap.Symbol{Head: s.Head, Checksum: s.Checksum, Attributes: s.Attributes}
	carried.Grow(s.Len())
	switch outcome = max(outcome, c.noteRename(src, f, self)); {
	case p.unaligned:
		outcome, src.change.Unaligned = Dropped, true
	case p.probes && s.Checksum != 0 && f.Checksum != 0 && s.Checksum != f.Checksum:
		outcome, carried.Checksum = max(outcome, Moved), f.Checksum
	}
	var counted Weights
	var gone uint64
	for at, n := range s.Counts() {
		to, placed := p.position(at)
		for target := range s.TargetsAt(at) {
			way := c.route(p, at, target.Name)
			if c.carryTarget(p, carried, target, way, outcome); len(way) == 1 && !placed {
				to, placed = way[0].at, true
			}
		}
		switch {
		case !placed:
			counted.add(Dropped, n)
			gone = symbolmap.Add(gone, n)
			continue
		case to != at:
			counted.add(max(outcome, Moved), n)
		default:
			counted.add(outcome, n)
		}
		carried.RaiseCount(to, n)
	}
	for _, vtable := range s.VTables() {
		if to, placed := p.position(vtable.At); placed {
			carried.AddVTable(to, vtable.Name, vtable.Count)
		}
	}
	for o, n := range counted {
		c.result.Counts.add(Outcome(o), n)
	}
	// A total weighs instructions, so it is shared out in proportion to the counts.
	rest, sum := self, counted.Total()
	for o := Dropped; o > outcome && sum > 0; o-- {
		part := min(weight.Part(self, counted[o], sum), rest)
		src.change.Weights.add(o, part)
		rest -= part
	}
	if src.change.Weights.add(outcome, rest); gone > 0 {
		lost = weight.Part(self, gone, sum)
	}
	for at, callee := range s.Inlined() {
		for version := range callee.Versions() {
			lost = symbolmap.Add(lost, c.carryInlined(p, carried, at, version, c.route(p, at, callee.Name()), outcome))
		}
	}
	carried.Total = s.Total - min(s.Total, lost)
	if counts, _, inlined := carried.Len(); counts+inlined == 0 && !isEmpty(s) && carried.Head == 0 {
		return nil, s.Total
	}
	return carried, lost
}

func isEmpty(s *symbolmap.Symbol) bool {
	counts, _, inlined := s.Len()
	return counts+inlined == 0
}

// descend returns the symbol in which the last step of a route lies, and adds to the totals on the way.
func (c *carrier) descend(s *symbolmap.Symbol, way route, like string, total uint64) *symbolmap.Symbol {
	for _, step := range way[:len(way)-1] {
		name := step.callee.Name
		if symbolmap.IsGUID(like) {
			name = symbolmap.NameOfGUID(symbolmap.GUID(name))
		}
		s = s.Inline(step.at, name).Version(step.callee.Checksum)
		s.Total = symbolmap.Add(s.Total, total)
	}
	return s
}

func (c *carrier) carryTarget(p *pair, carried *symbolmap.Symbol, target symbolmap.Target, way route, outcome Outcome) {
	if way == nil {
		c.result.Calls.add(Dropped, target.Count)
		return
	}
	last := way[len(way)-1]
	c.result.Calls.add(max(outcome, way.outcome(target.At), c.noteRename(c.byName[target.Name], last.callee, 0)), target.Count)
	caller := c.descend(carried, way, target.Name, 0)
	caller.AddTarget(last.at, c.nameFor(target.Name, last.callee), target.Count)
	// In Go's profiles a target is time in the callee, and no count of the line.
	if at, _ := p.position(target.At); (len(way) > 1 || last.at != at) && !c.New.Go {
		caller.RaiseCount(last.at, target.Count)
	}
}

// carryInlined returns the weight that is lost. The callees of a function that is gone may now be called in its place.
func (c *carrier) carryInlined(p *pair, caller *symbolmap.Symbol, at symbolmap.Position, s *symbolmap.Symbol, way route, outcome Outcome) (lost uint64) {
	if way != nil {
		last := way[len(way)-1]
		carried, lost := c.carry(s, last.callee, max(outcome, way.outcome(at)))
		if carried != nil {
			c.descend(caller, way, s.Name(), carried.Total).Inline(last.at, c.nameFor(s.Name(), last.callee)).Merge(carried)
		}
		return lost
	}
	lost, outcome = layout.Self(s), max(outcome, Moved)
	c.byName[s.Name()].change.Weights.add(Dropped, lost)
	c.result.Counts.add(Dropped, sumOf(s))
	for target := range s.Targets() {
		way := c.hoist(p, at, s.Name(), target.At, target.Name)
		target.At = at
		c.carryTarget(p, caller, target, way, outcome)
	}
	for inner, callee := range s.Inlined() {
		for version := range callee.Versions() {
			lost = symbolmap.Add(lost, c.carryInlined(p, caller, at, version, c.hoist(p, at, s.Name(), inner, callee.Name()), outcome))
		}
	}
	return lost
}

// hoistKey is a call that was made by a function inlined at a position.
type hoistKey struct {
	pair         *pair
	outer, inner callKey
}

// hoist returns the route for a call of a function that is itself no longer called.
func (c *carrier) hoist(p *pair, at symbolmap.Position, gone string, inner symbolmap.Position, callee string) route {
	key := hoistKey{p, callKey{at, gone}, callKey{inner, callee}}
	way, known := c.hoisted[key]
	if !known {
		way = c.elsewhere(p, at, c.byName[callee])
		c.hoisted[key] = way
	}
	return way
}

func (c *carrier) drop(s *symbolmap.Symbol) {
	c.byName[s.Name()].change.Weights.add(Dropped, layout.Self(s))
	c.result.Counts.add(Dropped, sumOf(s))
	for target := range s.Targets() {
		c.result.Calls.add(Dropped, target.Count)
	}
	for _, callee := range s.Inlined() {
		for version := range callee.Versions() {
			c.drop(version)
		}
	}
}
