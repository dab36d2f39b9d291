package inspect

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// HeapProfile describes the allocations of a map. Hotness is as clang decides it with its default thresholds;
// it acts on "hot" only under -memprof-use-hot-hints.
type HeapProfile struct {
	HeapAmounts
	// Symbolized is false for a raw profile, which has no lists.
	Symbolized   bool `json:"symbolized"`
	CallSites    int  `json:"call_sites"`
	DataAccesses int  `json:"data_accesses"`
	// Sites and Largest start with the most bytes. If a function was asked for, they have the contexts that pass through it.
	Sites   []AllocationSite    `json:"sites"`
	Largest []AllocationContext `json:"largest"`

	hashed bool
}

// HeapAmount is what some contexts allocated.
type HeapAmount struct {
	Contexts    uint64 `json:"contexts"`
	Allocations uint64 `json:"allocations"`
	Bytes       uint64 `json:"bytes"`
}

// HeapAmounts is a [HeapAmount] with its cold and its hot part.
type HeapAmounts struct {
	HeapAmount
	Cold HeapAmount `json:"cold"`
	Hot  HeapAmount `json:"hot"`
}

// AllocationSite is one call of an allocator, with all its contexts.
type AllocationSite struct {
	// Frames is its inline chain, innermost first.
	Frames []HeapFrame `json:"frames"`
	HeapAmounts
	// Hotness is "cold", "notcold" or "hot", or "mixed" if the contexts differ. Only cloning can then tell them apart.
	Hotness string `json:"hotness"`

	stack symbolmap.StackID
}

// AllocationContext is one call stack of an allocation site.
type AllocationContext struct {
	// Frames start with the innermost.
	Frames      []HeapFrame `json:"frames"`
	Hotness     string      `json:"hotness"`
	Allocations uint64      `json:"allocations"`
	Bytes       uint64      `json:"bytes"`
	// Lifetime is the mean in seconds, and Density that of the accesses for each byte and second.
	Lifetime float64 `json:"mean_lifetime"`
	Density  float64 `json:"mean_access_density"`
}

// HeapFrame is a call, at a line that counts from the first of its function.
type HeapFrame struct {
	Function string `json:"function"`
	Offset   uint32 `json:"offset"`
	Column   uint32 `json:"column"`
	Inlined  bool   `json:"inlined"`
	Location

	symbol string
}

// HotnessOf is clang's verdict on a context, with hot hints.
func HotnessOf(stats *symbolmap.HeapStats) memprof.Hotness {
	thresholds := memprof.DefaultThresholds()
	thresholds.HotHints = true
	return thresholds.OfStats(stats)
}

func (a *HeapAmount) add(stats *symbolmap.HeapStats) {
	count, _ := stats.Get(symbolmap.AllocCount)
	size, _ := stats.Get(symbolmap.TotalSize)
	*a = HeapAmount{a.Contexts + 1, symbolmap.Add(a.Allocations, count), symbolmap.Add(a.Bytes, size)}
}

func (a *HeapAmounts) add(stats *symbolmap.HeapStats) {
	switch a.HeapAmount.add(stats); HotnessOf(stats) {
	case memprof.Cold:
		a.Cold.add(stats)
	case memprof.Hot:
		a.Hot.add(stats)
	}
}

func (a *HeapAmounts) hotness() string {
	switch {
	case a.Cold.Contexts == a.Contexts:
		return memprof.Cold.String()
	case a.Hot.Contexts == a.Contexts:
		return memprof.Hot.String()
	case a.Cold.Contexts+a.Hot.Contexts == 0:
		return memprof.NotCold.String()
	}
	return "mixed"
}

// describeHeap also returns the build ids of the addresses.
func describeHeap(m *symbolmap.Map, options Options, search *search) (d *HeapProfile, buildIDs []string) {
	h, raw := &m.Heap, &m.HeapAddresses
	d = &HeapProfile{Symbolized: m.Parts()&symbolmap.HeapPart != 0, Sites: []AllocationSite{}, Largest: []AllocationContext{}}
	for _, stats := range raw.All() {
		d.add(stats)
	}
	for id := range symbolmap.FrameID(raw.NumFrames()) {
		if buildID := raw.Frame(id).Binary.BuildID; buildID != "" {
			buildIDs = append(buildIDs, buildID)
		}
	}
	var last symbolmap.StackID
	for site := range h.CallSites() {
		if site.Stack != last {
			d.CallSites, last = d.CallSites+1, site.Stack
		}
	}
	for range h.DataAccesses() {
		d.DataAccesses++
	}
	d.hashed = h.NumFrames() > 0 && len(h.Names()) == 0
	d.list(h, options, search)
	return d, slices.Compact(buildIDs)
}

func (d *HeapProfile) list(h *symbolmap.Heap, options Options, search *search) {
	type sized struct {
		index int
		bytes uint64
	}
	var contexts []sized
	var key []byte
	sites, wanted := map[string]int{}, passingThrough(h, search)
	for c := range memprof.Contexts(h) {
		if d.add(c.Stats); wanted != nil && !wanted[c.Stack] {
			continue
		}
		key = key[:0]
		for frame := range memprof.Chain(h, c.Stack) {
			key = binary.AppendUvarint(key, uint64(frame))
		}
		i, found := sites[string(key)]
		if !found {
			i, d.Sites = len(d.Sites), append(d.Sites, AllocationSite{stack: c.Stack})
			sites[string(key)] = i
		}
		d.Sites[i].add(c.Stats)
		size, _ := c.Stats.Get(symbolmap.TotalSize)
		contexts = append(contexts, sized{c.Index, size})
	}
	frames := frameNamer{heap: h, style: options.style()}
	slices.SortStableFunc(d.Sites, func(a, b AllocationSite) int { return cmp.Compare(b.Bytes, a.Bytes) })
	d.Sites = top(d.Sites, options.Top)
	for i := range d.Sites {
		site := &d.Sites[i]
		site.Frames, site.Hotness = frames.of(site.stack, true), site.hotness()
	}
	slices.SortFunc(contexts, func(a, b sized) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), a.index-b.index) })
	for _, c := range top(contexts, options.Top) {
		d.Largest = append(d.Largest, frames.context(c.index))
	}
}

// passingThrough marks the stacks that have the function of a search, or returns nil if there is none.
func passingThrough(h *symbolmap.Heap, search *search) []bool {
	if search == nil {
		return nil
	}
	frames, stacks := make([]bool, h.NumFrames()), make([]bool, 1+h.NumStacks())
	for id := range frames {
		frames[id] = search.matches(h.Name(h.Frame(symbolmap.FrameID(id)).Function))
	}
	for stack := 1; stack < len(stacks); stack++ {
		callers, frame := h.Pop(symbolmap.StackID(stack))
		stacks[stack] = stacks[callers] || frames[frame]
	}
	return stacks
}

// frameNamer demangles each function once.
type frameNamer struct {
	heap  *symbolmap.Heap
	style names.Style
	names map[uint64]string
}

func (n *frameNamer) of(stack symbolmap.StackID, onlyChain bool) (frames []HeapFrame) {
	if n.names == nil {
		n.names = map[uint64]string{}
	}
	for f := range n.heap.Frames(stack) {
		if n.names[f.Function] == "" {
			n.names[f.Function] = n.style(n.heap.Name(f.Function))
		}
		if frames = append(frames, HeapFrame{n.names[f.Function], f.Offset, f.Column, f.Inlined, Location{}, n.heap.Name(f.Function)}); onlyChain && !f.Inlined {
			break
		}
	}
	return frames
}

func (n *frameNamer) context(i int) AllocationContext {
	stats := memprof.StatsOf(n.heap.Get, i)
	get := func(field symbolmap.HeapField) uint64 { value, _ := stats.Get(field); return value }
	count := float64(max(get(symbolmap.AllocCount), 1))
	return AllocationContext{
		Frames: n.of(n.heap.Site(i).Stack, false), Hotness: HotnessOf(&stats).String(), Allocations: get(symbolmap.AllocCount), Bytes: get(symbolmap.TotalSize),
		Lifetime: float64(get(symbolmap.TotalLifetime)) / count / 1000, Density: float64(get(symbolmap.TotalLifetimeAccessDensity)) / count / 100,
	}
}

// path writes frames from the innermost, as in grab:0:73 < make:1:9 < main:2:27.
func path(frames []HeapFrame) string {
	calls := make([]string, len(frames))
	for i, f := range frames {
		calls[i] = fmt.Sprintf("%s:%d:%d", f.Function, f.Offset, f.Column)
	}
	return strings.Join(calls, " < ")
}

func (a HeapAmount) text() string {
	return fmt.Sprintf("%s, with %s in %s", textio.Number(a.Contexts), textio.Plural(a.Bytes, "byte"), textio.Plural(a.Allocations, "allocation"))
}

func (d *HeapProfile) print(p *page, buildIDs []string) {
	p.linef("allocation contexts: %s", d.text())
	p.linef("cold: %s", d.Cold.text())
	p.linef("hot: %s", d.Hot.text())
	p.countIfAny("call sites", d.CallSites)
	p.countIfAny("accesses to static data", d.DataAccesses)
	switch {
	case !d.Symbolized:
		p.linef("binary ids: %s", strings.Join(buildIDs, ", "))
		p.linef("to see functions, give the program with --binary")
	case d.hashed:
		p.linef("functions are known by GUID; to see their names, give the program with --binary")
	}
	if len(d.Sites) == 0 {
		return
	}
	rows := [][]string{{"bytes", "cold bytes", "allocations", "contexts", "hotness", "allocation site"}}
	for _, s := range d.Sites {
		rows = append(rows, []string{textio.Number(s.Bytes), textio.Number(s.Cold.Bytes), textio.Number(s.Allocations), textio.Number(s.Contexts), s.Hotness, path(s.Frames) + s.Frames[0].suffix(true)})
	}
	p.table(rows)
	printContexts(p, "context", d.Largest)
}

func printContexts(p *page, heading string, contexts []AllocationContext) {
	if len(contexts) == 0 {
		return
	}
	rows := [][]string{{"bytes", "allocations", "lifetime", "density", "hotness", heading}}
	for _, c := range contexts {
		rows = append(rows, []string{
			textio.Number(c.Bytes), textio.Number(c.Allocations), fmt.Sprintf("%.3f s", c.Lifetime), fmt.Sprintf("%.2f", c.Density), c.Hotness, path(c.Frames),
		})
	}
	p.table(rows)
}
