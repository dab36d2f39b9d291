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
}

// route returns the way of a call of the profile.
func (r *Refresher) route(p *pair, at symbolmap.Position, callee string) route {
	if to := r.byName[callee].to; p.same && to != nil {
		if moved, _ := p.position(at); len(p.to.Sites) == 0 || p.unaligned || p.to.Site(moved).HasCall(to.Name) {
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
	if found := r.within(callee, free); found != nil {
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
	free = nil
	for i := 0; i < len(p.to.Sites) && len(free) < maxSearched; i++ {
		free = append(free, r.unclaimed(p, p.to.Sites[i].At)...)
	}
	return r.within(callee, free)
}

// nearest returns the free call of a function that is closest to where an old one would be.
func (r *Refresher) nearest(p *pair, old symbolmap.Position, callee *source) (best *step) {
	if p.free == nil {
		p.free = map[uint64][]step{}
		for _, site := range p.to.Sites {
			for _, s := range r.unclaimed(p, site.At) {
				short := r.spelling(s.callee.Name).short
				p.free[short] = append(p.free[short], s)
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

// within finds the shortest way to a callee through some inlined calls.
func (r *Refresher) within(callee *source, first []step) route {
	const maxSteps = 4
	var queue []route
	seen := map[*outline.Function]bool{}
	for _, s := range first {
		if !seen[s.callee] {
			queue, seen[s.callee] = append(queue, route{s}), true
		}
	}
	for n := 0; n < min(len(queue), maxSearched); n++ {
		way := queue[n]
		through := way[len(way)-1].callee
		var steps []step
		for _, site := range through.Sites[:min(len(through.Sites), maxSearched)] {
			for _, call := range site.Calls {
				steps = append(steps, step{site.At, r.New.Find(call.Name)})
			}
		}
		// A function that had a profile of its own made that call before, and is no new home for this one.
		if r.taken[through] && r.hasSamples(through) {
			continue
		}
		if s, found := r.namesake(callee, steps); found && (callee.to == nil || s.callee == callee.to) {
			return append(slices.Clone(way), s)
		}
		for _, s := range steps {
			if !seen[s.callee] && len(way)+1 < maxSteps {
				queue, seen[s.callee] = append(queue, append(slices.Clone(way), s)), true
			}
		}
	}
	return nil
}

// hasSamples reports whether a new function is one that is not inlined and has a profile already.
func (r *Refresher) hasSamples(f *outline.Function) bool {
	return r.samples.Find(f.Name) != nil
}
