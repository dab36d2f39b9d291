package refresh

import (
	"math"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/symbolmap"
)

// route leads from a new function to the callee of an old call. It has several steps where the call has moved into a
// function that is inlined, and none where it is gone.
type route []step

type step struct {
	at     symbolmap.Position
	callee *outline.Function
}

type callKey struct {
	at     symbolmap.Position
	callee string
}

// router says where the calls of a pair go.
type router struct {
	routes map[callKey]route
	// claimed has the new calls that an old one accounts for, and free lists the others by the callee's short name.
	claimed map[callKey]bool
	free    map[uint64][]step
	// helpers are the first of those that lead to new functions.
	helpers []step
	// followed has the routes of several steps that an old call has taken.
	followed map[[maxSteps]step]bool
}

// route returns the way of a call of the profile.
func (r *Refresher) route(p *pair, at symbolmap.Position, callee string) route {
	// Nearly all calls are still in their place, and need no account of the others.
	moved, placed := p.position(at)
	if to := r.byName[callee].to; placed && to != nil {
		site := p.to.Site(moved)
		indirect := site != nil && site.Indirect && len(site.Calls) == 0 && (p.same || p.built && !p.from.Site(at).HasCall(r.oldName(r.byName[callee])))
		if len(p.to.Sites) == 0 || p.unaligned || indirect || site.HasCall(to.Name) {
			return route{{moved, to}}
		}
	}
	if p.routes == nil {
		r.routeAll(p)
	}
	return p.routes[callKey{at, callee}]
}

// routeAll lets the calls that have stayed in their place claim it, before the others look for one.
func (r *Refresher) routeAll(p *pair) {
	p.routes, p.claimed = map[callKey]route{}, map[callKey]bool{}
	for _, old := range slices.Concat(p.from.Sites, p.sampled.Sites) {
		at, placed := p.position(old.At)
		for _, call := range old.Calls {
			if name := r.currentName(call.Name); placed && p.to.Site(at).HasCall(name) {
				p.claimed[callKey{at, name}], p.routes[callKey{old.At, call.Name}] = true, route{{at, r.New.Find(name)}}
			}
		}
	}
	for _, find := range []func(*pair, symbolmap.Position, *source) route{r.inPlace, r.elsewhere} {
		for _, old := range p.sampled.Sites {
			for _, call := range old.Calls {
				if key := (callKey{old.At, call.Name}); p.routes[key] == nil {
					p.routes[key] = find(p, old.At, r.byName[call.Name])
				}
			}
		}
	}
}

// unclaimed returns the calls at a new position that no old one accounts for.
func (r *Refresher) unclaimed(p *pair, at symbolmap.Position) (steps []step) {
	if site := p.to.Site(at); site != nil {
		for _, call := range site.Calls {
			if !p.claimed[callKey{at, call.Name}] {
				steps = append(steps, step{at, r.New.Find(call.Name)})
			}
		}
	}
	return steps
}

func (p *pair) claim(s step) route {
	p.claimed[callKey{s.at, s.callee.Name}] = true
	return route{s}
}

// inPlace finds a call at the position that its own has moved to.
func (r *Refresher) inPlace(p *pair, old symbolmap.Position, callee *source) route {
	at, placed := p.position(old)
	site := p.to.Site(at)
	if !placed || site == nil && !p.same {
		return nil
	}
	free := r.unclaimed(p, at)
	if s, found := r.namesake(callee, free); found {
		return p.claim(s)
	}
	to := callee.to
	if to == nil {
		if site != nil && callee.built == nil && callee.weight == 0 && r.mayCall(site, nil) {
			return route{{at, &outline.Function{Name: callee.name}}}
		}
		return nil
	}
	// What the old binary does not explain, the new one need not.
	unexplained := p.built && !p.from.Site(old).HasCall(r.oldName(callee))
	if site == nil || unexplained || p.same && p.probes && len(free) == 0 || p.same && p.isNoLine(old) {
		return route{{at, to}}
	}
	if !p.built && r.mayCall(site, r.New.Find(to.Name)) && (p.same || r.nearest(p, old, callee) == nil) {
		return route{{at, to}}
	}
	return nil
}

// namesake chooses the call of another overload or instance of a function.
func (r *Refresher) namesake(callee *source, steps []step) (best step, found bool) {
	name, likeness := r.oldName(callee), -1.0
	short := r.spelling(r.currentName(callee.name)).short
	for _, s := range steps {
		if r.spelling(s.callee.Name).short != short {
			continue
		}
		l := 2.0
		if s.callee != callee.to {
			l = r.nameLikeness(name, s.callee.Name)
		}
		if l > likeness {
			best, likeness = s, l
		}
	}
	return best, likeness >= 0
}

// elsewhere finds a call that has left its line: for another, for a function that is inlined, or for a new callee that does the same.
func (r *Refresher) elsewhere(p *pair, old symbolmap.Position, callee *source) route {
	at, placed := p.position(old)
	var free []step
	if placed {
		free = r.unclaimed(p, at)
	}
	if s := r.nearest(p, old, callee); s != nil {
		return p.claim(*s)
	}
	if found := r.within(p, callee, free); found != nil {
		return found
	}
	least := sameBody
	if callee.to != nil {
		least = heirBody
	}
	for _, s := range free[:min(len(free), maxSearched)] {
		comparable := len(callee.versions[0].copies) > 0 && (callee.to == nil || r.old != nil) && r.isFresh(s.callee)
		if s.callee == callee.heir || comparable && r.pair(callee, callee.versions[0], s.callee).likeness >= least {
			return p.claim(s)
		}
	}
	// Failing all that, code may have moved into a new function.
	return r.within(p, callee, p.helpers)
}

// nearest returns the free call of a function that is closest to where an old one would be.
func (r *Refresher) nearest(p *pair, old symbolmap.Position, callee *source) (best *step) {
	if p.free == nil {
		p.free = map[uint64][]step{}
		for _, site := range p.to.Sites {
			for _, s := range r.unclaimed(p, site.At) {
				short := r.spelling(s.callee.Name).short
				p.free[short] = append(p.free[short], s)
				if len(p.helpers) < maxSearched && r.isFresh(s.callee) {
					p.helpers = append(p.helpers, s)
				}
			}
		}
	}
	expected, least := p.expected(old), math.MaxInt
	candidates := p.free[r.spelling(r.currentName(callee.name)).short]
	for i, s := range candidates[:min(len(candidates), maxSearched)] {
		distance := int(int16(s.at.Offset - expected))
		if distance = max(distance, -distance); s.callee != callee.to {
			distance += math.MaxUint16
		}
		if distance < least && !p.claimed[callKey{s.at, s.callee.Name}] && (s.callee == callee.to || callee.to == nil) {
			best, least = &candidates[i], distance
		}
	}
	return best
}

// expected returns the offset that a position has if it is shifted like the nearest one before it that has a place.
func (p *pair) expected(old symbolmap.Position) uint32 {
	i, _ := slices.BinarySearchFunc(p.from.Sites, old, func(s outline.Site, at symbolmap.Position) int { return s.At.Compare(at) })
	for _, site := range slices.Backward(p.from.Sites[max(i-maxSearched, 0):min(i+1, len(p.from.Sites))]) {
		if at, placed := p.position(site.At); placed {
			return old.Offset + at.Offset - site.At.Offset
		}
	}
	return old.Offset
}

// maxSearched bounds each search for a call.
const maxSearched = 200

const maxSteps = 4

func (way route) key() (key [maxSteps]step) {
	copy(key[:], way)
	return key
}

// within finds the shortest way from some calls to a callee that no other old call has taken. Calls that have moved together keep their order.
func (r *Refresher) within(p *pair, callee *source, first []step) route {
	var queue []route
	seen := map[step]bool{}
	extend := func(way route, caller *outline.Function, steps []step) {
		for _, s := range steps {
			if !seen[s] && len(way)+1 < maxSteps && r.mayHost(caller, s) {
				queue, seen[s] = append(queue, append(slices.Clone(way), s)), true
			}
		}
	}
	extend(nil, p.to, first)
	for n, budget := 0, 5*maxSearched; n < len(queue) && budget > 0; n++ {
		way := queue[n]
		through := way[len(way)-1].callee
		var steps []step
		for _, site := range through.Sites[:min(len(through.Sites), maxSearched)] {
			for _, call := range site.Calls {
				steps = append(steps, step{site.At, r.New.Find(call.Name)})
			}
		}
		open := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return p.followed[append(way, s).key()] })
		if s, found := r.namesake(callee, open); found && (callee.to == nil || s.callee == callee.to) {
			if way = append(way, s); p.followed == nil {
				p.followed = map[[maxSteps]step]bool{}
			}
			p.followed[way.key()] = true
			return way
		}
		extend(way, through, steps)
		budget -= len(steps) + 1
	}
	return nil
}

// mayHost reports whether an old call can have moved into a callee: one that is inlined, or one that the old build lacks.
// Any other made its calls before, if only in cold code.
func (r *Refresher) mayHost(caller *outline.Function, s step) bool {
	return slices.Contains(caller.Site(s.at).Calls, outline.Call{Name: s.callee.Name, Inlined: true}) || r.old != nil && r.isFresh(s.callee)
}
