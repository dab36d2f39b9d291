package instrtarget

import (
	"math/rand/v2"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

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
