package maptest

import (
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

// Heap generates maps with a heap part, heap addresses, or both. They are not settled. Frames are few, so that two maps overlap.
func Heap() *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "choice") }
		m := &symbolmap.Map{}
		h, raw := &m.Heap, &m.HeapAddresses
		function := func() uint64 {
			name := []string{"main", "_Z3foov", "größe"}[upTo(2)]
			if upTo(1) == 0 {
				return symbolmap.GUID(name)
			}
			return h.AddName(name)
		}
		site := func() (site symbolmap.HeapSite) {
			for range 1 + upTo(2) {
				site.Stack = h.Push(site.Stack, h.Intern(symbolmap.HeapFrame{Function: function(), Offset: uint32(upTo(1)), Column: 3, Inlined: upTo(3) == 3}))
			}
			if upTo(4) == 4 {
				site.Owner = function()
			}
			return site
		}
		stats := func() *symbolmap.HeapStats {
			s := &symbolmap.HeapStats{Histogram: rapid.SliceOfN(rapid.Uint64Range(0, 9), 0, 2).Draw(t, "histogram")}
			s.Set(symbolmap.AllocCount, uint64(1+upTo(9)))
			for range upTo(5) {
				s.Set(symbolmap.HeapField(2+upTo(23)), rapid.Uint64().Draw(t, "value"))
			}
			return s
		}
		kinds := 1 + upTo(2)
		for range (kinds & 1) * (1 + upTo(3)) {
			h.Add(site(), stats())
			h.AddCallSite(site(), []uint64{function(), function()}[upTo(2):]...)
			h.AddDataAccess(symbolmap.DataAccess{
				Symbol: []string{"", "table"}[upTo(1)], Hash: uint64(upTo(1)), Cold: upTo(1) == 1, Count: uint64(upTo(9)),
				Locations: []symbolmap.Location{{File: "b.c", Line: uint32(upTo(1))}, {File: "a.c"}}[upTo(2):],
			})
		}
		for range (kinds >> 1) * (1 + upTo(3)) {
			var stack symbolmap.StackID
			for range 1 + upTo(2) {
				binary := symbolmap.BinaryID{BuildID: []string{"01", "00ff"}[upTo(1)], Origin: symbolmap.AddressZero}
				stack = raw.Push(stack, raw.Intern(symbolmap.HeapAddress{Binary: binary, Offset: uint64(upTo(2))}))
			}
			raw.Add(symbolmap.HeapSite{Stack: stack}, stats())
		}
		return m
	})
}
