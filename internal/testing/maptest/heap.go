package maptest

import (
	"fmt"
	"iter"
	"maps"
	"math"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/symbolmap"
)

// ProfiledHeap generates settled heap profiles that LLVM's formats hold whole. A function may be inlined in itself.
func ProfiledHeap() *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		upTo := func(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(t, "number") }
		m := &symbolmap.Map{}
		h := &m.Heap
		stack := func() (stack symbolmap.StackID) {
			for range 1 + upTo(4) {
				frame := symbolmap.HeapFrame{Function: 1 + upTo(2), Offset: uint32(upTo(1) * math.MaxUint32), Column: 1000, Inlined: stack != 0 && upTo(1) == 1}
				stack = h.Push(stack, h.Intern(frame))
			}
			return stack
		}
		for range 1 + upTo(12) {
			var stats symbolmap.HeapStats
			for _, field := range []symbolmap.HeapField{symbolmap.TotalSize, symbolmap.TotalLifetime, symbolmap.TotalLifetimeAccessDensity} {
				stats.Set(field, upTo(1<<50))
			}
			stats.Set(symbolmap.AllocCount, 1+upTo(9))
			h.Add(symbolmap.HeapSite{Stack: stack()}, &stats)
			h.AddCallSite(symbolmap.HeapSite{Stack: stack(), Owner: 1 + upTo(3)}, []uint64{9, 5, 7}[upTo(3):]...)
			access := symbolmap.DataAccess{Symbol: []string{"", "table", "a: b", "12"}[upTo(3)], Cold: upTo(1) == 1}
			if access.Symbol == "" {
				access.Hash = upTo(2)
			}
			if !access.Cold {
				access.Count, access.Locations = upTo(9), []symbolmap.Location{{File: "src/b.c", Line: 7}, {File: "table"}}[upTo(2):]
			}
			h.AddDataAccess(access)
		}
		m.Settle()
		return m
	})
}

type allocations interface {
	NumFrames() int
	NumStacks() int
	Pop(symbolmap.StackID) (symbolmap.StackID, symbolmap.FrameID)
	All() iter.Seq2[symbolmap.HeapSite, *symbolmap.HeapStats]
}

// dumpAllocations hides only where the statistics are stored. The numbers of frames and stacks count, and so does the order.
func dumpAllocations[F any](a allocations, frame func(symbolmap.FrameID) F) (lines []string) {
	for id := range symbolmap.FrameID(a.NumFrames()) {
		lines = append(lines, fmt.Sprint("frame ", frame(id)))
	}
	for stack := range symbolmap.StackID(a.NumStacks()) {
		lines = append(lines, "stack "+fmt.Sprint(a.Pop(stack+1)))
	}
	for site, stats := range a.All() {
		lines = append(lines, fmt.Sprint("site ", site, maps.Collect(stats.Fields()), stats.Histogram))
	}
	return lines
}
