package refresh

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/symbolmap"
)

// profile is a sample profile by function.
type profile struct {
	samples *symbolmap.Samples
	// sources are sorted by name.
	sources []*source
	byName  map[string]*source
	byBuilt map[*outline.Function]*source

	// complete says that a function which ran has all its positions, as in a profile from branch stacks.
	complete bool
	// These say whether the profile has any.
	discriminators, inlinees, attributes bool
}

// source is a function of the profile, if only as a caller or a call target.
type source struct {
	name string
	// versions has one for each checksum, the heaviest first.
	versions []*version
	weight   uint64
	// built is the function in the old build, and to the one in the new.
	built, to *outline.Function
	// heir has its body, though to has its name.
	heir *outline.Function
	// by is the evidence for to, if that has another name.
	by     string
	misfit bool
	change Change
}

// version is the copies of a function under one checksum.
type version struct {
	checksum, weight uint64
	copies           []*symbolmap.Symbol
	// sampled has the calls of contexts from the start, and the rest once it is finished.
	sampled  outline.Function
	finished bool
}

func survey(samples *symbolmap.Samples) profile {
	p := profile{samples: samples, byName: map[string]*source{}, byBuilt: map[*outline.Function]*source{}}
	for root := range samples.Roots() {
		p.addSymbol(root.Symbol)
	}
	for _, src := range p.sources {
		slices.SortStableFunc(src.versions, func(a, b *version) int { return cmp.Compare(b.weight, a.weight) })
	}
	for root := range samples.Roots() {
		for i, caller := range root.Callers {
			f := &p.source(caller.Name).heaviest().sampled
			f.Sites = append(f.Sites, outline.Site{At: caller.At, Calls: []outline.Call{{Name: calleeOf(root, i)}}, Ran: true})
			p.discriminators = p.discriminators || caller.At.Discriminator != 0
		}
	}
	for _, src := range p.sources {
		src.heaviest()
	}
	slices.SortFunc(p.sources, func(a, b *source) int { return strings.Compare(a.name, b.name) })
	return p
}

// calleeOf returns the function that a frame of a context calls.
func calleeOf(root symbolmap.Root, frame int) string {
	if frame+1 < len(root.Callers) {
		return root.Callers[frame+1].Name
	}
	return root.Name()
}

func (p *profile) source(name string) *source {
	src := p.byName[name]
	if src == nil {
		src = &source{name: name, change: Change{Name: name}}
		p.byName[name], p.sources = src, append(p.sources, src)
	}
	return src
}

func (p *profile) addSymbol(symbol *symbolmap.Symbol) {
	src := p.source(symbol.Name())
	for s := range symbol.Versions() {
		v, self := src.version(s.Checksum), layout.Self(s)
		v.copies, v.weight, src.weight = append(v.copies, s), symbolmap.Add(v.weight, self), symbolmap.Add(src.weight, self)
		p.attributes, p.complete = p.attributes || s.Attributes != 0, p.complete || s.Head > 0
		for at := range s.Counts() {
			p.discriminators = p.discriminators || at.Discriminator != 0
		}
		for target := range s.Targets() {
			p.source(target.Name)
		}
		for at, callee := range s.Inlined() {
			p.discriminators, p.inlinees = p.discriminators || at.Discriminator != 0, true
			p.addSymbol(callee)
		}
	}
}

func (src *source) version(checksum uint64) *version {
	for _, v := range src.versions {
		if v.checksum == checksum {
			return v
		}
	}
	v := &version{checksum: checksum, sampled: outline.Function{Name: src.name, Checksum: checksum}}
	src.versions = append(src.versions, v)
	return v
}

func (src *source) heaviest() *version {
	if len(src.versions) == 0 {
		return src.version(0)
	}
	return src.versions[0]
}

// outline returns what the profile shows of the function.
func (v *version) outline() *outline.Function {
	f := &v.sampled
	if v.finished {
		return f
	}
	f.Sort()
	sorted := len(f.Sites)
	// Most copies repeat the positions of the first, so they are looked up before they are added.
	site := func(at symbolmap.Position) *outline.Site {
		if known := (&outline.Function{Sites: f.Sites[:sorted]}).Site(at); known != nil {
			return known
		}
		f.Sites = append(f.Sites, outline.Site{At: at})
		return &f.Sites[len(f.Sites)-1]
	}
	call := func(at symbolmap.Position, call outline.Call) {
		if s := site(at); !slices.Contains(s.Calls[:min(len(s.Calls), 8)], call) {
			s.Calls = append(s.Calls, call)
		}
	}
	for i, s := range v.copies {
		if counts, targets, inlined := s.Len(); i == 0 {
			f.Sites = slices.Grow(f.Sites, counts+targets+inlined)
		}
		for at, n := range s.Counts() {
			if counted := site(at); n > 0 {
				counted.Ran = true
			}
		}
		for target := range s.Targets() {
			call(target.At, outline.Call{Name: target.Name})
		}
		for at, callee := range s.Inlined() {
			call(at, outline.Call{Name: callee.Name(), Inlined: true})
		}
		if len(f.Sites) > 2*sorted {
			f.Sort()
			sorted = len(f.Sites)
		}
	}
	f.Sort()
	v.finished = true
	return f
}

// canReshape reports whether the profile's inline trees are those of a binary. Contexts are not, nested or otherwise.
func (p *profile) canReshape() bool {
	return p.inlinees && p.complete && !p.samples.Contexts && !p.samples.PreInlined && !p.attributes
}
