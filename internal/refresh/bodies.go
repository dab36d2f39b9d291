package refresh

import (
	"math/bits"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
)

// sketch is a set of hashed traits of a body, to choose the few that are worth aligning.
type sketch [8]uint64

func (r *Refresher) sketch(f *outline.Function, old, looks bool) (s sketch) {
	add := func(trait uint64) { s[trait>>61] |= 1 << (trait >> 55 % 64) }
	lines, _, _ := r.items(f, f.NoLine, old)
	for _, it := range lines {
		if add(mix(1, uint64(it.at))); looks {
			add(mix(2, it.look.Operations))
			add(mix(3, it.look.Columns))
		}
		for _, call := range it.calls {
			add(mix(4, call))
		}
	}
	return s
}

func (s *sketch) likeness(other *sketch) float64 {
	var common, all int
	for i := range s {
		common, all = common+bits.OnesCount64(s[i]&other[i]), all+bits.OnesCount64(s[i]|other[i])
	}
	return float64(common) / float64(max(all, 1))
}

// maxSought is how many functions are looked for among all new ones.
const maxSought = 500

// bodySearch finds a body among the new functions.
type bodySearch struct {
	*Refresher
	fresh    []*outline.Function
	sketches []sketch
}

// best returns the few free functions that are most like an old one, the best first.
func (b *bodySearch) best(src *source, from *outline.Function) (best []candidate) {
	const maxAligned = 4
	for _, f := range b.fresh[len(b.sketches):] {
		b.sketches = append(b.sketches, b.sketch(f, false, b.old != nil))
	}
	own := b.sketch(from, true, b.old != nil)
	for i, f := range b.fresh {
		c := candidate{src, f, byBody, own.likeness(&b.sketches[i])}
		// All functions have probes 1, 2, 3 and so on, so those alone tell nothing.
		if !b.taken[f] && c.score > 0 && (len(best) < maxAligned || c.score > best[maxAligned-1].score) &&
			(!b.samples.Probes || b.old != nil || f.Checksum == from.Checksum) {
			best = append(best, c)
			slices.SortStableFunc(best, byScore)
			best = best[:min(len(best), maxAligned)]
		}
	}
	for i := range best {
		best[i].score, _ = b.likeness(src, best[i].to)
	}
	slices.SortStableFunc(best, byScore)
	return best
}

// matchByBody matches the heaviest of the remaining functions with the one new function that is nearly the same, if there is one.
func (r *Refresher) matchByBody() {
	const margin = 0.05
	// Without the old build, a body is only its lines and its callees, which small functions share by chance.
	const leastBuilt, leastSampled = 2, 4
	gone, search := r.gone(), bodySearch{Refresher: r, fresh: r.fresh()}
	for _, src := range gone[:min(len(gone), maxSought)] {
		from, least := src.versions[0].outline(), leastSampled
		if fitsBuilt(src.versions[0], src.built, r.samples.Probes) {
			from, least = src.built, leastBuilt
		} else if r.old != nil {
			continue
		}
		if src.weight == 0 || len(from.Sites) < least {
			continue
		}
		if best := search.best(src, from); len(best) > 0 && best[0].score >= twinBody && (len(best) == 1 || best[1].score < best[0].score-margin) {
			r.assign(src, best[0].to, byBody)
		}
	}
}

func inlines(caller, callee *outline.Function) bool {
	return slices.ContainsFunc(caller.Sites, func(s outline.Site) bool {
		return slices.Contains(s.Calls, outline.Call{Name: callee.Name, Inlined: true})
	})
}

// findHeirs looks for the functions that keep their name, while their body has moved to a new one that they do not inline.
func (r *Refresher) findHeirs() {
	const leastSites, leastLikeness = 10, 0.4
	search, sought := bodySearch{Refresher: r, fresh: r.fresh()}, 0
	if r.old == nil || len(search.fresh) == 0 {
		return
	}
	for _, src := range heaviestFirst(slices.Clone(r.sources)) {
		if src.to == nil || src.weight == 0 || src.built == nil || len(src.built.Sites) < leastSites || sought == maxSought || r.samples.Find(src.name) == nil {
			continue
		}
		if p := r.pair(src, src.versions[0], src.to); p.built && p.likeness < leastLikeness {
			sought++
			if best := search.best(src, src.built); len(best) > 0 && best[0].score >= max(leastLikeness, 2*p.likeness) && !inlines(src.to, best[0].to) {
				src.heir, r.taken[best[0].to] = best[0].to, true
			}
		}
	}
}
