package frames

import (
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// addBranches writes how often each call was made. With asSamples, each executed instruction is a sample too,
// for a recording that has nothing but branches.
func (w *Recording) addBranches(asSamples bool) {
	for _, m := range w.mappings {
		_, ranges, branches := m.Recorded.Totals()
		if m.binary == nil {
			w.env.Tally("ranges", inOtherFiles, ranges)
			w.env.Tally("branches", inOtherFiles, branches)
			continue
		}
		calls := w.addCalls(m)
		w.env.Tally("branches", "calls", calls)
		w.env.Tally("branches", "not calls from known code", branches-min(calls, branches))
		runs := newExecutions(m)
		w.env.Tally("ranges", "attributed", runs.total)
		w.env.Tally("ranges", "in unknown code", ranges-min(runs.total, ranges))
		for _, r := range runs.functions {
			w.addInlinedCalls(m, r, runs)
			if asSamples {
				for _, i := range m.binary.instructions(r) {
					if n := runs.at(i.address); n > 0 {
						site := symbolmap.Address{Binary: m.Recorded, Offset: runs.offsetOf(r, i.address)}
						w.sink.AddSample(n, []int{w.locationAt(site).number})
					}
				}
			}
		}
	}
}

func (w *Recording) addCalls(m *Mapping) (calls uint64) {
	for branch, n := range m.Recorded.Branches() {
		from, fromFound := m.addressOf(branch.From)
		to, toFound := m.addressOf(branch.To)
		if !fromFound || !toFound || !m.binary.isCall(from, to) {
			continue
		}
		calls = symbolmap.Add(calls, n)
		// Only the innermost frame, or Go would count the inlined calls around it once more.
		caller, callee := m.binary.framesAt(from)[0], m.binary.entryFrame(to)
		if w.forGo {
			if caller.wrapper {
				continue
			}
			callee = m.binary.unwrap(to)
		}
		w.sink.AddCall(n, callee.Function, w.sink.Location(m, branch.From, caller))
	}
	return calls
}

// isCall reports whether a branch enters a function by a call, or by a jump from another function.
func (b *binary) isCall(from, to uint64) bool {
	callee, found := b.rangeAt(to)
	if !found || !callee.entered || callee.start != to {
		return false
	}
	source := b.instructionAt(from)
	if source.address != from {
		return false
	}
	switch source.Kind {
	case insn.Call, insn.IndirectCall, insn.ConditionalCall:
		return true
	case insn.Jump, insn.IndirectJump, insn.Branch:
		return b.entryFrame(from).Name != b.entryFrame(to).Name
	}
	return false
}

// entryFrame returns the outermost frame at an address of a function range.
func (b *binary) entryFrame(address uint64) Frame {
	frames := b.framesAt(address)
	return frames[len(frames)-1]
}

// unwrap returns the function that is entered at an address, or the one that it is a wrapper of.
func (b *binary) unwrap(entry uint64) Frame {
	const maxWrappers = 4
	callee := b.entryFrame(entry)
	for hop := 0; hop < maxWrappers && callee.wrapper; hop++ {
		r, _ := b.rangeAt(entry)
		for _, i := range b.instructions(r) {
			for _, f := range slices.Backward(b.framesAt(i.address)) {
				if !f.wrapper {
					return f
				}
			}
			// Wrappers also call the runtime, to grow the stack, copy and panic.
			if (i.Kind == insn.Call || i.Kind == insn.Jump) && b.isCall(i.address, i.target()) && !strings.HasPrefix(b.entryFrame(i.target()).Name, "runtime.") {
				entry, callee = i.target(), b.entryFrame(i.target())
				break
			}
		}
	}
	return callee
}

// addInlinedCalls takes an inlined call to be made as often as its first instruction ran.
func (w *Recording) addInlinedCalls(m *Mapping, r functionRange, runs *executions) {
	seen := map[int32]bool{}
	for address := range m.binary.stretches(r) {
		frames := w.visible(m.binary.framesAt(address))
		for i := 0; i+1 < len(frames) && !seen[frames[i].copy]; i++ {
			seen[frames[i].copy] = true
			// A cold part holds only the rare paths of calls that start in the other.
			if n := runs.at(address); n > 0 && r.entered {
				w.sink.AddCall(n, frames[i].Function, w.sink.Location(m, runs.offsetOf(r, address), frames[i+1]))
			}
		}
	}
}

// executions says how often each instruction of a mapping ran.
type executions struct {
	// functions are those in which a range starts, in order.
	functions []functionRange
	total     uint64
	// starts has the recorded offset of each function range.
	starts map[functionRange]uint64
	counts counts.DisjointRanges
}

func newExecutions(m *Mapping) *executions {
	e := &executions{starts: map[functionRange]uint64{}}
	var ranges []counts.Range
	for span, n := range m.Recorded.Ranges() {
		first, found := m.addressOf(span.First)
		if !found {
			continue
		}
		r, found := m.binary.rangeAt(first)
		last := first + (span.Last - span.First)
		if !found || last >= r.end || last < first {
			continue
		}
		if _, known := e.starts[r]; !known {
			e.starts[r], e.functions = span.First-(first-r.start), append(e.functions, r)
		}
		e.total = symbolmap.Add(e.total, n)
		ranges = append(ranges, counts.Range{First: first, Last: last, Count: n})
	}
	e.counts = counts.Sum(ranges)
	return e
}

func (e *executions) at(address uint64) uint64 { return e.counts.From(address)[0].Count }

func (e *executions) offsetOf(r functionRange, address uint64) uint64 {
	return e.starts[r] + address - r.start
}
