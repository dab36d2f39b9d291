package contexts

import "cmp"

// candidate is a call that the pre-inliner may inline.
type candidate struct {
	*node
	count, bytes uint64
}

// before puts first the calls that cost nothing, then the hottest, then the smallest.
func (a candidate) before(b candidate) bool {
	return cmp.Or(cmp.Compare(min(a.bytes, 1), min(b.bytes, 1)), cmp.Compare(b.count, a.count), cmp.Compare(a.bytes, b.bytes), cmp.Compare(b.guid, a.guid)) < 0
}

// candidates is a bottom-up heap. Two calls of one function often tie, and the budget may end between them.
// This kind of heap then picks the one that llvm-profgen picks; container/heap does not.
type candidates []candidate

func (q *candidates) push(c candidate) {
	*q = append(*q, c)
	q.rise(len(*q)-1, c)
}

func (q *candidates) pop() candidate {
	first, last := (*q)[0], (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	if len(*q) > 0 {
		q.rise(q.sinkHole(), last)
	}
	return first
}

// sinkHole moves the vacancy at the top down to a leaf, to the right where children tie, and returns that leaf.
func (q candidates) sinkHole() (hole int) {
	for child := 1; child < len(q); hole, child = child, 2*child+1 {
		if child+1 < len(q) && !q[child].before(q[child+1]) {
			child++
		}
		q[hole] = q[child]
	}
	return hole
}

// rise puts a candidate in a vacancy, or as far above it as it belongs.
func (q candidates) rise(hole int, c candidate) {
	for ; hole > 0 && c.before(q[(hole-1)/2]); hole = (hole - 1) / 2 {
		q[hole] = q[(hole-1)/2]
	}
	q[hole] = c
}
