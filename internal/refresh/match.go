package refresh

import (
	"cmp"
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/parallel"
)

// How alike two bodies must be, by the other evidence that they are one function.
const (
	relatedBody = 0.25 // with a name that differs in its arguments
	sameBody    = 0.5  // with a call at the same place, or the same last word in the name
	heirBody    = 0.65 // with a call at the same place, though the old function is still there
	twinBody    = 0.8  // with none
)

// The kinds of evidence for a rename.
const (
	byName    = "name"
	byCallers = "callers"
	byBody    = "body"
)

// oldName returns the name in full of a function that the profile may know only by its hash.
func (r *Refresher) oldName(src *source) string {
	if src.built != nil {
		return src.built.Name
	}
	return src.name
}

// currentName returns the new name of a function of the profile or of the old build, as far as it is known.
func (r *Refresher) currentName(name string) string {
	src := r.byName[name]
	if src == nil && r.old != nil {
		src = r.byBuilt[r.old.Find(name)]
	}
	switch {
	case src == nil:
		return name
	case src.to != nil:
		return src.to.Name
	}
	return r.oldName(src)
}

// isFresh reports whether a new function may be an old one under another name.
func (r *Refresher) isFresh(f *outline.Function) bool {
	return !r.taken[f] && r.old.Find(f.Name) == nil
}

func (r *Refresher) assign(src *source, to *outline.Function, by string) {
	src.to, src.by, r.taken[to] = to, by, true
}

// match finds the new function for each of the profile, by the strongest evidence first.
func (r *Refresher) match(ctx context.Context) error {
	for _, src := range r.sources {
		if src.built = r.old.Find(src.name); src.built != nil {
			r.byBuilt[src.built] = src
		}
		if to := r.New.Find(src.name); to != nil {
			r.assign(src, to, "")
		}
	}
	if err := parallel.For(ctx, r.threads, len(r.sources), func(_, i int) error { r.sources[i].versions[0].outline(); return nil }); err != nil {
		return err
	}
	r.stale = !r.samples.Probes && r.old == nil && slices.ContainsFunc(r.sources, r.hasMoved)
	if gone := r.gone(); len(gone) > 0 {
		if err := r.matchRenamed(ctx, gone); err != nil {
			return err
		}
	}
	if err := r.pairAll(ctx); err != nil {
		return err
	}
	r.findHeirs()
	for _, src := range r.gone() {
		if r.options.KeepMissing || r.old != nil && src.built == nil {
			src.to = &outline.Function{Name: src.name}
		}
	}
	return nil
}

// hasMoved reports whether a function that keeps its name has a count where it has no code.
func (r *Refresher) hasMoved(src *source) bool {
	if src.to == nil || len(src.to.Sites) == 0 {
		return false
	}
	sampled := src.versions[0].outline()
	noLine := guessNoLine(sampled, src.to)
	return slices.ContainsFunc(sampled.Sites, func(site outline.Site) bool {
		return (noLine == 0 || site.At.Offset != noLine) && src.to.Site(site.At) == nil
	})
}

// gone returns the functions without a match, the heaviest first.
func (r *Refresher) gone() []*source {
	return heaviestFirst(slices.DeleteFunc(slices.Clone(r.sources), func(src *source) bool { return src.to != nil }))
}

func heaviestFirst(sources []*source) []*source {
	slices.SortStableFunc(sources, func(a, b *source) int { return cmp.Compare(b.weight, a.weight) })
	return sources
}

func (r *Refresher) fresh() []*outline.Function {
	return slices.DeleteFunc(slices.Clone(r.New.Functions), func(f *outline.Function) bool { return !r.isFresh(f) })
}

func (r *Refresher) matchRenamed(ctx context.Context, gone []*source) error {
	var all []string
	for _, src := range gone {
		all = append(all, r.oldName(src))
	}
	for _, f := range r.fresh() {
		all = append(all, f.Name)
	}
	if err := parallel.For(ctx, r.threads, len(all), func(_, i int) error { r.spelling(all[i]); return nil }); err != nil {
		return err
	}
	short, last := func(s *spelling) uint64 { return s.short }, func(s *spelling) uint64 { return s.last }
	passes := []func(){func() { r.matchByName(short, 1, 0) }, func() { r.matchByName(short, 0, relatedBody) }}
	// A function that may belong to another binary is not given away on its looks alone.
	if !r.options.KeepMissing || r.old != nil {
		passes = append(passes, func() { r.matchByName(last, 0, sameBody) }, r.matchByBody)
	}
	for _, pass := range passes {
		pass()
		if err := r.matchByCallers(ctx); err != nil {
			return err
		}
	}
	// The alignments so far knew fewer callees.
	if slices.ContainsFunc(gone, func(src *source) bool {
		return src.to != nil && r.spelling(src.to.Name).short != r.spelling(r.oldName(src)).short
	}) {
		clear(r.pairs)
	}
	return nil
}

// candidate is a possible match.
type candidate struct {
	src   *source
	to    *outline.Function
	by    string
	score float64
}

func byScore(a, b candidate) int { return cmp.Compare(b.score, a.score) }

// likeness compares two bodies. Of a function that is only a call target, the profile shows none.
func (r *Refresher) likeness(src *source, to *outline.Function) (likeness float64, known bool) {
	p := r.pair(src, src.versions[0], to)
	return p.likeness, len(p.from.Sites) > 0 && len(to.Sites) > 0
}

// matchByName matches functions whose names have the same key, and whose names and bodies are at least so alike.
func (r *Refresher) matchByName(key func(*spelling) uint64, leastName, leastBody float64) {
	const maxCompared, maxAligned, nearly = 2000, 8, 0.02
	groups := map[uint64][]*outline.Function{}
	for _, f := range r.fresh() {
		k := key(r.spelling(f.Name))
		groups[k] = append(groups[k], f)
	}
	exact := map[uint64][]*outline.Function{}
	var chosen []candidate
	for _, src := range r.gone() {
		name := r.oldName(src)
		k := key(r.spelling(name))
		group := groups[k]
		if leastName == 1 {
			for _, f := range group {
				whole := r.fullSpelling(f.Name).whole
				exact[whole] = append(exact[whole], f)
			}
			delete(groups, k)
			group = exact[r.fullSpelling(name).whole]
		}
		var near []candidate
		for _, f := range group[:min(len(group), maxCompared)] {
			near = append(near, candidate{src, f, byName, r.nameLikeness(name, f.Name)})
		}
		slices.SortStableFunc(near, byScore)
		for _, c := range near[:min(len(near), maxAligned)] {
			if c.score < near[0].score-nearly {
				break
			}
			if len(near) > 1 || leastBody > 0 {
				body, known := r.likeness(src, c.to)
				if known && body < leastBody || !known && leastBody > relatedBody {
					continue
				}
				c.score += body / 10
			}
			chosen = append(chosen, c)
		}
	}
	r.assignBest(chosen)
}

// matchByCallers matches a function with a new one that is called in its place, and goes on with the callees of those.
func (r *Refresher) matchByCallers(ctx context.Context) error {
	callers := slices.DeleteFunc(slices.Clone(r.sources), func(src *source) bool { return src.to == nil })
	for len(callers) > 0 && ctx.Err() == nil {
		var candidates []candidate
		votes, sites := map[candidate]float64{}, map[*source]float64{}
		for _, caller := range callers {
			var nearby []*outline.Function
			for _, old := range caller.versions[0].outline().Sites {
				for _, call := range old.Calls {
					callee := r.byName[call.Name]
					if callee.to != nil {
						continue
					}
					sites[callee]++
					if nearby == nil {
						nearby = r.freshCallees(caller.to)
					}
					candidates = append(candidates, r.twins(callee, nearby)...)
					for _, c := range r.calledInstead(r.pair(caller, caller.versions[0], caller.to), &old, callee) {
						if votes[c]++; votes[c] == 1 {
							candidates = append(candidates, c)
						}
					}
				}
			}
		}
		for i, c := range candidates {
			candidates[i].score += votes[c]/sites[c.src]/8 + r.nameLikeness(r.oldName(c.src), c.to.Name)
		}
		callers = r.assignBest(candidates)
	}
	return context.Cause(ctx)
}

// freshCallees returns the first few of the new functions that one calls, and never nil.
func (r *Refresher) freshCallees(caller *outline.Function) []*outline.Function {
	const most = 8
	callees := []*outline.Function{}
	for _, site := range caller.Sites {
		for _, call := range site.Calls {
			if f := r.New.Find(call.Name); len(callees) < most && r.isFresh(f) && !slices.Contains(callees, f) {
				callees = append(callees, f)
			}
		}
	}
	return callees
}

// twins returns those of some functions that have nearly the code of one in the old build.
func (r *Refresher) twins(src *source, functions []*outline.Function) (candidates []candidate) {
	const leastSites = 3
	// Small functions that call nothing are much alike.
	if src.built == nil || len(src.built.Sites) < leastSites && !slices.ContainsFunc(src.built.Sites, func(s outline.Site) bool { return len(s.Calls) > 0 }) {
		return nil
	}
	for _, f := range functions {
		if body, known := r.likeness(src, f); known && body >= twinBody {
			candidates = append(candidates, candidate{src, f, byCallers, body})
		}
	}
	return candidates
}

// assignBest returns the functions that it has matched.
func (r *Refresher) assignBest(candidates []candidate) (matched []*source) {
	slices.SortStableFunc(candidates, byScore)
	for _, c := range candidates {
		if c.src.to == nil && !r.taken[c.to] {
			r.assign(c.src, c.to, c.by)
			matched = append(matched, c.src)
		}
	}
	return matched
}

// calledInstead returns the new functions that may have taken the place of a call.
func (r *Refresher) calledInstead(p *pair, old *outline.Site, callee *source) (candidates []candidate) {
	const namesakeScore = 3 // more than any body
	at, placed := p.position(old.At)
	site := p.to.Site(at)
	if !placed || site == nil || p.unaligned {
		return nil
	}
	var fresh []step
	for _, call := range site.Calls {
		if f := r.New.Find(call.Name); r.isFresh(f) {
			fresh = append(fresh, step{at, f})
		}
	}
	if s, found := r.namesake(callee, fresh); found {
		return []candidate{{callee, s.callee, byName, namesakeScore}}
	}
	for _, s := range fresh[:min(len(fresh), maxSearched)] {
		body, known := r.likeness(callee, s.callee)
		if !known && len(fresh) == 1 && len(old.Calls) == 1 && !site.Indirect && !site.External {
			body = sameBody
		}
		if r.resembles(r.oldName(callee), s.callee.Name) {
			body += sameBody - relatedBody
		}
		if body >= sameBody {
			candidates = append(candidates, candidate{callee, s.callee, byCallers, body})
		}
	}
	return candidates
}
