package symbolmap

import (
	"cmp"
	"slices"
)

// sortFrames returns the distinct ones of the used frames in order, and their new numbers by the old. Nil means that all are used.
func sortFrames[F heapFrame[F]](frames []F, used []bool) (sorted []F, renumbered []FrameID) {
	order := make([]uint32, 0, len(frames))
	for i := range frames {
		if used == nil || used[i] {
			order = append(order, uint32(i))
		}
	}
	slices.SortFunc(order, func(x, y uint32) int { return frames[x].compare(frames[y]) })
	sorted, renumbered = make([]F, 0, len(order)), make([]FrameID, len(frames))
	for _, old := range order {
		if len(sorted) == 0 || sorted[len(sorted)-1] != frames[old] {
			sorted = append(sorted, frames[old])
		}
		renumbered[old] = FrameID(len(sorted) - 1)
	}
	return sorted, renumbered
}

// sort keeps the wanted stacks and their callers, each once, and numbers the frames in order and the stacks depth first.
// It gives the wanted stacks their new numbers.
func (t *stackTree[F]) sort(wanted ...[]StackID) {
	frames, renumbered := sortFrames(t.frames, nil)
	*t = stackTree[F]{frames: frames, nodes: t.nodes}
	for i := range t.nodes {
		t.nodes[i].frame = renumbered[t.nodes[i].frame]
	}
	if !t.isSorted(wanted) {
		starts := make([]uint32, len(frames)+1)
		for i := range starts {
			starts[i] = uint32(i)
		}
		*t = rebuild(t.nodes, frames, starts, wanted...)
	}
}

// isSorted reports whether rebuilding would change nothing, as for a tree that was read or built in order.
func (t *stackTree[F]) isSorted(wanted [][]StackID) bool {
	isWanted, used := make([]bool, 1+len(t.nodes)), make([]bool, len(t.frames))
	for _, stacks := range wanted {
		for _, stack := range stacks {
			isWanted[stack] = true
		}
	}
	for i, node := range t.nodes {
		used[node.frame] = true
		before := StackID(i)
		if node.callers == before {
			continue
		}
		if !isWanted[before] {
			return false
		}
		for t.nodes[before-1].callers > node.callers {
			before = t.nodes[before-1].callers
		}
		if sibling := t.nodes[before-1]; sibling.callers != node.callers || sibling.frame >= node.frame {
			return false
		}
	}
	return isWanted[len(t.nodes)] && !slices.Contains(used, false)
}

// rebuild is [stackTree.sort] for a tree whose frame f stands for frames[starts[f]:starts[f+1]], outermost first.
// It walks the old tree once and needs no index: stacks that become equal meet as neighbours among their sorted siblings.
// BenchmarkHeapTree shows the gain.
func rebuild[F heapFrame[F]](old []stackNode, frames []F, starts []uint32, wanted ...[]StackID) stackTree[F] {
	b := rebuilder{old: old, starts: starts, first: make([]StackID, 1+len(old)), next: make([]StackID, 1+len(old))}
	for _, stacks := range wanted {
		for _, stack := range stacks {
			b.next[stack] = stack
		}
	}
	size, used := b.link(len(frames))
	var t stackTree[F]
	t.frames, b.frames = sortFrames(frames, used)
	t.nodes = b.walk(make([]stackNode, 0, size))
	for _, stacks := range wanted {
		for i, stack := range stacks {
			stacks[i] = b.first[stack]
		}
	}
	return t
}

type rebuilder struct {
	old    []stackNode
	starts []uint32
	frames []FrameID
	// first and next link the old stacks to their first callee and their next sibling.
	// Once the walk has passed a stack, first has its new number.
	first, next []StackID
	pending     []branch
	skipped     []StackID
}

// branch is a new stack that is still to be made: the frame at an index of the chain of an old stack.
type branch struct {
	stackNode
	at  uint32
	old StackID
}

// link takes the stacks with a mark in next, and their callers. It returns how many new ones they give at most.
func (b *rebuilder) link(frames int) (size int, used []bool) {
	usedChains, used := make([]bool, len(b.starts)-1), make([]bool, frames)
	for stack := StackID(len(b.old)); stack > 0; stack-- {
		if node := b.old[stack-1]; b.next[stack]|b.first[stack] != 0 {
			b.next[stack], b.first[node.callers], usedChains[node.frame] = b.first[node.callers], stack, true
			size += int(b.starts[node.frame+1] - b.starts[node.frame])
		}
	}
	for chain, isUsed := range usedChains {
		for i := b.starts[chain]; i < b.starts[chain+1]; i++ {
			used[i] = isUsed
		}
	}
	return size, used
}

func (b *rebuilder) walk(nodes []stackNode) []stackNode {
	var equal []branch
	b.pass(0, 0)
	for siblings := 0; len(b.pending) > 0; {
		sortBranches(b.pending[siblings:])
		siblings = len(b.pending) - 1
		top := b.pending[siblings]
		for equal = equal[:0]; siblings > 0 && b.pending[siblings-1].stackNode == top.stackNode; siblings-- {
			equal = append(equal, b.pending[siblings-1])
		}
		nodes, b.pending = append(nodes, top.stackNode), b.pending[:siblings]
		if len(equal) == 0 {
			nodes = b.follow(nodes, top)
			continue
		}
		for _, each := range append(equal, top) {
			if at, stack := each.at+1, StackID(len(nodes)); at < b.starts[b.old[each.old-1].frame+1] {
				b.pending = append(b.pending, branch{stackNode{stack, b.frames[at]}, at, each.old})
			} else {
				b.pass(each.old, stack)
			}
		}
	}
	return nodes
}

// follow goes on from a branch that has no equal, for as long as there is only one way.
func (b *rebuilder) follow(nodes []stackNode, from branch) []stackNode {
	old := from.old
	for at, end := from.at+1, b.starts[b.old[old-1].frame+1]; ; {
		for ; at < end; at++ {
			nodes = append(nodes, stackNode{StackID(len(nodes)), b.frames[at]})
		}
		callee := b.first[old]
		if callee == 0 || b.next[callee] != 0 {
			b.pass(old, StackID(len(nodes)))
			return nodes
		}
		b.first[old], old = StackID(len(nodes)), callee
		frame := b.old[old-1].frame
		at, end = b.starts[frame], b.starts[frame+1]
	}
}

// pass gives an old stack its new number, and queues its callees. One that has no frames gets the same number.
func (b *rebuilder) pass(old, stack StackID) {
	for {
		for callee := b.first[old]; callee != 0; callee = b.next[callee] {
			if frame := b.old[callee-1].frame; b.starts[frame] < b.starts[frame+1] {
				b.pending = append(b.pending, branch{stackNode{stack, b.frames[b.starts[frame]]}, b.starts[frame], callee})
			} else {
				b.skipped = append(b.skipped, callee)
			}
		}
		b.first[old] = stack
		last := len(b.skipped) - 1
		if last < 0 {
			return
		}
		old, b.skipped = b.skipped[last], b.skipped[:last]
	}
}

// sortBranches puts the least frame last.
func sortBranches(siblings []branch) {
	if len(siblings) > 1 {
		slices.SortFunc(siblings, func(x, y branch) int { return cmp.Compare(y.frame, x.frame) })
	}
}
