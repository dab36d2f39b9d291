package symbolmap

import (
	"fmt"
	"iter"
	"slices"
)

// FrameID is the number of a distinct frame in an [Allocations], from 0.
type FrameID uint32

// StackID is the number of a distinct call stack in an [Allocations]. Zero is the empty stack.
// A stack has a higher number than that of its callers.
type StackID uint32

// heapFrame is [HeapFrame] or [HeapAddress].
type heapFrame[F any] interface {
	comparable
	compare(F) int
	validate() error
}

// stackNode is a stack: one frame on top of a shorter stack.
type stackNode struct {
	callers StackID
	frame   FrameID
}

// stackTree stores stacks as a tree from the outermost caller, so that they share their callers and hold no pointer.
type stackTree[F heapFrame[F]] struct {
	frames []F
	nodes  []stackNode // by StackID less one
	// The indexes are made when something is added, and dropped when the tree is sorted.
	frameIDs map[F]FrameID
	stackIDs map[stackNode]StackID
}

func indexOf[K comparable, ID ~uint32](keys []K, first ID) map[K]ID {
	index := make(map[K]ID, cap(keys))
	for i, key := range keys {
		index[key] = first + ID(i)
	}
	return index
}

// Intern returns the number of a frame, and adds the frame if it is new.
func (a *Allocations[F]) Intern(frame F) FrameID {
	t := &a.tree
	if t.frameIDs == nil {
		t.frameIDs, a.sorted = indexOf(t.frames, FrameID(0)), false
	}
	id, found := t.frameIDs[frame]
	if !found {
		id, t.frames = FrameID(len(t.frames)), append(t.frames, frame)
		t.frameIDs[frame] = id
	}
	return id
}

// Push returns the stack that has a frame on top of its callers, and adds that stack if it is new.
func (a *Allocations[F]) Push(callers StackID, frame FrameID) StackID {
	t, node := &a.tree, stackNode{callers, frame}
	if t.stackIDs == nil {
		t.stackIDs, a.sorted = indexOf(t.nodes, StackID(1)), false
	}
	id, found := t.stackIDs[node]
	if !found {
		t.nodes = append(t.nodes, node)
		id = StackID(len(t.nodes))
		t.stackIDs[node] = id
	}
	return id
}

// Stack returns the stack of some frames, innermost first, and adds it if it is new.
func (a *Allocations[F]) Stack(frames ...FrameID) (stack StackID) {
	for _, frame := range slices.Backward(frames) {
		stack = a.Push(stack, frame)
	}
	return stack
}

// Pop returns the callers and the innermost frame of a stack that is not empty.
func (a *Allocations[F]) Pop(stack StackID) (callers StackID, frame FrameID) {
	node := a.tree.nodes[stack-1]
	return node.callers, node.frame
}

// Frame returns a frame by its number.
func (a *Allocations[F]) Frame(id FrameID) F { return a.tree.frames[id] }

// Frames yields the frames of a stack, innermost first.
func (a *Allocations[F]) Frames(stack StackID) iter.Seq[F] {
	return func(yield func(F) bool) {
		for rest := stack; rest != 0; {
			var frame FrameID
			if rest, frame = a.Pop(rest); !yield(a.Frame(frame)) {
				return
			}
		}
	}
}

// NumFrames returns the number of distinct frames.
func (a *Allocations[F]) NumFrames() int { return len(a.tree.frames) }

// NumStacks returns the highest number of a stack. The callers of a stack count as a stack too.
func (a *Allocations[F]) NumStacks() int { return len(a.tree.nodes) }

// graft adds the stacks of another tree with each frame changed, and returns their new numbers by the old.
func (a *Allocations[F]) graft(other *stackTree[F], change func(F) F) []StackID {
	frames := make([]FrameID, len(other.frames))
	for i, frame := range other.frames {
		frames[i] = a.Intern(change(frame))
	}
	stacks := make([]StackID, 1, 1+len(other.nodes))
	for _, node := range other.nodes {
		stacks = append(stacks, a.Push(stacks[node.callers], frames[node.frame]))
	}
	return stacks
}

// sort keeps the used stacks and their callers, numbers the frames in order and the stacks depth first,
// and returns the new numbers of the stacks by the old.
func (t *stackTree[F]) sort(used []bool) []StackID {
	// The callees of the stack s are callees[start[s]:start[s+1]].
	start := make([]uint32, len(t.nodes)+2)
	usedFrames := make([]bool, len(t.frames))
	for i, node := range slices.Backward(t.nodes) {
		if used[i+1] {
			used[node.callers], usedFrames[node.frame] = true, true
			start[node.callers]++
		}
	}
	for i := range start[1:] {
		start[i+1] += start[i]
	}
	newFrames := t.sortFrames(usedFrames)
	callees := make([]uint64, start[len(start)-1]) // the new frame, then the old stack
	for i, node := range t.nodes {
		if used[i+1] {
			start[node.callers]--
			callees[start[node.callers]] = uint64(newFrames[node.frame])<<32 | uint64(i+1)
		}
	}
	nodes, renumbered := make([]stackNode, 0, len(callees)), make([]StackID, len(used))
	for pending := []uint64{0}; len(pending) > 0; {
		next := pending[len(pending)-1]
		old := StackID(next)
		if old != 0 {
			nodes = append(nodes, stackNode{renumbered[t.nodes[old-1].callers], FrameID(next >> 32)})
			renumbered[old] = StackID(len(nodes))
		}
		own := callees[start[old]:start[old+1]]
		slices.Sort(own)
		slices.Reverse(own)
		pending = append(pending[:len(pending)-1], own...)
	}
	t.nodes, t.frameIDs, t.stackIDs = nodes, nil, nil
	return renumbered
}

// sortFrames keeps the used frames, and returns their new numbers by the old.
func (t *stackTree[F]) sortFrames(used []bool) []FrameID {
	var order []int
	for i := range t.frames {
		if used[i] {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(x, y int) int { return t.frames[x].compare(t.frames[y]) })
	frames, renumbered := make([]F, len(order)), make([]FrameID, len(t.frames))
	for i, old := range order {
		frames[i], renumbered[old] = t.frames[old], FrameID(i)
	}
	t.frames = frames
	return renumbered
}

func (t *stackTree[F]) validate() error {
	for _, frame := range t.frames {
		if err := frame.validate(); err != nil {
			return err
		}
	}
	depths := make([]uint16, 1, 1+len(t.nodes))
	for _, node := range t.nodes {
		if int(node.callers) >= len(depths) || int(node.frame) >= len(t.frames) {
			return fmt.Errorf("the heap stack %d has callers or a frame that do not exist", len(depths))
		}
		if depths[node.callers] == MaxDepth {
			return fmt.Errorf("a heap stack has more than %d frames", MaxDepth)
		}
		depths = append(depths, depths[node.callers]+1)
	}
	return nil
}

func (t *stackTree[F]) validateSite(site HeapSite) error {
	if site.Stack == 0 || int(site.Stack) > len(t.nodes) {
		return fmt.Errorf("a heap site has the stack %d, but there are %d stacks, numbered from 1", site.Stack, len(t.nodes))
	}
	return nil
}
