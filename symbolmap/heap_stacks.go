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

// graft copies another tree beside this one, and returns what that adds to the numbers of its stacks.
// What the two have in common is there twice until the tree is sorted.
func (t *stackTree[F]) graft(other *stackTree[F]) StackID {
	frames, stacks := FrameID(len(t.frames)), StackID(len(t.nodes))
	t.frames, t.nodes = append(t.frames, other.frames...), slices.Grow(t.nodes, len(other.nodes))
	for _, node := range other.nodes {
		if node.frame += frames; node.callers != 0 {
			node.callers += stacks
		}
		t.nodes = append(t.nodes, node)
	}
	t.frameIDs, t.stackIDs = nil, nil
	return stacks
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

func (t *stackTree[F]) validateSite(stack StackID) error {
	if stack == 0 || int(stack) > len(t.nodes) {
		return fmt.Errorf("a heap site has the stack %d, but there are %d stacks, numbered from 1", stack, len(t.nodes))
	}
	return nil
}
