package infer

import (
	"maps"
	"slices"
	"strings"
)

// goExits begin the names of functions in Go's runtime whose code has a return that is never reached. That of
// morestack is of another kind: its caller then starts again, which is no loop and no new call.
var goExits = []string{"runtime.morestack", "runtime.gopanic", "runtime.panic", "runtime.goPanic", "runtime.throw", "runtime.fatal", "runtime.Goexit"}

func namesAnExit(name string) bool {
	return strings.HasPrefix(name, "runtime.") && slices.ContainsFunc(goExits, func(exit string) bool { return strings.HasPrefix(name, exit) })
}

// findExits returns the targets of calls that do not return. The code of a library is not at hand, but a compiler that
// knows such a function puts nothing after some call of it. A sample just after any call of it proves the opposite.
func findExits(graphs []*graph) map[uint64]bool {
	exits, returned := map[uint64]bool{}, map[uint64]bool{}
	for _, g := range graphs {
		for i := range g.sites {
			if s := &g.sites[i]; s.returned {
				returned[s.target] = true
			} else if s.last && s.target != 0 {
				exits[s.target] = true
			}
		}
	}
	maps.DeleteFunc(exits, func(target uint64, _ bool) bool { return returned[target] })
	for _, g := range graphs {
		if g.exit = !g.returns && !returned[g.address] || namesAnExit(g.name); g.exit {
			exits[g.address] = true
		} else {
			delete(exits, g.address)
		}
	}
	return exits
}

// cutAtExits makes a block that calls an exit leave the function, unless samples show that its code goes on,
// as it does where a handler of exceptions follows.
func (g *graph) cutAtExits(exits map[uint64]bool) {
	for i := range g.sites {
		if s := &g.sites[i]; s.arc().kind == body && !s.returned && (s.last || exits[s.target]) {
			g.blocks[s.arcIndex].exits = true
		}
	}
	for i := len(g.blocks); i < len(g.arcs); i++ {
		if from, isBlock := g.blockOf(g.arcs[i].from); isBlock && g.blocks[from].exits {
			g.arcs[i] = arc{from: g.arcs[i].from, to: outside, kind: exit}
		}
	}
}

// The odds that a branch is taken. Compilers put the way that they expect in line.
const (
	// rareOdds are those of a way to a panic, a throw, the growth of the stack, or the cold part of a function.
	rareOdds     = 0.01
	asideOdds    = 0.15
	forwardOdds  = 0.35
	backwardOdds = 0.5
)

// guessOdds gives each way of a branch the odds that it has until samples say otherwise.
func (g *graph) guessOdds() {
	returning := newWalk(g, func(a *arc) (int32, int32) { return pick(a.kind == exit, a.from, a.to), a.from })
	rare := func(from int32, a *arc) bool {
		to, isBlock := g.blockOf(a.to)
		return isBlock && (returning.seen[a.from] && !returning.seen[a.to] || g.blocks[to].exits || g.blocks[to].cold && !g.blocks[from].cold)
	}
	for i := len(g.blocks); i < len(g.arcs); i++ {
		if g.arcs[i].kind != fork || !g.arcs[i].falls {
			continue
		}
		falling, taken := &g.arcs[i], &g.arcs[i+1]
		from, _ := g.blockOf(taken.from)
		to, isBlock := g.blockOf(taken.to)
		odds := forwardOdds
		switch {
		case rare(from, taken) != rare(from, falling):
			odds = pick(rare(from, taken), rareOdds, 1-rareOdds)
		case isBlock && to <= from:
			odds = backwardOdds
		case isBlock && g.blocks[to].aside:
			odds = asideOdds
		}
		taken.odds, falling.odds = float32(odds), float32(1-odds)
	}
}
