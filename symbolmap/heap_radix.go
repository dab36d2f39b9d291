package symbolmap

import (
	"iter"
	"slices"
	"sync"
)

// Stacks is [Allocations.Stack] for a count of them, with about so many frames in all. It is several times faster (see BenchmarkHeapTree), and leaves
// less for [Map.Settle] to do. The iterator may intern frames and reuse its slice. Stacks that were there before get a second number.
func (a *Allocations[F]) Stacks(count, frames, threads int, stacks iter.Seq[[]FrameID]) []StackID {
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
	a.tree.nodes, a.tree.stackIDs, a.sorted = s.sort(slices.Grow(a.tree.nodes, len(s.words)/3), threads > 1), nil, false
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

// provisional marks the numbers of the stacks that the second goroutine makes.
const provisional = 1 << 31

func (s *stackSorter) sort(nodes []stackNode, share bool) []stackNode {
	n := uint32(len(s.starts))
	s.ids, s.spare, s.keys, s.sizes = make([]StackID, n), make([]int, n), make([]uint32, n), make([]uint32, len(s.ranks)+1)
	s.ranks = append(s.ranks, 0)
	s.split(bucket{to: n}, 0)
	// A bucket that waits has its callers, and all its stacks come after those of the buckets above it.
	later := *s
	later.sizes, later.seen, later.pending = slices.Clone(s.sizes), nil, nil
	for given := uint32(0); share && len(s.pending) > 0 && given < n*2/5; {
		if b := s.pending[0]; given+b.to-b.from <= n*3/5 {
			later.pending, s.pending, given = append(later.pending, b), s.pending[1:], given+b.to-b.from
		} else {
			nodes = s.next(nodes, 0)
		}
	}
	var laterNodes []stackNode
	var group sync.WaitGroup
	if len(later.pending) > 0 {
		room := cap(nodes) - len(nodes)
		group.Go(func() { laterNodes = later.finish(make([]stackNode, 0, room), provisional) })
	}
	nodes = s.finish(nodes, 0)
	group.Wait()
	shift := StackID(len(nodes)) - provisional
	for _, node := range laterNodes {
		node.callers += node.callers / provisional * shift
		nodes = append(nodes, node)
	}
	for i, id := range s.ids {
		s.ids[i] += id / provisional * shift
	}
	return nodes
}

func (s *stackSorter) finish(nodes []stackNode, base StackID) []stackNode {
	for len(s.pending) > 0 {
		nodes = s.next(nodes, base)
	}
	return nodes
}

// next makes the stack of the top bucket, and splits that. Stacks are numbered from base.
func (s *stackSorter) next(nodes []stackNode, base StackID) []stackNode {
	b := s.pending[len(s.pending)-1]
	s.pending, nodes = s.pending[:len(s.pending)-1], append(nodes, b.stackNode)
	if b.to-b.from > 1 {
		s.split(b, base+StackID(len(nodes)))
		return nodes
	}
	for _, word := range s.words[s.starts[b.from]+int(b.depth):] {
		if word >= endOfStack {
			s.ids[word-endOfStack] = base + StackID(len(nodes))
			break
		}
		nodes = append(nodes, stackNode{base + StackID(len(nodes)), FrameID(word)})
	}
	return nodes
}

func (s *stackSorter) split(b bucket, stack StackID) {
	starts, sizes, seen, ended := s.starts[b.from:b.to], s.sizes, s.seen[:0], uint32(len(s.sizes)-1)
	keys, spare, words := s.keys[b.from:b.to], s.spare[b.from:b.to], s.words[b.depth:]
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
			spare[sizes[key]] = starts[i]
			sizes[key]++
		}
		copy(starts, spare)
	}
	for _, entry := range seen {
		sizes[uint32(entry)] = 0
	}
	s.seen = seen
}
