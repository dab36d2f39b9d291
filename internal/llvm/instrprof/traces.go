package instrprof

import (
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// TracesFlag starts the traces of a text profile.
const TracesFlag = ":temporal_prof_traces"

// ReadTraces decodes the section of an indexed profile: its traces in order, and the number of runs that they are a sample of.
func ReadTraces(c *cursor.Cursor) (traces []symbolmap.Trace, runs uint64) {
	n, runs := c.U64(), c.U64()
	for range c.Count(n, 16) {
		trace := symbolmap.Trace{Weight: c.U64(), Functions: make([]uint64, c.Count(c.U64(), 8))}
		for i := range trace.Functions {
			trace.Functions[i] = c.U64()
		}
		traces = append(traces, trace)
	}
	return traces, runs
}
