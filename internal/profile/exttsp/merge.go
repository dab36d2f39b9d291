package exttsp

import (
	"container/heap"
	"slices"
)

// These keep the time linear in the size of a function. The gains are taken from the greatest down, so it is
// the coldest code that is left to [graph.join].
const (
	// longestCut is the most blocks of a chain that is cut.
	longestCut = 1024
	// Work is counted in jumps that are scored and blocks that are moved.
	baseWork, workPerJump = 1 << 22, 512
)

// chain is blocks that stay in this order, though another chain may yet be put between them.
type chain struct {
	blocks []int32
	size   int64
	// inner has the jumps within it, and score their sum.
	inner []int32
	score int64
	// links may hold dead ones.
	links []*link
	// shared is the link to the chain that is growing, during a merge.
	shared *link
}

// link is the jumps between two chains, and the best way to merge those.
type link struct {
	a, b  *chain
	jumps []int32
	best  splice
	gain  int64
	// place is its index in the queue, or -1.
	place int
	dead  bool
}

func (l *link) other(c *chain) *chain {
	if l.a == c {
		return l.b
	}
	return l.a
}

// splice is a way to merge: x is cut before its block at index cut, into a head and a tail that may be empty.
type splice struct {
	x, y  *chain
	cut   int32
	shape shape
}

type shape uint8

const (
	headYTail shape = iota
	tailHeadY
	yTailHead
)

type merger struct {
	*graph
	chains []chain
	// places has the chain of each block, and where in it the block is.
	places []place
	queue  queue
	work   int
}

type place struct {
	chain  *chain
	index  int32
	offset int64
}

func newMerger(g *graph) *merger {
	n := len(g.blocks)
	m := &merger{graph: g, chains: make([]chain, n), places: make([]place, n), work: baseWork + workPerJump*len(g.jumps)}
	// The first slices share arrays, as most functions are small and most chains are soon merged away.
	numbers, degrees := make([]int32, max(n, len(g.jumps))), make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	for _, j := range g.jumps {
		degrees[j.from]++
		degrees[j.to]++
	}
	room := make([]*link, 2*len(g.jumps))
	for b := range int32(n) {
		m.chains[b] = chain{blocks: numbers[b : b+1 : b+1], size: g.size(b), links: room[:0:degrees[b]]}
		m.places[b], room = place{chain: &m.chains[b]}, room[degrees[b]:]
	}
	links := make([]link, len(g.jumps))
	for i, j := range g.jumps {
		if j.from != j.to { // a loop of one block scores the same anywhere
			l, a, b := &links[i], &m.chains[j.from], &m.chains[j.to]
			*l = link{a: a, b: b, jumps: numbers[i : i+1 : i+1], place: -1}
			a.links, b.links = append(a.links, l), append(b.links, l)
		}
	}
	for b := range m.chains {
		m.gather(&m.chains[b], nil)
	}
	for i := range links {
		if l := &links[i]; l.a != nil && !l.dead {
			m.weigh(l)
		}
	}
	return m
}

func (m *merger) run() {
	for len(m.queue) > 0 && m.work > 0 {
		m.merge(m.queue[0])
	}
}

func (m *merger) remaining() (chains [][]int32) {
	for i := range m.chains {
		if blocks := m.chains[i].blocks; len(blocks) > 0 {
			chains = append(chains, blocks)
		}
	}
	return chains
}

func (m *merger) merge(l *link) {
	s := l.best
	x, y := s.x, s.y
	head, tail := x.blocks[:s.cut], x.blocks[s.cut:]
	switch s.shape {
	case headYTail:
		x.blocks = slices.Insert(x.blocks, int(s.cut), y.blocks...)
	case tailHeadY:
		x.blocks = slices.Concat(tail, head, y.blocks)
	case yTailHead:
		x.blocks = slices.Concat(y.blocks, tail, head)
	}
	x.size, m.work = 0, m.work-len(x.blocks)
	for i, b := range x.blocks {
		m.places[b], x.size = place{x, int32(i), x.size}, x.size+m.size(b)
	}
	x.inner, x.score = append(append(x.inner, y.inner...), l.jumps...), x.score+y.score+l.gain
	m.kill(l)
	m.gather(x, y)
	*y = chain{}
	for _, l := range x.links {
		m.weigh(l)
	}
}

// gather gives x the links of y, which may be nil, and leaves it one link to each neighbour.
func (m *merger) gather(x, y *chain) {
	links := x.links
	if y != nil {
		links = append(links, y.links...)
	}
	x.links = links[:0]
	for _, l := range links {
		if l.dead {
			continue
		}
		if l.a == y {
			l.a = x
		} else if l.b == y {
			l.b = x
		}
		if other := l.other(x); other.shared == nil {
			other.shared, x.links = l, append(x.links, l)
		} else {
			other.shared.jumps = append(other.shared.jumps, l.jumps...)
			m.kill(l)
		}
	}
	for _, l := range x.links {
		l.other(x).shared = nil
	}
}

func (m *merger) kill(l *link) {
	if l.dead = true; l.place >= 0 {
		heap.Remove(&m.queue, l.place)
	}
}

// weigh finds the best splice of a link, and gives the link its place in the queue.
func (m *merger) weigh(l *link) {
	l.gain = 0
	m.try(l, splice{l.a, l.b, int32(len(l.a.blocks)), headYTail})
	m.try(l, splice{l.b, l.a, int32(len(l.b.blocks)), headYTail})
	if s := m.bestCut(l); s.x != nil {
		m.try(l, s)
	}
	switch {
	case l.gain > 0 && l.place < 0:
		heap.Push(&m.queue, l)
	case l.gain > 0:
		heap.Fix(&m.queue, l.place)
	case l.place >= 0:
		heap.Remove(&m.queue, l.place)
	}
}

// bestCut looks at the cuts that let a jump between the chains fall through, and returns the one that gains most
// by fall-throughs. Those outweigh distances by far, and need no walk over the chain.
func (m *merger) bestCut(l *link) (best splice) {
	var most int64
	consider := func(s splice) {
		x, y := s.x.blocks, s.y.blocks
		if s.cut == 0 || int(s.cut) == len(x) || len(x) > longestCut || !s.keepsEntry() {
			return
		}
		headFirst, headLast, tailFirst, tailLast := x[0], x[s.cut-1], x[s.cut], x[len(x)-1]
		gain := -m.fall(headLast, tailFirst)
		switch s.shape {
		case headYTail:
			gain += m.fall(headLast, y[0]) + m.fall(y[len(y)-1], tailFirst)
		case tailHeadY:
			gain += m.fall(tailLast, headFirst) + m.fall(headLast, y[0])
		case yTailHead:
			gain += m.fall(y[len(y)-1], tailFirst) + m.fall(tailLast, headFirst)
		}
		if gain > most {
			best, most = s, gain
		}
	}
	for _, i := range l.jumps {
		from, to := m.places[m.jumps[i].from], m.places[m.jumps[i].to]
		if to.index == 0 {
			consider(splice{from.chain, to.chain, from.index + 1, headYTail})
			consider(splice{from.chain, to.chain, from.index + 1, tailHeadY})
		}
		if int(from.index) == len(from.chain.blocks)-1 {
			consider(splice{to.chain, from.chain, to.index, headYTail})
			consider(splice{to.chain, from.chain, to.index, yTailHead})
		}
	}
	return best
}

func (s splice) keepsEntry() bool {
	return (s.x.blocks[0] != 0 || s.shape == headYTail) && (s.y.blocks[0] != 0 || s.shape == yTailHead)
}

// try scores a splice in full, and keeps it if it is the best so far.
func (m *merger) try(l *link, s splice) {
	if !s.keepsEntry() {
		return
	}
	x, y, isCut, headSize := s.x, s.y, int(s.cut) < len(s.x.blocks), s.x.size
	if isCut {
		headSize = m.places[x.blocks[s.cut]].offset
	}
	// These are added to the old offsets.
	var headShift, tailShift, yShift int64
	switch s.shape {
	case headYTail:
		yShift, tailShift = headSize, y.size
	case tailHeadY:
		tailShift, headShift, yShift = -headSize, x.size-headSize, x.size
	case yTailHead:
		tailShift, headShift = y.size-headSize, y.size+x.size-headSize
	}
	start := func(b int32) int64 {
		switch p := &m.places[b]; {
		case p.chain == y:
			return p.offset + yShift
		case p.index < s.cut:
			return p.offset + headShift
		default:
			return p.offset + tailShift
		}
	}
	sum := func(jumps []int32) (score int64) {
		for _, i := range jumps {
			j := &m.jumps[i]
			score += j.score(start(j.from)+m.size(j.from), start(j.to))
		}
		m.work -= len(jumps)
		return score
	}
	gain := sum(l.jumps)
	if isCut {
		gain += sum(x.inner) - x.score
	}
	if gain > l.gain {
		l.best, l.gain = s, gain
	}
}

// queue is a heap with the greatest gain on top.
type queue []*link

func (q queue) Len() int { return len(q) }

func (q queue) Less(i, j int) bool {
	return q[i].gain > q[j].gain || q[i].gain == q[j].gain && q[i].jumps[0] < q[j].jumps[0]
}

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i, j
}

func (q *queue) Push(item any) {
	l := item.(*link)
	l.place, *q = len(*q), append(*q, l)
}

func (q *queue) Pop() any {
	l := (*q)[len(*q)-1]
	l.place, *q = -1, (*q)[:len(*q)-1]
	return l
}
