package refresh

import (
	"math"
	"slices"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/symbolmap"
)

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

func (r *Refresher) alignPair(al *aligner, p *pair) {
	p.moves = make(map[symbolmap.Position]symbolmap.Position, len(p.from.Sites))
	oldLines, oldBefore, oldLineless := r.items(p.from, p.noLine, true)
	newLines, newBefore, newLineless := r.items(p.to, p.to.NoLine, false)
	var alike float64
	var anchors, anchored, shift int
	var extracted []uint64
	if p.probes {
		extracted = r.callsOfHelpers(p.to)
	}
	for i, j := range al.align(p.evidence, oldLines, newLines, 0) {
		old := &oldLines[i]
		if len(old.calls) > 0 {
			anchors++
		}
		if len(old.calls) > 0 && (dice(old.calls, extracted) > 0 || j >= 0 && (newLines[j].open || dice(old.calls, newLines[j].calls) > 0)) {
			anchored++
		}
		if j < 0 {
			continue
		}
		r.alignLine(al, p, old, &newLines[j])
		likeness := p.alike(old, &newLines[j])
		if next := newLines[j].at - old.at; next != shift && !p.built {
			likeness, shift = likeness/2, next
		}
		alike += likeness * (p.information(old) + p.information(&newLines[j]))
	}
	for i, j := range al.align(p.evidence, oldBefore, newBefore, anyShift) {
		if j >= 0 {
			r.alignLine(al, p, &oldBefore[i], &newBefore[j])
		}
	}
	if len(oldLineless) > 0 && len(newLineless) > 0 {
		r.alignLine(al, p, &oldLineless[0], &newLineless[0])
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

// callsOfHelpers returns the sorted set of the short names that are called by the new functions inlined in one.
func (r *Refresher) callsOfHelpers(f *outline.Function) (calls []uint64) {
	seen := map[string]bool{}
	for _, site := range f.Sites {
		for _, call := range site.Calls {
			if helper := r.New.Find(call.Name); call.Inlined && !seen[call.Name] && r.isFresh(helper) {
				seen[call.Name], calls = true, append(calls, r.newItem(0, helper.Sites, false).calls...)
			}
		}
	}
	slices.Sort(calls)
	return slices.Compact(calls)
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
func (r *Refresher) alignLine(al *aligner, p *pair, old, line *item) {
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
	for i, j := range al.align(e, items(from, true), items(to, false), shift) {
		if j >= 0 {
			p.moves[from[i].At] = to[j].At
		}
	}
}
