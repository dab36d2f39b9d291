package pprof

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/symbolmap"
)

// addBranches writes how often each call was made. With asSamples, each executed instruction is a sample too,
// for a recording that has nothing but branches.
func (w *recordingWriter) addBranches(asSamples bool) {
	for _, m := range w.modules {
		_, ranges, branches := m.Totals()
		if m.image == nil {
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
		for _, r := range runs.routines {
			w.addInlinedCalls(m, r, runs)
			if asSamples {
				for _, i := range m.image.instructions(r) {
					if n := runs.at(i.address); n > 0 {
						w.add(samplesColumn, n, w.locationAt(symbolmap.Address{Binary: m.Binary, Offset: runs.offsetOf(r, i.address)}))
					}
				}
			}
		}
	}
}

func (w *recordingWriter) addCalls(m *module) (calls uint64) {
	for branch, n := range m.Branches() {
		from, fromFound := m.addressOf(branch.From)
		to, toFound := m.addressOf(branch.To)
		if !fromFound || !toFound || !m.image.isCall(from, to) {
			continue
		}
		calls = symbolmap.Add(calls, n)
		// Only the innermost frame, or Go would count the inlined calls around it once more.
		caller, callee := m.image.framesAt(from)[0], m.image.entryFrame(to)
		if w.forGo {
			if caller.wrapper {
				continue
			}
			callee = m.image.unwrap(to)
		}
		w.addCall(n, callee.function, w.locationIn(m, branch.From, caller))
	}
	return calls
}

// isCall reports whether a branch enters a function by a call, or by a jump from another function.
func (m *image) isCall(from, to uint64) bool {
	callee, found := m.routineAt(to)
	if !found || !callee.entered || callee.start != to {
		return false
	}
	source := m.instructionAt(from)
	if source.address != from {
		return false
	}
	switch source.Kind {
	case insn.Call, insn.IndirectCall:
		return true
	case insn.Jump, insn.IndirectJump, insn.Branch:
		return m.entryFrame(from).name != m.entryFrame(to).name
	}
	return false
}

// entryFrame returns the outermost frame at an address of a routine.
func (m *image) entryFrame(address uint64) frame {
	frames := m.framesAt(address)
	return frames[len(frames)-1]
}

// unwrap returns the function that is entered at an address, or the one that it is a wrapper of.
func (m *image) unwrap(entry uint64) frame {
	const maxWrappers = 4
	callee := m.entryFrame(entry)
	for hop := 0; hop < maxWrappers && callee.wrapper; hop++ {
		r, _ := m.routineAt(entry)
		for _, i := range m.instructions(r) {
			for _, f := range slices.Backward(m.framesAt(i.address)) {
				if !f.wrapper {
					return f
				}
			}
			// Wrappers also call the runtime, to grow the stack, copy and panic.
			if (i.Kind == insn.Call || i.Kind == insn.Jump) && m.isCall(i.address, i.target()) && !strings.HasPrefix(m.entryFrame(i.target()).name, "runtime.") {
				entry, callee = i.target(), m.entryFrame(i.target())
				break
			}
		}
	}
	return callee
}

// addInlinedCalls takes an inlined call to be made as often as its first instruction ran.
func (w *recordingWriter) addInlinedCalls(m *module, r routine, runs *executions) {
	seen := map[int32]bool{}
	for address := range m.image.stretches(r) {
		frames := w.visible(m.image.framesAt(address))
		for i := 0; i+1 < len(frames) && !seen[frames[i].copy]; i++ {
			seen[frames[i].copy] = true
			// A cold part holds only the rare paths of calls that start in the other.
			if n := runs.at(address); n > 0 && r.entered {
				w.addCall(n, frames[i].function, w.locationIn(m, runs.offsetOf(r, address), frames[i+1]))
			}
		}
	}
}

// executions says how often each instruction of a module ran.
type executions struct {
	// routines are those in which a range starts, in order.
	routines []routine
	total    uint64
	// starts has the recorded offset of each routine.
	starts map[routine]uint64
	levels []level
}

// level is a count that holds from an address on.
type level struct{ address, count uint64 }

func newExecutions(m *module) *executions {
	e := &executions{starts: map[routine]uint64{}}
	for span, n := range m.Ranges() {
		first, found := m.addressOf(span.First)
		if !found {
			continue
		}
		r, found := m.image.routineAt(first)
		last := first + (span.Last - span.First)
		if !found || last >= r.end || last < first {
			continue
		}
		if _, known := e.starts[r]; !known {
			e.starts[r], e.routines = span.First-(first-r.start), append(e.routines, r)
		}
		e.total = symbolmap.Add(e.total, n)
		e.levels = append(e.levels, level{first, n}, level{last + 1, -n})
	}
	slices.SortFunc(e.levels, func(a, b level) int { return cmp.Compare(a.address, b.address) })
	for i := 1; i < len(e.levels); i++ {
		e.levels[i].count += e.levels[i-1].count
	}
	return e
}

func (e *executions) at(address uint64) uint64 {
	if i := sort.Search(len(e.levels), func(i int) bool { return e.levels[i].address > address }); i > 0 {
		return e.levels[i-1].count
	}
	return 0
}

func (e *executions) offsetOf(r routine, address uint64) uint64 {
	return e.starts[r] + address - r.start
}
