package symbolmap_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

type heapFields = map[symbolmap.HeapField]uint64

// allocate adds a context of functions from the innermost. One that ends in a star is inlined.
func allocate(m *symbolmap.Map, stack string, fields heapFields, histogram ...uint64) {
	var frames []symbolmap.FrameID
	for name := range strings.FieldsSeq(stack) {
		name, inlined := strings.CutSuffix(name, "*")
		frames = append(frames, m.Heap.Intern(symbolmap.HeapFrame{Function: m.Heap.AddName(name), Inlined: inlined}))
	}
	stats := symbolmap.HeapStats{Histogram: histogram}
	for field, value := range fields {
		stats.Set(field, value)
	}
	m.Heap.Add(symbolmap.HeapSite{Stack: m.Heap.Stack(frames...)}, &stats)
}

func wantAllocations(t *testing.T, m *symbolmap.Map, want map[string]heapFields) {
	t.Helper()
	m.Settle()
	got := map[string]heapFields{}
	for site, stats := range m.Heap.All() {
		var names []string
		for frame := range m.Heap.Frames(site.Stack) {
			names = append(names, m.Heap.Name(frame.Function))
		}
		got[strings.Join(names, " ")] = maps.Collect(stats.Fields())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachHeapFieldMergesByItsRule(t *testing.T) {
	// By tag: the sum of 3 and 5, the least or the greatest.
	merged := []uint64{8, 8, 3, 5, 8, 3, 5, 5, 5, 8, 3, 5, 5, 5, 8, 8, 8, 8, 5, 8, 3, 5, 8, 3, 5}
	threes, fives, want := heapFields{}, heapFields{}, heapFields{}
	for i, value := range merged {
		field := symbolmap.HeapField(i + 1)
		threes[field], fives[field], want[field] = 3<<31, 5<<31, value<<31
	}
	var m, other symbolmap.Map
	allocate(&m, "f main", threes, 1, 2)
	allocate(&other, "g main", heapFields{symbolmap.MinSize: 0})
	allocate(&other, "f main", fives, 10, 20, 30)
	allocate(&other, "f main", nil) // what is not known is no minimum
	if err := m.Merge(&other); err != nil {
		t.Fatal(err)
	}
	wantAllocations(t, &m, map[string]heapFields{"f main": want, "g main": {symbolmap.MinSize: 0}})
	var histograms []uint64
	for _, stats := range m.Heap.All() {
		histograms = append(histograms, stats.Histogram...)
	}
	if !slices.Equal(histograms, []uint64{11, 22, 30}) || m.Heap.NumStacks() != 3 {
		t.Errorf("got the histogram %v and %d stacks", histograms, m.Heap.NumStacks())
	}
}

func TestScalingAHeapKeepsItsMeans(t *testing.T) {
	var m symbolmap.Map
	allocate(&m, "f main", heapFields{symbolmap.AllocCount: 3, symbolmap.TotalLifetime: 600_000, symbolmap.MaxSize: 64})
	allocate(&m, "g other", heapFields{symbolmap.AllocCount: 1})
	m.Scale(func(n uint64) uint64 { return n / 2 })
	wantAllocations(t, &m, map[string]heapFields{"f main": {symbolmap.AllocCount: 1, symbolmap.TotalLifetime: 200_000, symbolmap.MaxSize: 64}})
	if m.Heap.NumFrames() != 2 || m.Weight() != 1 {
		t.Errorf("got %d frames and the weight %d", m.Heap.NumFrames(), m.Weight())
	}
}

func TestRenameAndDeleteReachEveryPart(t *testing.T) {
	var m symbolmap.Map
	for _, name := range []string{"f", "g", "h"} {
		m.Samples.Root(name).Total = 1
		m.Counters.Add(&symbolmap.Function{Name: name, Counts: []uint64{1}})
		allocate(&m, "new* "+name+" main", heapFields{symbolmap.AllocCount: 1})
	}
	m.Rename(func(name string) string { return strings.ReplaceAll(name, "g", "f") })
	m.Delete(func(name string) bool { return name != "f" })
	wantAllocations(t, &m, map[string]heapFields{"new f main": {symbolmap.AllocCount: 2}})
	if m.Samples.Len() != 1 || m.Counters.Len() != 1 || m.Weight() != 6 {
		t.Errorf("got %d roots, %d functions and the weight %d", m.Samples.Len(), m.Counters.Len(), m.Weight())
	}
}

func TestHeapsMergeInAnyOrder(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		seeds := rapid.SliceOfN(rapid.IntRange(0, 1000), 3, 3).Draw(t, "seeds")
		heap := func(i int) *symbolmap.Map { return maptest.Heap().Example(seeds[i]) }
		sum := func(a, b *symbolmap.Map) *symbolmap.Map {
			if err := a.Merge(b); err != nil {
				t.Fatal(err)
			}
			a.Settle()
			return a
		}
		if diff := maptest.Diff(sum(sum(heap(0), heap(1)), heap(2)), sum(heap(2), sum(heap(1), heap(0)))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestInvalidHeapsAreFound(t *testing.T) {
	for want, spoil := range map[string]func(*symbolmap.Heap){
		"has the stack 0":        func(h *symbolmap.Heap) { h.Add(symbolmap.HeapSite{}, &symbolmap.HeapStats{}) },
		"has the stack 7":        func(h *symbolmap.Heap) { h.AddCallSite(symbolmap.HeapSite{Stack: 7}) },
		"that do not exist":      func(h *symbolmap.Heap) { h.Push(0, 1) },
		"more than 10000 frames": func(h *symbolmap.Heap) { h.Stack(make([]symbolmap.FrameID, symbolmap.MaxDepth+1)...) },
	} {
		var m symbolmap.Map
		m.Heap.Intern(symbolmap.HeapFrame{})
		spoil(&m.Heap)
		if err := m.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// bothWays builds a heap from stacks of small numbers in bulk, as a reader and the symbolizer do, or frame by frame.
func bothWays(stacks [][]symbolmap.FrameID, chains [][]symbolmap.HeapFrame, inBulk bool) *symbolmap.Map {
	m := &symbolmap.Map{}
	h, raw := &m.Heap, &m.HeapAddresses
	statsOf := func(i int) *symbolmap.HeapStats {
		stats := &symbolmap.HeapStats{}
		stats.Set(symbolmap.AllocCount, uint64(i+1))
		stats.Set(symbolmap.HeapField(2+i%4), uint64(i)<<(30*(i%2)))
		return stats
	}
	if inBulk {
		var table symbolmap.HeapTable
		for i := range stacks {
			table.Append(statsOf(i))
		}
		for i := range chains {
			raw.Intern(symbolmap.HeapAddress{Offset: uint64(len(chains) - i)})
		}
		raw.AddTable(raw.Stacks(len(stacks), 0, 2-len(stacks)%2, slices.Values(stacks)), &table)
		m.Settle()
		var used [][]symbolmap.HeapFrame
		for id := range symbolmap.FrameID(raw.NumFrames()) {
			used = append(used, chains[len(chains)-int(raw.Frame(id).Offset)])
		}
		h.AddSymbolized(raw, used)
	}
	var frames []symbolmap.FrameID
	for i := 0; i < len(stacks) && !inBulk; i++ {
		frames = frames[:0]
		for _, address := range stacks[i] {
			start := len(frames)
			for _, frame := range chains[address] {
				frames = append(frames, h.Intern(frame))
			}
			for j, frame := range chains[address] {
				if start+j > 0 {
					h.AddCallSite(symbolmap.HeapSite{Stack: h.Stack(frames[start:]...), Owner: frame.Function})
				}
			}
		}
		if len(frames) > 0 {
			h.Add(symbolmap.HeapSite{Stack: h.Stack(frames...)}, statsOf(i))
		}
	}
	m.Settle()
	return m
}

func TestHeapsBuiltInBulkAreTheSame(t *testing.T) {
	const addresses = 5
	frame := rapid.Custom(func(t *rapid.T) symbolmap.HeapFrame {
		return symbolmap.HeapFrame{Function: rapid.Uint64Range(1, 3).Draw(t, "function")}
	})
	address := rapid.Map(rapid.IntRange(0, addresses-1), func(i int) symbolmap.FrameID { return symbolmap.FrameID(i) })
	maptest.Check(t, func(t *rapid.T) {
		chains := rapid.SliceOfN(rapid.SliceOfN(frame, 0, 3), addresses, addresses).Draw(t, "chains")
		stacks := rapid.SliceOfN(rapid.SliceOfN(address, 1, 5), 1, 40).Draw(t, "stacks")
		bulk := bothWays(stacks, chains, true)
		if diff := maptest.Diff(bothWays(stacks, chains, false), bulk); diff != "" {
			t.Fatal(diff)
		}
		var last []uint64
		for stack := range symbolmap.StackID(bulk.Heap.NumStacks()) {
			var path []uint64
			for frame := range bulk.Heap.Frames(stack + 1) {
				path = slices.Insert(path, 0, frame.Function)
			}
			if slices.Compare(last, path) >= 0 {
				t.Fatalf("the stack %v comes after %v", path, last)
			}
			last = path
		}
	})
}

// BenchmarkHeapTree builds 200,000 contexts of 12 addresses, which come in no order.
func BenchmarkHeapTree(b *testing.B) {
	var stacks [][]symbolmap.FrameID
	for _, path := range rand.New(rand.NewPCG(1, 2)).Perm(200_000) {
		stack := make([]symbolmap.FrameID, 12)
		for i := range stack {
			stack[len(stack)-1-i] = symbolmap.FrameID(4*i + path>>(2*i)&3)
		}
		stacks = append(stacks, stack)
	}
	chains := make([][]symbolmap.HeapFrame, 48)
	for i := range chains {
		chains[i] = []symbolmap.HeapFrame{{Function: uint64(i + 1)}}
	}
	for name, inBulk := range map[string]bool{"sorted": true, "maps": false} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				bothWays(stacks, chains, inBulk)
			}
		})
	}
}
