package counts

import (
	"math"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// Where not-taken branches are sampled too, every edge of a function has a count of its own, with the noise of sampling.
// What enters a piece of code also leaves it, so neighbouring edges measure the same numbers. Moving the counts as
// little as their noise asks, until they agree, is worth several times the samples. Counts that agree stay as they are.

// stretch is the code from after one branch instruction up to the next.
type stretch struct {
	in, out []*edge
	// free says that its ways out are not all known, or that no noise explains how far they are from its ways in.
	free bool
	// least is what its last block gets in any case.
	least float64
}

type edge struct {
	// sampled is the mean of so many observations.
	sampled, observations float64
	count, variance       float64
}

// block is a part of a stretch. The first so many of the ways in lead to it.
type block struct {
	Range
	stretch *stretch
	ways    int
}

// balancer holds the graph of one range of a function.
type balancer struct {
	*Recorded
	into  map[uint64][]Branch
	outOf map[uint64]uint64

	blocks    []block
	stretches []*stretch
	edges     []*edge
	// jumps are by their source, until that has been scanned too.
	jumps map[uint64][]*edge
}

// balanceRanges is deriveRanges for branches of both kinds.
func (r *Recorded) balanceRanges() {
	g := balancer{Recorded: r, into: map[uint64][]Branch{}, outOf: map[uint64]uint64{}}
	for _, b := range r.Branches {
		g.into[b.To], g.outOf[b.From] = append(g.into[b.To], b), symbolmap.Add(g.outOf[b.From], b.Count)
	}
	for _, part := range r.program.RangesIn(0, External-1) {
		g.blocks, g.stretches, g.edges, g.jumps = g.blocks[:0], g.stretches[:0], g.edges[:0], map[uint64][]*edge{}
		g.scan(part.Start, part.End)
		g.closeStretches()
		g.balance()
		for i, b := range g.blocks {
			if b.Count = b.estimate(g.endsStretch(i)); b.Count > 0 {
				r.Ranges = append(r.Ranges, b.Range)
			}
		}
	}
}

func (g *balancer) endsStretch(i int) bool {
	return i+1 == len(g.blocks) || g.blocks[i+1].stretch != g.blocks[i].stretch
}

func (g *balancer) newEdge(n uint64) *edge {
	g.edges = append(g.edges, &edge{sampled: float64(n), observations: 1})
	return g.edges[len(g.edges)-1]
}

// scan finds the blocks and their ways in.
func (g *balancer) scan(start, end uint64) {
	var s *stretch
	for offset, shape := range g.program.Text.Shapes(start, end) {
		address, kind := start+uint64(offset), program.KindOf(shape)
		if kind == insn.Invalid {
			continue
		}
		if arrivals := g.into[address]; s == nil || len(arrivals) > 0 {
			if s == nil {
				s = &stretch{}
				g.stretches, arrivals = append(g.stretches, s), g.continueInto(s, arrivals)
			}
			for _, b := range arrivals {
				e := g.newEdge(b.Count)
				s.in, g.jumps[b.From] = append(s.in, e), append(g.jumps[b.From], e)
			}
			g.blocks = append(g.blocks, block{Range{First: address}, s, len(s.in)})
		}
		if g.blocks[len(g.blocks)-1].Last = address; kind > insn.Nop {
			s = nil
		}
	}
}

// continueInto joins a stretch to the one before, by the branch that is not taken or the call that returns.
// It returns the arrivals that are no such return.
func (g *balancer) continueInto(s *stretch, arrivals []Branch) (others []Branch) {
	if len(g.blocks) == 0 {
		return arrivals
	}
	text, before := g.program.Text, g.blocks[len(g.blocks)-1]
	var e *edge
	switch kind := text.Kind(before.Last); {
	case kind == insn.Branch:
		e, others = g.newEdge(g.notTaken[before.Last]), arrivals
	case kind.IsCall():
		var returns uint64
		for _, b := range arrivals {
			if b.From == External || text.Kind(b.From).IsReturn() {
				returns = symbolmap.Add(returns, b.Count)
			} else {
				others = append(others, b)
			}
		}
		calls, counted := float64(g.outOf[before.Last]), g.staysInside(before.Last)
		if returns == 0 || counted && !agree(calls, float64(returns)) {
			return arrivals
		}
		if e = g.newEdge(returns); counted {
			e.sampled, e.observations = (e.sampled+calls)/2, 2
		}
	default:
		return arrivals
	}
	s.in, before.stretch.out = append(s.in, e), append(before.stretch.out, e)
	return others
}

// closeStretches gives each stretch its remaining ways out.
func (g *balancer) closeStretches() {
	for i, b := range g.blocks {
		if !g.endsStretch(i) {
			continue
		}
		s, kind := b.stretch, g.program.Text.Kind(b.Last)
		if kind.IsCall() {
			if len(s.out) == 0 && g.staysInside(b.Last) {
				s.out = append(s.out, g.newEdge(g.outOf[b.Last]))
			}
			s.free = len(s.out) == 0
		} else if s.free = !g.staysInside(b.Last) && (kind != insn.IndirectJump || len(g.jumps[b.Last]) == 0); !s.free {
			elsewhere := g.outOf[b.Last]
			for _, e := range g.jumps[b.Last] {
				s.out, elsewhere = append(s.out, e), elsewhere-min(elsewhere, toCount(e.sampled))
			}
			if elsewhere > 0 || len(g.jumps[b.Last]) == 0 {
				s.out = append(s.out, g.newEdge(elsewhere))
			}
		}
		s.least = float64(min(g.outOf[b.Last], 1))
		if in, out := sampledIn(s.in), sampledIn(s.out); !s.free && (len(s.in) == 0 || !agree(in, out)) {
			s.free, s.least = true, out
		}
	}
}

// staysInside reports whether every way out of a branch is among the program's branches. Those into a library or its stubs are not.
func (r *Recorded) staysInside(address uint64) bool {
	text := r.program.Text
	kind := text.Kind(address)
	return (kind == insn.Branch || kind == insn.Jump || kind == insn.Call) && text.Contains(text.Target(address))
}

// agree reports whether two counts lie within four standard deviations.
func agree(a, b float64) bool { return (a-b)*(a-b) <= 16*(a+b) }

func sampledIn(edges []*edge) (sum float64) {
	for _, e := range edges {
		sum += e.sampled
	}
	return sum
}

// balance is weighted least squares, one stretch at a time. A count's variance is its true value, which the round before has estimated.
// The conversions keep compilers from fusing operations, which would round differently on some machines.
func (g *balancer) balance() {
	const rounds, sweeps, leastVariance = 2, 30, 0.5
	for _, e := range g.edges {
		e.count = e.sampled
	}
	for range rounds {
		for _, e := range g.edges {
			e.count, e.variance = e.sampled, max(e.count, leastVariance)/e.observations
		}
		for range sweeps {
			for _, s := range g.stretches {
				if !s.free {
					s.settle()
				}
			}
		}
	}
}

// settle spreads what a stretch does not pass on over its edges.
func (s *stretch) settle() {
	var excess, variance float64
	for _, e := range s.in {
		excess, variance = excess+e.count, variance+e.variance
	}
	for _, e := range s.out {
		excess, variance = excess-e.count, variance+e.variance
	}
	share := excess / variance
	for _, e := range s.in {
		e.count -= float64(share * e.variance)
	}
	for _, e := range s.out {
		e.count += float64(share * e.variance)
	}
}

// estimate never calls a block cold that a sample has shown to run.
func (b *block) estimate(isLast bool) uint64 {
	var count float64
	ways := b.stretch.in[:b.ways]
	for _, e := range ways {
		count += e.count
	}
	seen := sampledIn(ways)
	if isLast {
		count, seen = max(count, b.stretch.least), seen+sampledIn(b.stretch.out)
	}
	return toCount(max(count, min(seen, 1)))
}

func toCount(x float64) uint64 {
	if x >= math.MaxUint64 {
		return math.MaxUint64
	}
	return uint64(math.Round(x))
}
