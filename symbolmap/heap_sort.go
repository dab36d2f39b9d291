package symbolmap

import (
	"cmp"
	"iter"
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

// Stacks is [Allocations.Stack] for a count of them, with about so many frames in all. It is several times faster, and leaves
// less for [Map.Settle] to do. The iterator may intern frames and reuse its slice. Stacks that were there before get a second number.
func (a *Allocations[F]) Stacks(count, frames int, stacks iter.Seq[[]FrameID]) []StackID {
	s := stackSorter{words: make([]uint32, 0, frames+count), starts: make([]int, 0, count)}
	for stack := range stacks {
		start := len(s.words)
		s.words = slices.Grow(s.words, len(stack)+1)[:start+len(stack)+1]
		words := s.words[start:]
		for i, frame := range stack {
			words[len(stack)-1-i] = uint32(frame)
		}
		words[len(stack)], s.starts = endOfStack|uint32(len(s.starts)), append(s.starts, start)
	}
	_, s.ranks = sortFrames(a.tree.frames, nil)
	a.tree.nodes, a.tree.stackIDs, a.sorted = s.sort(slices.Grow(a.tree.nodes, len(s.words)/3)), nil, false
	return s.ids
}

const endOfStack = 1 << 31

// stackSorter is a radix sort from the outermost frame. Each bucket is a stack of the tree, and they come depth first.
type stackSorter struct {
	// words has the frames of each stack, outermost first, and then endOfStack with its index.
	words         []uint32
	starts, spare []int
	ranks         []FrameID
	ids           []StackID

	// sizes is by frame, with a last for the stacks that end. It is zero between two splits.
	sizes, keys []uint32
	seen        []uint64
	pending     []bucket
}

// bucket is the stacks at starts[from:to], which agree in so many frames.
type bucket struct {
	stackNode
	from, to, depth uint32
}

func (s *stackSorter) sort(nodes []stackNode) []stackNode {
	n := len(s.starts)
	s.ids, s.spare, s.keys, s.sizes = make([]StackID, n), make([]int, n), make([]uint32, n), make([]uint32, len(s.ranks)+1)
	s.ranks = append(s.ranks, 0)
	s.split(bucket{to: uint32(n)}, 0)
	for len(s.pending) > 0 {
		b := s.pending[len(s.pending)-1]
		s.pending, nodes = s.pending[:len(s.pending)-1], append(nodes, b.stackNode)
		if b.to-b.from > 1 {
			s.split(b, StackID(len(nodes)))
			continue
		}
		for _, word := range s.words[s.starts[b.from]+int(b.depth):] {
			if word >= endOfStack {
				s.ids[word-endOfStack] = StackID(len(nodes))
				break
			}
			nodes = append(nodes, stackNode{StackID(len(nodes)), FrameID(word)})
		}
	}
	return nodes
}

func (s *stackSorter) split(b bucket, stack StackID) {
	starts, sizes, seen, ended := s.starts[b.from:b.to], s.sizes, s.seen[:0], uint32(len(s.sizes)-1)
	keys, words := s.keys[:len(starts)], s.words[b.depth:]
	// A loop of its own lets the misses of the cache overlap.
	for i, start := range starts {
		keys[i] = words[start]
	}
	for i, key := range keys {
		if key >= endOfStack {
			s.ids[key-endOfStack], keys[i], key = stack, ended, ended
		}
		if sizes[key]++; sizes[key] == 1 {
			seen = append(seen, uint64(^s.ranks[key])<<32|uint64(key))
		}
	}
	slices.Sort(seen)
	var at uint32
	for _, entry := range seen {
		key := uint32(entry)
		if key != ended {
			s.pending = append(s.pending, bucket{stackNode{stack, FrameID(key)}, b.from + at, b.from + at + sizes[key], b.depth + 1})
		}
		sizes[key], at = at, at+sizes[key]
	}
	if len(seen) > 1 {
		for i, key := range keys {
			s.spare[sizes[key]] = starts[i]
			sizes[key]++
		}
		copy(starts, s.spare)
	}
	for _, entry := range seen {
		sizes[uint32(entry)] = 0
	}
	s.seen = seen
}
