package infer

import (
	"math"
	"slices"
)

// site is a call, or a jump out of the function.
type site struct {
	caller          *graph
	address, target uint64
	// next is the return address.
	next             uint64
	indirect, linked bool
	// last says that the compiler put no code after the call, and returned that the code after it has samples.
	last, returned bool
	// arcIndex is that of the block of a call, or of the arc of a jump.
	arcIndex int32
	// callee is nil unless the call is direct and its target is known.
	callee *graph
	// heard is what the callee and its other callers say of the arc.
	heard message
	// claimed is the number of calls that the targets of an indirect call claim.
	claimed float64
}

func (s *site) arc() *arc { return &s.caller.arcs[s.arcIndex] }

// link joins direct calls to their targets. It keeps only the functions that ran and those that they call,
// so that the estimate does not depend on what else was loaded.
func link(graphs []*graph) []*graph {
	byEntry := make(map[uint64]*graph, len(graphs))
	for _, g := range graphs {
		byEntry[g.address] = g
	}
	called := map[*graph]bool{}
	for _, g := range graphs {
		for i := range g.sites {
			if s := &g.sites[i]; !s.indirect {
				if s.callee = byEntry[s.target]; s.linked && s.callee != nil && !s.callee.ran {
					s.callee = nil // it was loaded by chance
				}
				called[s.callee] = called[s.callee] || g.ran
			}
		}
	}
	graphs = slices.DeleteFunc(graphs, func(g *graph) bool { return !g.ran && !called[g] })
	for _, g := range graphs {
		for i := range g.sites {
			if s := &g.sites[i]; s.callee != nil && (s.callee.ran || called[s.callee]) {
				s.callee.callers = append(s.callee.callers, s)
			} else {
				s.callee = nil
			}
		}
	}
	return graphs
}

// message is a normal distribution for the flow of an arc, in the form in which independent ones add up:
// the inverse of its variance, and that times its mean.
type message struct{ precision, pull float64 }

// belief is a normal distribution in the form in which flows add up.
type belief struct{ mean, variance float64 }

// reach is about the largest flow that fits the belief.
func (b belief) reach() float64 { return max(b.mean, 0) + math.Sqrt(b.variance) + leastError }

// without returns what is believed of an arc apart from one message, which must not be echoed to its sender.
func (a *arc) without(m message) belief {
	const leastOwnShare = 0.02
	own := max(1/a.variance-m.precision, leastOwnShare/a.variance)
	return belief{a.flow + (mul(m.precision, a.flow)-m.pull)/own, 1 / own}
}

// tell moves a message halfway to a belief, since all functions move at once, and gives it to an arc.
func (a *arc) tell(m *message, b belief) {
	m.precision, m.pull = mul(0.5, m.precision+1/b.variance), mul(0.5, m.pull+b.mean/b.variance)
	a.heard.precision += m.precision
	a.heard.pull += m.pull
}

// exchange tells each function what the others imply: it is entered as often as it is called.
func exchange(graphs []*graph) {
	for _, g := range graphs {
		g.entry().heard = message{}
		for i := range g.sites {
			g.sites[i].arc().heard = message{}
		}
	}
	for _, g := range graphs {
		tangled := func(s *site) bool { return s.caller.network == nil }
		if len(g.callers) > 0 && g.network != nil && !slices.ContainsFunc(g.callers, tangled) {
			g.reconcile()
		}
	}
}

const (
	// paceError is the relative error that comes from functions running at different speeds.
	paceError = 0.1
	// leastError is that of a function that hardly runs.
	leastError = 0.01
)

func (g *graph) reconcile() {
	entered, called := g.entry().without(g.heard), belief{}
	for _, s := range g.callers {
		one := s.arc().without(s.heard)
		called = belief{called.mean + one.mean, called.variance + one.variance}
	}
	surplus := entered.mean - called.mean
	doubt := square(paceError*g.entry().flow) + square(leastError)
	if surplus > 0 { // The further it exceeds what the known callers could make, the surer there are others.
		doubt += square(surplus * max(1, surplus/called.reach()) / 2)
	}
	g.entry().tell(&g.heard, belief{called.mean, called.variance + doubt})
	if surplus < 0 { // The samples of a tiny function may all skid into its callers.
		doubt += square(paceError * surplus * surplus / (entered.reach() + 1))
	}
	for _, s := range g.callers {
		one := s.arc().without(s.heard)
		s.arc().tell(&s.heard, belief{one.mean + surplus, called.variance - one.variance + entered.variance + doubt})
	}
}

func square(x float64) float64 { return mul(x, x) }

// spreadRan returns the functions that ran. One without a sample did if the evidence for a call of it is worth a sample.
// That never holds for an exit, whose call ends a path that ran for other reasons.
func spreadRan(graphs []*graph) []*graph {
	ran := slices.DeleteFunc(slices.Clone(graphs), func(g *graph) bool { return !g.ran })
	for i := 0; i < len(ran); i++ {
		g := ran[i]
		for _, s := range g.sites {
			sampled := s.arc().kind == body && g.blocks[s.arcIndex].ran
			if s.callee != nil && !s.callee.ran && !s.callee.exit && (sampled || square(s.arc().flow) > s.arc().variance) {
				s.callee.ran, ran = true, append(ran, s.callee)
			}
		}
	}
	return ran
}

// followCallers makes a function without samples run as often as it is called.
func (g *graph) followCallers() {
	if g.network == nil || g.samples > 0 {
		return
	}
	var called float64
	for _, s := range g.callers {
		if s.caller.ran && s.caller != g {
			called += s.arc().flow
		}
	}
	// What it does in a call is a guess, so only the calls themselves may claim more than could go unseen.
	first, _ := g.blockOf(g.entry().to)
	most := max(mul(called, g.blocks[first].size()), luck) / g.instructions()
	g.multiply(max(min(called/g.entry().flow, most), 1))
}
