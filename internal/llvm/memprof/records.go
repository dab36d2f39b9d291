package memprof

import (
	"cmp"
	"iter"
	"maps"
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
	Get  Getter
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

// Context is an allocation context of a heap profile. Index is its place there, and Stats is valid until the next.
type Context struct {
	Index int
	Stack symbolmap.StackID
	Stats *symbolmap.HeapStats
}

// Contexts yields each stack of a settled heap profile once. Where owners disagree about one, the first counts, as in LLVM's summary.
func Contexts(h *symbolmap.Heap) iter.Seq[Context] {
	return func(yield func(Context) bool) {
		c := Context{Index: -1}
		for site, stats := range h.All() {
			last := c.Stack
			if c = (Context{c.Index + 1, site.Stack, stats}); c.Stack != last && !yield(c) {
				return
			}
		}
	}
}

// RecordsOf files a settled heap profile, by GUID. A block has the number of its context.
func RecordsOf(h *symbolmap.Heap, get Getter) *Records {
	r := &Records{Heap: h, Get: get, Data: slices.Collect(h.DataAccesses())}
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

// StatsOf gathers the fields of a block.
func StatsOf(get Getter, block int) (stats symbolmap.HeapStats) {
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
		stats := StatsOf(f.Get, int(e.Block))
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
