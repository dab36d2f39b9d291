package memprof

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Records is a heap profile as LLVM files it, by function. A context is listed under each function
// of its innermost inline chain, whereas the model has it once.
type Records struct {
	// Heap has the frames and stacks.
	Heap *symbolmap.Heap
	List []Record
	// Get returns a field of a block, and whether it is known.
	Get  func(block int, field symbolmap.HeapField) (uint64, bool)
	Data []symbolmap.DataAccess
}

// Record is the sites of one function.
type Record struct {
	GUID        uint64
	Allocations []Allocation
	Calls       []Call
}

// Allocation is a context and the number of its statistics.
type Allocation struct {
	Stack symbolmap.StackID
	Block uint32
}

// Call is an inline chain that leads to an allocation.
type Call struct {
	Stack   symbolmap.StackID
	Callees []uint64
}

// Chain yields the innermost inline chain of a stack.
func Chain(h *symbolmap.Heap, stack symbolmap.StackID) iter.Seq[symbolmap.FrameID] {
	return func(yield func(symbolmap.FrameID) bool) {
		for rest := stack; rest != 0; {
			var frame symbolmap.FrameID
			if rest, frame = h.Pop(rest); !yield(frame) || !h.Frame(frame).Inlined {
				return
			}
		}
	}
}

// RecordsOf files a settled heap profile, by GUID. Counts that LLVM's fields cannot hold are scaled down.
func RecordsOf(env *plugins.Env, h *symbolmap.Heap) *Records {
	r := &Records{Heap: h, Get: fitted(env, h), Data: slices.Collect(h.DataAccesses())}
	byGUID := map[uint64]*sized{}
	of := func(guid uint64) *sized {
		if byGUID[guid] == nil {
			byGUID[guid] = &sized{Record: Record{GUID: guid}}
		}
		return byGUID[guid]
	}
	byFrame := make([]*sized, h.NumFrames())
	for id := range byFrame {
		byFrame[id] = of(h.Frame(symbolmap.FrameID(id)).Function)
	}
	file := func(site symbolmap.HeapSite, add func(*sized)) {
		if site.Owner != 0 {
			add(of(site.Owner))
			return
		}
		for frame := range Chain(h, site.Stack) {
			add(byFrame[frame])
		}
	}
	for i := range h.Len() {
		file(h.Site(i), func(s *sized) { s.size++ })
	}
	for _, s := range byGUID {
		s.Allocations = make([]Allocation, 0, s.size)
	}
	for i := range h.Len() {
		site := h.Site(i)
		file(site, func(s *sized) { s.Allocations = append(s.Allocations, Allocation{site.Stack, uint32(i)}) })
	}
	for site, callees := range h.CallSites() {
		file(site, func(s *sized) { s.addCall(Call{site.Stack, callees}) })
	}
	for _, guid := range slices.Sorted(maps.Keys(byGUID)) {
		if record := byGUID[guid].Record; len(record.Allocations)+len(record.Calls) > 0 {
			r.List = append(r.List, record)
		}
	}
	return r
}

type sized struct {
	Record
	size int
}

// addCall takes calls by stack.
func (r *Record) addCall(call Call) {
	if last := len(r.Calls) - 1; last >= 0 && r.Calls[last].Stack == call.Stack {
		call.Callees = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Calls[last].Callees, call.Callees))))
		r.Calls = r.Calls[:last]
	}
	r.Calls = append(r.Calls, call)
}

// fitted scales a context's totals down with its count, as their quotients say what is cold. Other narrow fields saturate.
func fitted(env *plugins.Env, h *symbolmap.Heap) func(int, symbolmap.HeapField) (uint64, bool) {
	var scaled map[int]*symbolmap.HeapStats
	for i := range h.Len() {
		if count, _ := h.Get(i, symbolmap.AllocCount); count > math.MaxUint32 {
			stats := statsOf(h.Get, i)
			stats.Scale(func(uint64) uint64 { return math.MaxUint32 })
			if scaled == nil {
				scaled = map[int]*symbolmap.HeapStats{}
			}
			scaled[i] = &stats
		}
	}
	env.Warnf("counts-scaled", uint64(len(scaled)), "LLVM holds at most %d allocations for a context, so larger counts are scaled down with their totals, which keeps what is cold; use smaller weights",
		uint32(math.MaxUint32))
	return func(i int, field symbolmap.HeapField) (value uint64, known bool) {
		switch {
		case field > LastStatistic:
		case scaled != nil && scaled[i] != nil:
			value, known = scaled[i].Get(field)
		default:
			value, known = h.Get(i, field)
		}
		if value > math.MaxUint32 && Fields[field].Size == 4 {
			value = math.MaxUint32
		}
		return value, known
	}
}

func statsOf(get func(int, symbolmap.HeapField) (uint64, bool), block int) (stats symbolmap.HeapStats) {
	for field := symbolmap.AllocCount; field <= LastStatistic; field++ {
		if value, known := get(block, field); known {
			stats.Set(field, value)
		}
	}
	return stats
}

func equal(a, b *symbolmap.HeapStats) bool {
	for field := symbolmap.AllocCount; field <= LastStatistic; field++ {
		x, knownX := a.Get(field)
		if y, knownY := b.Get(field); x != y || knownX != knownY {
			return false
		}
	}
	return true
}

// Fill adds the records to their Heap. It is the inverse of [RecordsOf].
func (r *Records) Fill() {
	var entries []entry
	for _, record := range r.List {
		for _, a := range record.Allocations {
			entries = append(entries, entry{a, record.GUID})
		}
		for _, call := range record.Calls {
			r.Heap.AddCallSite(symbolmap.HeapSite{Stack: call.Stack, Owner: record.GUID}, call.Callees...)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.Stack != b.Stack {
			return cmp.Compare(a.Stack, b.Stack)
		}
		return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.Block, b.Block))
	})
	f := folder{Records: r, copies: map[uint64]int{}}
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].Stack == entries[0].Stack {
			n++
		}
		f.fold(entries[:n])
		entries = entries[n:]
	}
	for _, access := range r.Data {
		r.Heap.AddDataAccess(access)
	}
}

type entry struct {
	Allocation
	owner uint64
}

type ownedStats struct {
	owner uint64
	symbolmap.HeapStats
}

// folder turns the entries of one stack into one context, if they are what the profiler makes.
type folder struct {
	*Records
	// copies says how often each function is in the inline chain. A recursive one lists the context as often.
	copies map[uint64]int
	sums   []ownedStats
}

func (f *folder) fold(entries []entry) {
	stack := entries[0].Stack
	clear(f.copies)
	for frame := range Chain(f.Heap, stack) {
		f.copies[f.Heap.Frame(frame).Function]++
	}
	f.sumByOwner(entries)
	var common *symbolmap.HeapStats
	agreeing := 0
	for i := range f.sums {
		if sum := &f.sums[i]; f.copies[sum.owner] > 0 && (common == nil || equal(common, &sum.HeapStats)) {
			common, agreeing = &sum.HeapStats, agreeing+1
		}
	}
	whole := agreeing == len(f.copies)
	if whole {
		f.Heap.Add(symbolmap.HeapSite{Stack: stack}, common)
	}
	for i := range f.sums {
		if sum := &f.sums[i]; !whole || f.copies[sum.owner] == 0 {
			f.Heap.Add(symbolmap.HeapSite{Stack: stack, Owner: sum.owner}, &sum.HeapStats)
		}
	}
}

func (f *folder) sumByOwner(entries []entry) {
	var last symbolmap.HeapStats
	repeats := 0
	f.sums = f.sums[:0]
	for i, e := range entries {
		stats := statsOf(f.Get, int(e.Block))
		switch {
		case i == 0 || e.owner != entries[i-1].owner:
			f.sums = append(f.sums, ownedStats{e.owner, stats})
		case repeats > 0 && equal(&last, &stats):
			repeats--
			continue
		default:
			f.sums[len(f.sums)-1].Add(&stats)
		}
		last, repeats = stats, f.copies[e.owner]-1
	}
}

// NoteHistograms serves the formats that hold none. No compiler reads them, so their loss is no warning.
func NoteHistograms(env *plugins.Env, h *symbolmap.Heap) {
	if h.HasHistograms() {
		env.Notef("left out the histograms of accesses, which only symbolmap holds")
	}
}
