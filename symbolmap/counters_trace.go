package symbolmap

import (
	"cmp"
	"iter"
	"slices"
)

// Trace is the order in which one run first called its functions.
type Trace struct {
	Weight uint64
	// Functions holds the [GUID] of each.
	Functions []uint64
}

// repeatedTrace keeps equal runs from taking more memory.
type repeatedTrace struct {
	Trace
	times int
}

func compareTraces(a, b repeatedTrace) int {
	return cmp.Or(slices.Compare(a.Functions, b.Functions), cmp.Compare(a.Weight, b.Weight))
}

func addTraces(a *repeatedTrace, b repeatedTrace) { a.times += b.times }

// AddTrace adds the trace of one run, and takes over its storage.
func (c *Counters) AddTrace(trace Trace) {
	item := repeatedTrace{trace, 1}
	if at, found := slices.BinarySearchFunc(c.traces, item, compareTraces); found {
		c.traces[at].times++
	} else {
		c.traces = slices.Insert(c.traces, at, item)
	}
}

// Traces yields the trace of each run, ordered by content. They must not be changed.
func (c *Counters) Traces() iter.Seq[Trace] {
	return func(yield func(Trace) bool) {
		for _, trace := range c.traces {
			for range trace.times {
				if !yield(trace.Trace) {
					return
				}
			}
		}
	}
}
