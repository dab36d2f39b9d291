package pprof

import (
	"context"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/symbolmap"
)

// What becomes of a sample.
const (
	sampleUnit = "counted samples"

	symbolized   = "symbolized"
	bare         = "left as addresses"
	withCaller   = "with a caller"
	noCaller     = "without a caller"
	inOtherFiles = "in other binaries"
)

// appendSites appends the instructions of a stack: return addresses step back into their calls.
// The first frame under the kernel's is where the program was interrupted, and stays.
func (w *recordingWriter) appendSites(sites, frames []symbolmap.Address) []symbolmap.Address {
	exact := w.userStart(frames)
	for i, f := range frames {
		if i > 0 && i != exact && f.Binary != nil && f.Offset > 0 {
			f.Offset--
		}
		sites = append(sites, f)
	}
	return sites
}

// userStart returns the index of the first frame outside the kernel.
func (w *recordingWriter) userStart(frames []symbolmap.Address) int {
	for i, f := range slices.Backward(frames) {
		if f.Binary != nil && f.Binary.ID().Origin >= symbolmap.KernelText {
			return i + 1
		}
	}
	return 0
}

func (w *recordingWriter) addStacks(ctx context.Context) error {
	var (
		outcomes = map[string]uint64{}
		leaves   = map[symbolmap.Address]uint64{}
		sites    []symbolmap.Address
		// stackless is the number of samples that have no stack.
		stackless uint64
	)
	add := func(sites []symbolmap.Address, n uint64) {
		if outcome := w.addStack(sites, n); sites[0].Binary != nil {
			outcomes[outcome] = symbolmap.Add(outcomes[outcome], n)
		}
	}
	for _, m := range w.modules {
		hits, _, _ := m.Totals()
		stackless = symbolmap.Add(stackless, hits)
	}
	repair := newCallerRepair(w)
	for stack, n := range w.addresses.Stacks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if sites = w.appendSites(sites[:0], stack.Frames); len(sites) == 0 {
			continue
		}
		if leaf := sites[0]; leaf.Binary != nil {
			leaves[leaf], stackless = symbolmap.Add(leaves[leaf], n), stackless-min(stackless, n)
		}
		for whole, share := range repair.complete(sites, n) {
			add(whole, share)
		}
	}
	// A precise event's address may differ from the top of its stack, so the total bounds what is left.
	for _, m := range w.modules {
		for offset, n := range m.Hits() {
			leaf := symbolmap.Address{Binary: m.Binary, Offset: offset}
			if n = min(n-min(n, leaves[leaf]), stackless); n > 0 {
				stackless -= n
				add([]symbolmap.Address{leaf}, n)
			}
		}
	}
	for _, outcome := range []string{symbolized, bare, withCaller, noCaller, inOtherFiles} {
		w.env.Tally(sampleUnit, outcome, outcomes[outcome])
	}
	repair.report()
	return nil
}

func (w *recordingWriter) addStack(sites []symbolmap.Address, n uint64) (outcome string) {
	if w.forGo {
		return w.addStackForGo(sites, n)
	}
	stack := make([]*profile.Location, len(sites))
	for i, site := range sites {
		stack[i] = w.locationAt(site)
	}
	if w.add(samplesColumn, n, stack...); len(stack[0].Line) == 0 {
		return bare
	}
	return symbolized
}

// addStackForGo writes a stack as the Go runtime would: time in the kernel or a library counts for the Go code that waits for it.
func (w *recordingWriter) addStackForGo(sites []symbolmap.Address, n uint64) (outcome string) {
	var stack []*profile.Location
	started := false
	for _, site := range sites {
		m := w.byBinary[site.Binary]
		address, found := m.addressOf(site.Offset)
		if found {
			_, found = m.image.routineAt(address)
		}
		if started && (!found || !m.image.mayCall(address)) {
			break
		}
		if started = started || found; found {
			if l := w.locationAt(site); len(l.Line) > 0 {
				stack = append(stack, l)
			}
		}
	}
	if !started {
		return inOtherFiles
	}
	if len(stack) > 0 {
		w.add(samplesColumn, n, stack...)
	}
	if len(stack) < 2 {
		return noCaller
	}
	return withCaller
}

// mayCall tells a true caller from what an unwinder found in code without frame pointers.
func (m *image) mayCall(address uint64) bool {
	return m.program == nil || m.instructionAt(address).Kind.IsCall()
}

func (w *recordingWriter) locationAt(site symbolmap.Address) *profile.Location {
	if w.places[site] == nil {
		m := w.byBinary[site.Binary]
		var frames []frame
		if address, found := m.addressOf(site.Offset); found {
			frames = w.visible(m.image.framesAt(address))
		}
		if m == nil {
			w.places[site] = w.location(nil, 0)
		} else {
			w.places[site] = w.locationIn(m, site.Offset, frames...)
		}
	}
	return w.places[site]
}

// visible leaves out wrappers for Go, which looks for the function that an interface call reaches in the end.
func (w *recordingWriter) visible(frames []frame) []frame {
	return slices.DeleteFunc(frames, func(f frame) bool { return w.forGo && f.wrapper })
}
