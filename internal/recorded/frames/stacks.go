package frames

import (
	"context"
	"slices"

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
func (w *Recording) appendSites(sites, frames []symbolmap.Address) []symbolmap.Address {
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
func (w *Recording) userStart(frames []symbolmap.Address) int {
	for i, f := range slices.Backward(frames) {
		if f.Binary != nil && f.Binary.ID().Origin >= symbolmap.KernelText {
			return i + 1
		}
	}
	return 0
}

func (w *Recording) addStacks(ctx context.Context) error {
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
	for _, m := range w.mappings {
		hits, _, _ := m.Recorded.Totals()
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
	for _, m := range w.mappings {
		for offset, n := range m.Recorded.Hits() {
			leaf := symbolmap.Address{Binary: m.Recorded, Offset: offset}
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

func (w *Recording) addStack(sites []symbolmap.Address, n uint64) (outcome string) {
	if w.forGo {
		return w.addStackForGo(sites, n)
	}
	stack := make([]int, len(sites))
	for i, site := range sites {
		stack[i] = w.locationAt(site).number
	}
	if w.sink.AddSample(n, stack); !w.locationAt(sites[0]).named {
		return bare
	}
	return symbolized
}

// addStackForGo writes a stack as the Go runtime would: time in the kernel or a library counts for the Go code that waits for it.
func (w *Recording) addStackForGo(sites []symbolmap.Address, n uint64) (outcome string) {
	var stack []int
	started := false
	for _, site := range sites {
		m := w.byBinary[site.Binary]
		address, found := m.addressOf(site.Offset)
		if found {
			_, found = m.binary.rangeAt(address)
		}
		if started && (!found || !m.binary.mayCall(address)) {
			break
		}
		if started = started || found; found {
			if l := w.locationAt(site); l.named {
				stack = append(stack, l.number)
			}
		}
	}
	if !started {
		return inOtherFiles
	}
	if len(stack) > 0 {
		w.sink.AddSample(n, stack)
	}
	if len(stack) < 2 {
		return noCaller
	}
	return withCaller
}

// mayCall tells a true caller from what an unwinder found in code without frame pointers.
func (b *binary) mayCall(address uint64) bool {
	return b.program == nil || b.instructionAt(address).Kind.IsCall()
}

// location is what the sink calls a site, and whether it has frames.
type location struct {
	number int
	named  bool
}

func (w *Recording) locationAt(site symbolmap.Address) location {
	l, known := w.locations[site]
	if !known {
		m := w.byBinary[site.Binary]
		var frames []Frame
		if address, found := m.addressOf(site.Offset); found {
			frames = w.visible(m.binary.framesAt(address))
		}
		l = location{w.sink.Location(m, site.Offset, frames...), len(frames) > 0}
		w.locations[site] = l
	}
	return l
}

// visible leaves out wrappers for Go, which looks for the function that an interface call reaches in the end.
func (w *Recording) visible(frames []Frame) []Frame {
	return slices.DeleteFunc(frames, func(f Frame) bool { return w.forGo && f.wrapper })
}
