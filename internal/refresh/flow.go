package refresh

import (
	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/symbolmap"
)

// known is a count, once there is one.
type known struct {
	n   uint64
	set bool
}

// deduce completes the counts of a body's blocks as far as they follow from the others: what enters a block leaves it.
func deduce(body *outline.Body, blocks []known) {
	// sides has the edges into each block, then those out of it.
	sides, edges := make([][]int32, 2*len(blocks)), make([]known, len(body.Edges))
	for i, edge := range body.Edges {
		if edge.To != outline.Outside {
			sides[2*edge.To] = append(sides[2*edge.To], int32(i))
		}
		if edge.From != outline.Outside {
			sides[2*edge.From+1] = append(sides[2*edge.From+1], int32(i))
		}
	}
	queue := make([]int32, len(sides))
	for i := range queue {
		queue[i] = int32(i)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		side := queue[0]
		var sum uint64
		open, last := 0, int32(0)
		for _, i := range sides[side] {
			if sum = symbolmap.Add(sum, edges[i].n); !edges[i].set {
				open, last = open+1, i
			}
		}
		switch b := &blocks[side/2]; {
		case !b.set && open == 0 && len(sides[side]) > 0:
			*b, queue = known{sum, true}, append(queue, side^1)
		case b.set && (open == 1 || open > 1 && sum >= b.n):
			edges[last] = known{b.n - min(b.n, sum), true}
			if edge := body.Edges[last]; side%2 == 0 && edge.From != outline.Outside {
				queue = append(queue, 2*edge.From+1)
			} else if side%2 == 1 && edge.To != outline.Outside {
				queue = append(queue, 2*edge.To)
			}
			if open > 1 && len(sides[side]) < maxSearched {
				queue = append(queue, side)
			}
		}
	}
}
