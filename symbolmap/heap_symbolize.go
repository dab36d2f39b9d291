package symbolmap

import "slices"

// AddSymbolized takes over a raw heap profile that is settled, and leaves it empty. Chains has the inline chain of each of its
// frames, innermost first. An address with an empty chain is left out, and so is a context with no other; it returns how many those are.
//
// Each chain becomes a call site of all its functions, except that an allocation itself is no call site.
func (h *Heap) AddSymbolized(raw *Allocations[HeapAddress], chains [][]HeapFrame) (dropped int) {
	var frames []HeapFrame
	starts := make([]uint32, 1, len(chains)+1)
	for _, chain := range chains {
		frames = append(frames, chain...)
		slices.Reverse(frames[len(frames)-len(chain):])
		starts = append(starts, uint32(len(frames)))
	}
	// To be a call site, a chain must be a stack of its own too.
	nodes, calls := raw.tree.nodes, callingFrames(raw.tree.nodes, starts)
	var callStacks []StackID
	var owners []uint64
	for id, chain := range chains {
		if !calls[id] {
			chain = chain[min(1, len(chain)):]
		}
		if len(chain) > 0 {
			nodes = append(nodes, stackNode{frame: FrameID(id)})
		}
		for _, frame := range chain {
			callStacks, owners = append(callStacks, StackID(len(nodes))), append(owners, frame.Function)
		}
	}
	var m Map
	added := &m.Heap
	added.tree = rebuild(nodes, frames, starts, raw.stacks, callStacks)
	added.stacks, added.owners, added.stats, added.order = raw.stacks, raw.owners, raw.stats, raw.order
	*raw = Allocations[HeapAddress]{}
	all := added.Len()
	added.keepIf(func(row int) bool { return added.stacks[row] != 0 })
	dropped = all - added.Len()
	added.callSites = make(map[HeapSite][]uint64, len(callStacks))
	for i, stack := range callStacks {
		added.callSites[HeapSite{stack, owners[i]}] = nil
	}
	added.sortRows()
	if h.Len()+len(h.callSites) == 0 {
		h.Allocations, h.callSites, h.callOrder = added.Allocations, added.callSites, added.orderCalls()
	} else {
		h.merge(&m)
	}
	return dropped
}

// callingFrames reports which frames have a callee whose chain is not empty.
func callingFrames(nodes []stackNode, starts []uint32) []bool {
	calls, hasCallee := make([]bool, len(starts)-1), make([]bool, 1+len(nodes))
	for i, node := range slices.Backward(nodes) {
		if hasCallee[i+1] {
			calls[node.frame], hasCallee[node.callers] = true, true
		} else if starts[node.frame] < starts[node.frame+1] {
			hasCallee[node.callers] = true
		}
	}
	return calls
}
