package frames

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// callerRepair puts back the caller that an unwinder by frame pointers skips when a Go function has no frame.
// Go gives none to small leaves, which are just what it wants to inline, so the stack of such a sample
// shows the function as called by its caller's caller.
type callerRepair struct {
	w *Recording
	// skips says that the stacks were made by frame pointers. Those of runtime/pprof and of LBR are whole.
	skips bool
	// callees has the functions that were seen to be called from each site.
	callees map[symbolmap.Address]map[functionRange]bool
	hits    map[*Mapping]map[uint64]uint64 // by address
	// callsTo has all direct calls of a binary by target, once that is needed.
	callsTo map[*binary]map[uint64][]uint64
	answers map[gap][]candidate

	restored, shared, lost uint64
}

// gap is a function without a frame, and the call site that the stack shows under it.
type gap struct {
	leaf functionRange
	site symbolmap.Address
}

// candidate is a call that may fill a gap.
type candidate struct{ address, weight uint64 }

func newCallerRepair(w *Recording) *callerRepair {
	c := &callerRepair{
		w: w, callees: map[symbolmap.Address]map[functionRange]bool{}, hits: map[*Mapping]map[uint64]uint64{},
		callsTo: map[*binary]map[uint64][]uint64{}, answers: map[gap][]candidate{},
	}
	if !slices.ContainsFunc(w.mappings, canRepair) {
		return c
	}
	var (
		sites         []symbolmap.Address
		whole, broken uint64
	)
	for stack, n := range w.addresses.Stacks() {
		sites = w.appendSites(sites[:0], stack.Frames)
		first := w.userStart(sites)
		if m, g, found := c.gapIn(sites); found {
			first++
			// A direct call shows whether the function under the leaf is its caller.
			if call := c.callAt(m, g.site); call.Kind == insn.Call && m.binary.leadsTo(call.target(), g.leaf) {
				whole = symbolmap.Add(whole, n)
			} else if call.Kind == insn.Call && !m.binary.isWrapperAt(call.target()) {
				broken = symbolmap.Add(broken, n)
			}
		}
		for i := first; i+1 < len(sites); i++ {
			c.noteCall(sites[i+1], sites[i])
		}
	}
	c.skips = broken > whole || broken == whole && !isFromProfiler(w.addresses)
	return c
}

func canRepair(m *Mapping) bool {
	return m != nil && m.binary != nil && m.binary.goTable != nil && m.binary.program != nil
}

// isFromProfiler reports whether the event is a sample type of runtime/pprof, not one of perf.
func isFromProfiler(addresses *symbolmap.Addresses) bool {
	for event := range addresses.Events() {
		return event.Name == "samples" || event.Name == "cpu"
	}
	return false
}

func (c *callerRepair) noteCall(site, inCallee symbolmap.Address) {
	m := c.w.byBinary[inCallee.Binary]
	if address, found := m.addressOf(inCallee.Offset); found && site.Binary == inCallee.Binary {
		if r, found := m.binary.rangeAt(address); found {
			if c.callees[site] == nil {
				c.callees[site] = map[functionRange]bool{}
			}
			c.callees[site][r] = true
		}
	}
}

func (c *callerRepair) gapIn(sites []symbolmap.Address) (*Mapping, gap, bool) {
	i := c.w.userStart(sites)
	if i >= len(sites) || !canRepair(c.w.byBinary[sites[i].Binary]) {
		return nil, gap{}, false
	}
	m := c.w.byBinary[sites[i].Binary]
	address, found := m.addressOf(sites[i].Offset)
	if !found || !m.binary.isFrameless(address) {
		return nil, gap{}, false
	}
	var g gap
	if g.leaf, _ = m.binary.rangeAt(address); i+1 < len(sites) && sites[i+1].Binary == m.Recorded {
		g.site = sites[i+1]
	}
	return m, g, g.site.Binary != nil
}

func (c *callerRepair) callAt(m *Mapping, site symbolmap.Address) instruction {
	address, _ := m.addressOf(site.Offset)
	return m.binary.instructionAt(address)
}

// isFrameless reports whether the frame pointer is still, or again, the caller's at an address of Go code.
func (b *binary) isFrameless(address uint64) bool {
	const setFramePointer = "\x48\x89\xe5" // MOVQ SP, BP
	f := b.goTable.FuncAt(address)
	if f == nil {
		return false
	}
	code := b.program.Text.Code(address)
	return f.StackDepth(address) == 0 || b.file.Arch == objfile.AMD64 && string(code[:min(len(code), len(setFramePointer))]) == setFramePointer
}

func (b *binary) isWrapperAt(address uint64) bool {
	f := b.goTable.FuncAt(address)
	return f != nil && b.goTable.IsWrapper(f.Declaration)
}

// reached returns the function range at an address, and those that it jumps on to.
func (b *binary) reached(address uint64) (functions []functionRange) {
	r, found := b.rangeAt(address)
	if !found {
		return nil
	}
	functions = append(functions, r)
	for _, i := range b.instructions(r) {
		if i.Kind == insn.Jump && (i.target() < r.start || i.target() >= r.end) {
			if next, found := b.rangeAt(i.target()); found && !slices.Contains(functions, next) {
				functions = append(functions, next)
			}
		}
	}
	return functions
}

func (b *binary) leadsTo(address uint64, r functionRange) bool {
	return slices.Contains(b.reached(address), r)
}

// complete yields a stack with its caller put back. If several calls fit, they share the samples.
func (c *callerRepair) complete(sites []symbolmap.Address, n uint64) iter.Seq2[[]symbolmap.Address, uint64] {
	return func(yield func([]symbolmap.Address, uint64) bool) {
		m, g, found := c.gapIn(sites)
		if !found || !c.skips {
			yield(sites, n)
			return
		}
		if _, known := c.answers[g]; !known {
			c.answers[g] = c.candidates(m, g)
		}
		candidates, after := c.answers[g], c.w.userStart(sites)+1
		switch len(candidates) {
		case 0:
			if c.lost = symbolmap.Add(c.lost, n); c.w.forGo {
				sites = sites[:after] // no edge is better than a false one
			}
			yield(sites, n)
			return
		case 1:
			c.restored = symbolmap.Add(c.restored, n)
		default:
			c.restored, c.shared = symbolmap.Add(c.restored, n), symbolmap.Add(c.shared, n)
		}
		under, _ := m.addressOf(g.site.Offset)
		for i, share := range divide(n, candidates) {
			caller := symbolmap.Address{Binary: m.Recorded, Offset: g.site.Offset + candidates[i].address - under}
			if share > 0 && !yield(slices.Insert(slices.Clone(sites), after, caller), share) {
				return
			}
		}
	}
}

// divide shares out n by weight. What rounding leaves goes to the first.
func divide(n uint64, candidates []candidate) []uint64 {
	var total uint64
	for _, c := range candidates {
		total = symbolmap.Add(total, c.weight)
	}
	shares, left := make([]uint64, len(candidates)), n
	for i, c := range candidates {
		shares[i] = min(weight.Part(n, c.weight, total), left)
		left -= shares[i]
	}
	shares[0] += left
	return shares
}

// candidates returns the calls that may fill a gap, the likeliest first.
func (c *callerRepair) candidates(m *Mapping, g gap) []candidate {
	var skipped []functionRange
	call := c.callAt(m, g.site)
	if call.Kind == insn.Call {
		skipped = m.binary.reached(call.target())
	} else {
		skipped = slices.SortedFunc(maps.Keys(c.callees[g.site]), func(a, b functionRange) int { return cmp.Compare(a.start, b.start) })
	}
	var direct, indirect []uint64
	for _, r := range skipped {
		for _, i := range m.binary.instructions(r) {
			if i.Kind == insn.Call && m.binary.leadsTo(i.target(), g.leaf) {
				direct = append(direct, i.address)
			} else if i.Kind == insn.IndirectCall {
				indirect = append(indirect, i.address)
			}
		}
	}
	if direct == nil && call.Kind != insn.Call {
		// The skipped function may have no sample of its own. It is still known if no other calls the leaf.
		if all := c.directCalls(m.binary)[g.leaf.start]; len(all) > 0 && m.binary.inOneFunction(all) && (indirect == nil || !m.binary.isWrapperAt(all[0])) {
			direct = all
		}
	}
	if direct == nil {
		return c.weigh(m, indirect)
	}
	return c.weigh(m, direct)
}

func (b *binary) inOneFunction(sorted []uint64) bool {
	return b.goTable.FuncAt(sorted[0]) == b.goTable.FuncAt(sorted[len(sorted)-1])
}

func (c *callerRepair) directCalls(b *binary) map[uint64][]uint64 {
	if c.callsTo[b] == nil {
		calls := map[uint64][]uint64{}
		for f := range b.goTable.Funcs() {
			for _, i := range b.decode(functionRange{start: f.Entry, end: f.End}) {
				if i.Kind == insn.Call {
					calls[i.target()] = append(calls[i.target()], i.address)
				}
			}
		}
		c.callsTo[b] = calls
	}
	return c.callsTo[b]
}

// weigh takes a call to have run about as often as the straight code around it was sampled.
func (c *callerRepair) weigh(m *Mapping, calls []uint64) (candidates []candidate) {
	var total uint64
	for _, address := range calls {
		candidates = append(candidates, candidate{address, c.hitsAround(m, address)})
		total |= candidates[len(candidates)-1].weight
	}
	if total == 0 {
		for i := range candidates {
			candidates[i].weight = 1
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	return slices.DeleteFunc(candidates, func(c candidate) bool { return c.weight == 0 })
}

func (c *callerRepair) hitsAround(m *Mapping, call uint64) (sum uint64) {
	if c.hits[m] == nil {
		c.hits[m] = map[uint64]uint64{}
		for offset, n := range m.Recorded.Hits() {
			if address, found := m.addressOf(offset); found {
				c.hits[m][address] = n
			}
		}
	}
	r, _ := m.binary.rangeAt(call)
	for _, i := range m.binary.instructions(r) {
		sum = symbolmap.Add(sum, c.hits[m][i.address])
		switch {
		case i.Kind <= insn.Nop || i.address == call:
		case i.address < call:
			sum = 0
		default:
			return sum
		}
	}
	return sum
}

func (c *callerRepair) report() {
	if c.restored > 0 {
		c.w.env.Notef("put back the caller that frame pointers skip in %s of Go functions without a frame", textio.Plural(c.restored, "sample"))
	}
	if c.shared > 0 {
		c.w.env.Notef("several calls fit %s of those, and share them by an estimate", textio.Number(c.shared))
	}
	if c.lost > 0 {
		c.w.env.Notef("the caller of %s in Go functions without a frame is unknown", textio.Plural(c.lost, "sample"))
	}
}
