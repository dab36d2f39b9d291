package instrtarget

import (
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Sites puts value sites in the order of a file, and cuts them to what a file holds.
type Sites struct {
	sites     [symbolmap.ValueKinds][]symbolmap.Site
	values    symbolmap.Site
	kept, cut uint64
	repeated  uint64
}

// Of returns the sites of a function. They are valid until the next call.
func (s *Sites) Of(f *symbolmap.Function) *[symbolmap.ValueKinds][]symbolmap.Site {
	s.values = s.values[:0]
	for kind, sites := range f.Sites {
		s.sites[kind] = s.sites[kind][:0]
		for _, site := range sites {
			site = s.Distinct(symbolmap.ValueKind(kind), site)
			start, kept := len(s.values), min(len(site), instrprof.MaxValues)
			s.values = site.AppendHeaviest(s.values)[:start+kept]
			s.kept, s.cut = s.kept+uint64(kept), s.cut+uint64(len(site)-kept)
			s.sites[kind] = append(s.sites[kind], s.values[start:])
		}
	}
	return &s.sites
}

// Distinct sums sizes that racing threads have recorded twice, which LLVM refuses. It keeps their order.
func (s *Sites) Distinct(kind symbolmap.ValueKind, site symbolmap.Site) (sums symbolmap.Site) {
	if kind != symbolmap.MemOpSizes || len(site) < 2 {
		return site
	}
	places := map[uint64]int{}
	for _, v := range site {
		if i, found := places[v.Value]; found {
			sums[i].Count = symbolmap.Add(sums[i].Count, v.Count)
			s.repeated++
		} else {
			places[v.Value], sums = len(sums), append(sums, v)
		}
	}
	return sums
}

// AddCounts lets s account for the values that other has seen.
func (s *Sites) AddCounts(other *Sites) {
	s.kept, s.cut, s.repeated = s.kept+other.kept, s.cut+other.cut, s.repeated+other.repeated
}

// Report warns of repeated sizes, and accounts for the values if any were cut. That is no warning: a compiler looks only at the first few.
func (s *Sites) Report(env *plugins.Env) {
	env.Warnf("repeated-size", s.repeated, "a site of an input lists one size twice, so its counts are summed; that is harmless if threads raced to record it, and otherwise check the input")
	if s.cut > 0 {
		env.Tally("values", "written", s.kept)
		env.Tally("values", "dropped: not among the 255 heaviest of their site", s.cut)
	}
}
