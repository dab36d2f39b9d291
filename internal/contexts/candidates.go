package contexts

// candidate is a call that the pre-inliner may inline.
type candidate struct {
	*node
	count, bytes uint64
}

// before puts first the calls that cost nothing, then the hottest, then the smallest.
func (a candidate) before(b candidate) bool {
	switch {
	case (a.bytes == 0) != (b.bytes == 0):
		return a.bytes == 0
	case a.count != b.count:
		return a.count > b.count
	case a.bytes != b.bytes:
		return a.bytes < b.bytes
	}
	return a.guid > b.guid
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
