package instrtarget

import (
	"math/rand/v2"
	"slices"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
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

// TraceOptions are the options that [Traces] obeys. The defaults are those of llvm-profdata.
func TraceOptions() []plugins.Option {
	return []plugins.Option{
		{Name: "max-traces", Kind: plugins.Integer, Default: "100", Doc: "how many temporal traces to keep, as a sample of all runs"},
		{Name: "max-trace-length", Kind: plugins.Integer, Default: "10000", Doc: "how many functions to keep of each trace; 0 drops all traces"},
	}
}

// Traces returns the traces to write, and the number of runs that they are a sample of.
func Traces(env *plugins.Env, c *symbolmap.Counters) (traces []symbolmap.Trace, runs uint64) {
	limit := func(name string, n int) int {
		if !env.Options.Has(name) {
			return n
		}
		return int(min(env.Options.Integer(name), uint64(n)))
	}
	traces = slices.Collect(c.Traces())
	if len(traces) > 0 && limit("max-trace-length", 1) == 0 {
		env.Notef("left out %s, as max-trace-length is 0", textio.Plural(len(traces), "trace"))
		return nil, 0
	}
	runs = symbolmap.Add(uint64(len(traces)), c.OmittedTraces)
	if kept := limit("max-traces", len(traces)); kept < len(traces) {
		env.Notef("kept a sample of %d of %s; the option max-traces keeps more", kept, textio.Plural(len(traces), "trace"))
		// Traces come ordered by content, so a fixed seed gives one sample for any order of inputs.
		random := rand.NewPCG(1, 2)
		for i := range kept {
			other := i + int(random.Uint64()%uint64(len(traces)-i))
			traces[i], traces[other] = traces[other], traces[i]
		}
		traces = traces[:kept]
	}
	cut := 0
	for i, trace := range traces {
		if length := limit("max-trace-length", len(trace.Functions)); length < len(trace.Functions) {
			traces[i].Functions, cut = trace.Functions[:length], cut+1
		}
	}
	if cut > 0 {
		env.Notef("shortened %s; the option max-trace-length keeps more", textio.Plural(cut, "trace"))
	}
	return traces, runs
}
