package refresh

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

type pairKey struct {
	from *version
	to   *outline.Function
}

// pair says where the positions of an old function are in a new one.
type pair struct {
	// from is the function in the old build, or else sampled.
	from, sampled, to *outline.Function
	evidence
	// same says that positions stay. Otherwise moves has those that have a place.
	same  bool
	moves map[symbolmap.Position]symbolmap.Position
	// noLine is the old offset of line 0, or zero. It changes with the line at which a function starts.
	noLine uint32
	// likeness compares the bodies, from 0 to 1.
	likeness float64
	// unaligned says that the probes have changed and nothing tells how. Their positions stay, as does the old checksum.
	unaligned bool

	router
}

// position returns the new place of a position, and whether it has one.
func (p *pair) position(at symbolmap.Position) (symbolmap.Position, bool) {
	if !p.same {
		to, found := p.moves[at]
		return to, found
	}
	if p.isNoLine(at) {
		at.Offset = p.to.NoLine
	}
	return at, true
}

func (p *pair) isNoLine(at symbolmap.Position) bool { return p.noLine != 0 && at.Offset == p.noLine }

func (r *Refresher) pair(src *source, v *version, to *outline.Function) *pair {
	key := pairKey{v, to}
	if r.pairs[key] == nil {
		r.pairs[key] = r.newPair(&r.aligner, src, v, to)
	}
	return r.pairs[key]
}

// pairAll does ahead, and in parallel, what [Refresher.pair] would do for each function that has a match.
func (r *Refresher) pairAll(ctx context.Context) error {
	pairs, aligners := make([]*pair, len(r.sources)), make([]aligner, r.threads)
	err := parallel.For(ctx, r.threads, len(pairs), func(worker, i int) error {
		if src := r.sources[i]; src.to != nil && r.pairs[pairKey{src.versions[0], src.to}] == nil {
			pairs[i] = r.newPair(&aligners[worker], src, src.versions[0], src.to)
		}
		return nil
	})
	for i, p := range pairs {
		if p != nil {
			r.pairs[pairKey{r.sources[i].versions[0], p.to}] = p
		}
	}
	return err
}

func (r *Refresher) newPair(al *aligner, src *source, v *version, to *outline.Function) *pair {
	probes := r.samples.Probes
	p := &pair{sampled: v.outline(), to: to, evidence: evidence{complete: r.complete, probes: probes}, likeness: 1}
	if p.from, p.built = p.sampled, fitsBuilt(v, src.built, probes); p.built {
		p.from, p.noLine = src.built, src.built.NoLine
	} else {
		p.noLine = guessNoLine(p.sampled, to)
		src.misfit = src.misfit || r.old != nil && len(v.copies) > 0 && (src.built == nil || len(src.built.Sites) > 0)
	}
	switch sameFunction := to == r.New.Find(src.name); {
	case !probes && len(to.Sites) == 0, probes && to.Checksum == 0:
		p.same, p.noLine, p.likeness = true, 0, 0
	case probes && sameFunction && (v.checksum == to.Checksum || v.checksum == 0 && !r.contradicts(p)):
		p.same = true
	case !probes && sameFunction && p.built && p.identical(), !probes && sameFunction && !p.built && (!r.stale || len(p.sampled.Sites) == len(to.Sites)) && !r.contradicts(p):
		p.same = true
	default:
		r.alignPair(al, p)
	}
	return p
}

// fitsBuilt reports whether a profile was taken from a function of the old build.
func fitsBuilt(v *version, built *outline.Function, probes bool) bool {
	switch {
	case built == nil || len(built.Sites) == 0:
		return false
	case probes && v.checksum != 0:
		return v.checksum == built.Checksum
	}
	return !slices.ContainsFunc(v.outline().Sites, func(site outline.Site) bool { return built.Site(site.At) == nil })
}

// guessNoLine takes for line 0 the offset nearest to the new one among those that lie far from all lines of the new function.
func guessNoLine(sampled, to *outline.Function) (noLine uint32) {
	const far = 256
	if to.NoLine == 0 {
		return 0
	}
	var last uint32
	for _, site := range to.Sites {
		if site.At.Offset != to.NoLine && site.At.Offset <= math.MaxInt16 {
			last = site.At.Offset
		}
	}
	distance := func(offset uint32) int {
		d := int(int16(offset - to.NoLine))
		return max(d, -d)
	}
	for _, site := range sampled.Sites {
		switch offset := site.At.Offset; {
		case offset == to.NoLine:
			return offset
		case offset > last+far && offset <= math.MaxUint16 && to.Site(site.At) == nil && (noLine == 0 || distance(offset) < distance(noLine)):
			noLine = offset
		}
	}
	return noLine
}

// identical reports whether two builds have the same code at the same lines.
func (p *pair) identical() bool {
	n := 0
	for _, old := range p.from.Sites {
		if p.isNoLine(old.At) {
			continue
		}
		site := p.to.Site(old.At)
		if n++; site == nil || site.Look != old.Look || !slices.EqualFunc(old.Calls, site.Calls, func(a, b outline.Call) bool { return a.Name == b.Name }) {
			return false
		}
	}
	return n > 0 || p.from.NoLine == p.to.NoLine
}

// contradicts reports whether the profile has a position or a call that the new function has not.
func (r *Refresher) contradicts(p *pair) bool {
	for _, old := range p.sampled.Sites {
		if p.isNoLine(old.At) {
			continue
		}
		site := p.to.Site(old.At)
		if site == nil || slices.ContainsFunc(old.Calls, func(call outline.Call) bool { return !r.mayCall(site, r.New.Find(call.Name)) }) {
			return true
		}
	}
	return false
}

// mayCall reports whether a profile can show a site to call a function, which is nil if it is of another binary.
func (r *Refresher) mayCall(site *outline.Site, callee *outline.Function) bool {
	const maxHops = 3
	if site.Indirect || site.External || callee == nil {
		return site.Indirect || site.External
	}
	// Go's runtime interrupts and faults anywhere, and has assembly that stacks skip.
	return site.HasCall(callee.Name) || r.New.Go && strings.HasPrefix(callee.Name, "runtime.") || r.forwards(site, callee, maxHops, map[*outline.Function]bool{})
}

func (r *Refresher) forwards(site *outline.Site, callee *outline.Function, hops int, seen map[*outline.Function]bool) bool {
	for _, call := range site.Calls {
		f := r.New.Find(call.Name)
		if f == nil || !f.Forwards || seen[f] || hops == 0 {
			continue
		}
		seen[f] = true
		for i := range f.Sites {
			if f.Sites[i].HasCall(callee.Name) || r.forwards(&f.Sites[i], callee, hops-1, seen) {
				return true
			}
		}
	}
	return false
}
