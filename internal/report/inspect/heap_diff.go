package inspect

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/symbolmap"
)

// HeapDifference says how far the heap profile of B agrees with that of A.
type HeapDifference struct {
	// Similarity is the sum of the smaller share of the bytes of each context that is cold in both or in neither.
	Similarity   float64   `json:"similarity"`
	Contexts     Agreement `json:"contexts"`
	ColdContexts Agreement `json:"cold_contexts"`
	// Each list starts with the most bytes, and has the contexts as they are in B, except for Gone.
	TurnedCold []AllocationContext `json:"turned_cold"`
	TurnedWarm []AllocationContext `json:"no_longer_cold"`
	New        []AllocationContext `json:"new"`
	Gone       []AllocationContext `json:"gone"`
	// Changed has the contexts of both whose share of the bytes differs.
	Changed []Change `json:"changed"`
}

// heapSide is a context in one of two profiles.
type heapSide struct {
	index         int
	bytes         float64
	present, cold bool
}

// pairContexts returns each context of either profile once, and the bytes of each profile.
func pairContexts(heaps [2]*symbolmap.Heap) (pairs [][2]heapSide, totals [2]float64) {
	var both symbolmap.Heap
	places := map[symbolmap.StackID]int{}
	for side, h := range heaps {
		frames, stacks := make([]symbolmap.FrameID, h.NumFrames()), make([]symbolmap.StackID, 1+h.NumStacks())
		for id := range frames {
			frames[id] = both.Intern(h.Frame(symbolmap.FrameID(id)))
		}
		for stack := 1; stack < len(stacks); stack++ {
			callers, frame := h.Pop(symbolmap.StackID(stack))
			stacks[stack] = both.Push(stacks[callers], frames[frame])
		}
		for c := range memprof.Contexts(h) {
			at, found := places[stacks[c.Stack]]
			if !found {
				at, pairs = len(pairs), append(pairs, [2]heapSide{})
				places[stacks[c.Stack]] = at
			}
			size, _ := c.Stats.Get(symbolmap.TotalSize)
			pairs[at][side] = heapSide{c.Index, float64(max(size, 1)), true, HotnessOf(c.Stats) == memprof.Cold}
			totals[side] += pairs[at][side].bytes
		}
	}
	return pairs, totals
}

func compareHeaps(a, b *symbolmap.Heap, options Options) *HeapDifference {
	pairs, totals := pairContexts([2]*symbolmap.Heap{a, b})
	d := &HeapDifference{Changed: []Change{}}
	var contexts, cold overlap.Sets
	var turnedCold, turnedWarm, added, gone []heapSide
	for _, pair := range pairs {
		x, y := pair[0], pair[1]
		contexts.Add(x.present, y.present, 1)
		cold.Add(x.cold, y.cold, 1)
		switch {
		case !y.present:
			gone = append(gone, x)
		case !x.present:
			added = append(added, y)
		case x.cold && !y.cold:
			turnedWarm = append(turnedWarm, y)
		case y.cold && !x.cold:
			turnedCold = append(turnedCold, y)
		default:
			c := Change{ShareA: x.bytes / totals[0], ShareB: y.bytes / totals[1], context: y.index}
			least, most := min(c.ShareA, c.ShareB), max(c.ShareA, c.ShareB)
			if d.Similarity, c.Similarity, c.Cost = d.Similarity+least, least/most, (most-least)/2; c.Cost > roundingError {
				d.Changed = append(d.Changed, c)
			}
		}
	}
	if d.Contexts, d.ColdContexts = agreement(contexts), agreement(cold); len(pairs) == 0 {
		d.Similarity = 1
	}
	inA, inB := &frameNamer{heap: a, style: options.style()}, &frameNamer{heap: b, style: options.style()}
	list := func(in *frameNamer, sides []heapSide) []AllocationContext {
		slices.SortStableFunc(sides, func(x, y heapSide) int { return cmp.Compare(y.bytes, x.bytes) })
		listed := []AllocationContext{}
		for _, side := range top(sides, options.Top) {
			listed = append(listed, in.context(side.index))
		}
		return listed
	}
	d.TurnedCold, d.TurnedWarm, d.New, d.Gone = list(inB, turnedCold), list(inB, turnedWarm), list(inB, added), list(inA, gone)
	slices.SortStableFunc(d.Changed, func(x, y Change) int { return cmp.Compare(y.Cost, x.Cost) })
	d.Changed = top(d.Changed, options.Top)
	for i, c := range d.Changed {
		d.Changed[i].Name = path(inB.of(b.Site(c.context).Stack, false))
	}
	return d
}

func (d *HeapDifference) print(p *page) {
	d.Contexts.print(p, "allocation-context")
	if d.ColdContexts != (Agreement{}) {
		d.ColdContexts.print(p, "cold-context")
	}
	printContexts(p, "turned cold in B", d.TurnedCold)
	printContexts(p, "no longer cold in B", d.TurnedWarm)
	printChanges(p, "differs most in bytes", d.Changed)
	printContexts(p, "new in B", d.New)
	printContexts(p, "gone from B", d.Gone)
}
