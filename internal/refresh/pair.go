package refresh

import (
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/outline"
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
	if p := r.pairs[pairKey{v, to}]; p != nil {
		return p
	}
	probes := r.samples.Probes
	p := &pair{sampled: v.outline(), to: to, evidence: evidence{complete: r.complete, probes: probes}, likeness: 1}
	r.pairs[pairKey{v, to}] = p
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
	case !probes && sameFunction && p.built && p.identical(), !probes && sameFunction && !p.built && !r.stale && !r.contradicts(p):
		p.same = true
	default:
		r.alignPair(p)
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

func (r *Refresher) newItem(at int, sites []outline.Site, old bool) item {
	it := item{at: at, sites: sites}
	for i := range sites {
		site := &sites[i]
		it.look.Add(site.Look)
		it.discriminators |= 1 << (site.At.Discriminator % 64)
		it.open, it.ran = it.open || site.Indirect, it.ran || site.Ran
		for _, call := range site.Calls {
			name := call.Name
			if old {
				name = r.currentName(name)
			}
			it.calls, it.inlines = append(it.calls, r.spelling(name).short), it.inlines || call.Inlined
		}
	}
	slices.Sort(it.calls)
	it.calls = slices.Compact(it.calls)
	return it
}

// items returns those of a function's own lines or probes, those of the lines before its start, and that of line 0.
func (r *Refresher) items(f *outline.Function, noLine uint32, old bool) (lines, before, lineless []item) {
	for sites := f.Sites; len(sites) > 0; {
		offset, n := sites[0].At.Offset, 1
		for n < len(sites) && sites[n].At.Offset == offset {
			n++
		}
		switch it := r.newItem(int(offset), sites[:n], old); {
		case offset > math.MaxUint16: // no compiler makes those
		case offset == noLine && noLine != 0:
			lineless = append(lineless, it)
		case offset > math.MaxInt16 && !r.samples.Probes:
			before = append(before, it)
		default:
			lines = append(lines, it)
		}
		sites = sites[n:]
	}
	if len(lines) > 0 {
		lines[len(lines)-1].last = r.complete
	}
	return lines, before, lineless
}

func (r *Refresher) alignPair(p *pair) {
	p.moves = map[symbolmap.Position]symbolmap.Position{}
	oldLines, oldBefore, oldLineless := r.items(p.from, p.noLine, true)
	newLines, newBefore, newLineless := r.items(p.to, p.to.NoLine, false)
	var alike float64
	var anchors, anchored, shift int
	for i, j := range r.aligner.align(p.evidence, oldLines, newLines, 0) {
		old := &oldLines[i]
		if len(old.calls) > 0 {
			anchors++
		}
		if j < 0 {
			continue
		}
		r.alignLine(p, old, &newLines[j])
		likeness := p.alike(old, &newLines[j])
		if next := newLines[j].at - old.at; next != shift && !p.built {
			likeness, shift = likeness/2, next
		}
		if alike += likeness * (p.information(old) + p.information(&newLines[j])); len(old.calls) > 0 && (newLines[j].open || dice(old.calls, newLines[j].calls) > 0) {
			anchored++
		}
	}
	for i, j := range r.aligner.align(p.evidence, oldBefore, newBefore, anyShift) {
		if j >= 0 {
			r.alignLine(p, &oldBefore[i], &newBefore[j])
		}
	}
	if len(oldLineless) > 0 && len(newLineless) > 0 {
		r.alignLine(p, &oldLineless[0], &newLineless[0])
	}
	var all float64
	for _, it := range slices.Concat(oldLines, newLines) {
		all += p.information(&it)
	}
	if !p.built && !p.complete {
		all = 2 * float64(len(oldLines)) // the profile may show any part of the function
	}
	p.likeness = alike / max(all, 0.5)
	if p.probes {
		p.judgeProbes(len(oldLines), anchors, anchored)
	}
}

// judgeProbes decides whether an alignment deserves the new checksum, with which the compiler would trust it blindly.
func (p *pair) judgeProbes(probes, anchors, anchored int) {
	least := 0.6 // ids alone always fit somehow
	if p.built {
		least = 0.35
	}
	switch {
	case p.from.Checksum == p.to.Checksum:
		p.same = true
	case len(p.moves) > 0 && (probes == 1 || anchored > 0 && 2*anchored >= anchors || p.likeness >= least):
	default:
		p.same, p.unaligned = true, true
	}
}

// alignLine aligns the discriminators of two lines that belong together.
func (r *Refresher) alignLine(p *pair, old, line *item) {
	from, to := old.sites, line.sites
	stay := len(from) == len(to) || !p.built && len(from) < len(to)
	for i := 0; stay && i < len(from); i++ {
		site := p.to.Site(symbolmap.Position{Offset: to[0].At.Offset, Discriminator: from[i].At.Discriminator})
		stay = site != nil && (len(to) == 1 || len(from[i].Calls) == 0 || len(site.Calls) > 0 || site.Indirect)
	}
	if stay {
		for _, site := range from {
			p.moves[site.At] = symbolmap.Position{Offset: to[0].At.Offset, Discriminator: site.At.Discriminator}
		}
		return
	}
	// Flow-sensitive discriminators are far apart, and only their order counts.
	wide := max(from[len(from)-1].At.Discriminator, to[len(to)-1].At.Discriminator) > math.MaxUint8
	items := func(sites []outline.Site, old bool) (list []item) {
		for i, site := range sites {
			it := r.newItem(int(site.At.Discriminator), sites[i:i+1], old)
			if wide {
				it.at = i
			} else {
				it.discriminators = 1
			}
			list = append(list, it)
		}
		return list
	}
	e, shift := p.evidence, 0
	if e.probes = false; len(from) == 1 && len(to) == 1 {
		shift = anyShift
	}
	var al aligner
	for i, j := range al.align(e, items(from, true), items(to, false), shift) {
		if j >= 0 {
			p.moves[from[i].At] = to[j].At
		}
	}
}
