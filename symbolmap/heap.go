package symbolmap

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Heap is a heap profile, as of LLVM's MemProf: allocation contexts, the call sites that lead to them,
// and accesses to static data. It may sit beside counters.
type Heap struct {
	Allocations[HeapFrame]

	callSites map[HeapSite][]uint64 // the callees
	// callOrder has the call sites in order if the heap is sorted.
	callOrder []HeapSite
	names     map[uint64]string
	data      map[dataKey]DataAccess
}

// HeapFrame is a call in a function.
type HeapFrame struct {
	// Function is its [GUID], so that profiles with and without names add up. See [Heap.Name].
	Function uint64
	// Offset is the line less the function's first line.
	Offset uint32
	Column uint32
	// Inlined says that the function is inlined in that of the next frame outwards.
	Inlined bool
}

func (f HeapFrame) compare(g HeapFrame) int {
	if f.Function != g.Function {
		return cmp.Compare(f.Function, g.Function)
	}
	return cmp.Or(cmp.Compare(f.Offset, g.Offset), cmp.Compare(f.Column, g.Column), compareBools(f.Inlined, g.Inlined))
}

func (HeapFrame) validate() error { return nil }

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// AddName returns the [GUID] of a function, and records its name.
func (h *Heap) AddName(name string) uint64 {
	guid := GUID(name)
	if known, found := h.names[guid]; !IsGUID(name) && (!found || name < known) {
		if h.names == nil {
			h.names = map[uint64]string{}
		}
		h.names[guid] = name
	}
	return guid
}

// Name returns the name of a function, which is one from [NameOfGUID] if no input gave it.
func (h *Heap) Name(guid uint64) string {
	if name, found := h.names[guid]; found {
		return name
	}
	return NameOfGUID(guid)
}

// Names returns what [Heap.AddName] recorded, sorted.
func (h *Heap) Names() []string { return slices.Sorted(maps.Values(h.names)) }

// AddCallSite records a call that leads to an allocation, and the [GUID] of each function that it is known to call.
func (h *Heap) AddCallSite(site HeapSite, callees ...uint64) {
	known, found := h.callSites[site]
	if h.callSites == nil {
		h.callSites = map[HeapSite][]uint64{}
	}
	h.callSites[site], h.sorted = union(known, callees, cmp.Compare), h.sorted && found
}

// union returns the distinct items of both lists, and keeps no reference to the second. They stay in their order if the
// lists agree or one is empty, and are sorted otherwise, so that merging is still associative and commutative.
func union[T comparable](set, items []T, compare func(T, T) int) []T {
	if len(items) == 0 || slices.Equal(set, items) {
		return set
	}
	all := slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(set, items)), compare))
	if len(set) == 0 && len(all) == len(items) {
		return slices.Clone(items)
	}
	return all
}

// CallSites yields the call sites by stack, then owner, each with its distinct callees, which must not be changed.
func (h *Heap) CallSites() iter.Seq2[HeapSite, []uint64] {
	return func(yield func(HeapSite, []uint64) bool) {
		order := h.callOrder
		if !h.sorted {
			order = h.orderCalls()
		}
		for _, site := range order {
			if !yield(site, h.callSites[site]) {
				return
			}
		}
	}
}

func (h *Heap) orderCalls() []HeapSite {
	return slices.SortedFunc(maps.Keys(h.callSites), compareHeapSites)
}

// DataAccess is how often some static data was accessed.
type DataAccess struct {
	// Symbol names the data. If it is empty, Hash stands for the content of a string literal.
	Symbol string
	Hash   uint64
	// Cold makes this an entry of another list: data that the binary has, and that no sample hit.
	Cold  bool
	Count uint64
	// Locations are where the data is defined. They are distinct, and sorted unless all inputs agree on another order.
	Locations []Location
}

// Location is a line of a source file.
type Location struct {
	File string
	Line uint32
}

type dataKey struct {
	symbol string
	hash   uint64
	cold   bool
}

// AddDataAccess adds the count and the locations to those of the same data. It keeps no reference to the slice.
func (h *Heap) AddDataAccess(access DataAccess) {
	if h.data == nil {
		h.data = map[dataKey]DataAccess{}
	}
	key := dataKey{access.Symbol, access.Hash, access.Cold}
	access.Count = Add(access.Count, h.data[key].Count)
	access.Locations = union(h.data[key].Locations, access.Locations, func(a, b Location) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	h.data[key] = access
}

// DataAccesses yields the static data by symbol, then hash, with the cold entries last. They must not be changed.
func (h *Heap) DataAccesses() iter.Seq[DataAccess] {
	return slices.Values(slices.SortedFunc(maps.Values(h.data), func(a, b DataAccess) int {
		return cmp.Or(compareBools(a.Cold, b.Cold), strings.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Hash, b.Hash))
	}))
}

func (h *Heap) empty() bool { return h.Len()+len(h.callSites)+len(h.data) == 0 }

func (h *Heap) merge(m *Map) {
	other := &m.Heap
	if h.empty() && len(h.names) == 0 {
		*h = *other
		return
	}
	for _, name := range other.names {
		h.AddName(name)
	}
	for _, access := range other.data {
		h.AddDataAccess(access)
	}
	if other.Len()+len(other.callSites) == 0 {
		return
	}
	shift := h.graft(&other.Allocations)
	for site, callees := range other.callSites {
		h.AddCallSite(HeapSite{site.Stack + shift, site.Owner}, callees...)
	}
	if h.crowded() {
		h.tidy()
	}
}

func (h *Heap) scale(scale func(uint64) uint64) {
	h.tidy()
	h.scaleRows(scale)
	for key, access := range h.data {
		access.Count = scale(access.Count)
		h.data[key] = access
	}
}

// tidy sorts the stacks, and joins the sites that then have the same.
func (h *Heap) tidy() {
	if h.Len()+len(h.callSites) == 0 {
		h.Allocations, h.callOrder = Allocations[HeapFrame]{}, nil
	} else if !h.sorted {
		old := h.callSites
		sites, stacks := slices.Collect(maps.Keys(old)), make([]StackID, len(old))
		for i, site := range sites {
			stacks[i] = site.Stack
		}
		h.sort(stacks)
		h.callSites = make(map[HeapSite][]uint64, len(old))
		for i, site := range sites {
			h.AddCallSite(HeapSite{stacks[i], site.Owner}, old[site]...)
		}
		h.callOrder, h.sorted = h.orderCalls(), true
	}
}

func (h *Heap) finalize(_ Choice, losses *Losses) {
	h.tidy()
	for row := range h.stats.saturated() {
		losses.Saturated = append(losses.Saturated, h.Name(h.holder(h.site(row))))
	}
}

// holder returns the function whose code holds a site.
func (h *Heap) holder(site HeapSite) (guid uint64) {
	if site.Owner != 0 {
		return site.Owner
	}
	for frame := range h.Frames(site.Stack) {
		if guid = frame.Function; !frame.Inlined {
			break
		}
	}
	return guid
}

func (h *Heap) validate() error {
	for site := range h.callSites {
		if err := h.tree.validateSite(site.Stack); err != nil {
			return err
		}
	}
	for _, name := range h.names {
		if !validName(name) {
			return invalidName(name)
		}
	}
	return h.Allocations.validate()
}

func (h *Heap) renameFunctions(rename func(string) string) {
	h.tidy()
	old, renamed := *h, map[uint64]uint64{}
	change := func(guid uint64) uint64 {
		if _, found := renamed[guid]; !found {
			renamed[guid] = h.AddName(rename(old.Name(guid)))
		}
		return renamed[guid]
	}
	owner := func(guid uint64) uint64 {
		if guid == 0 {
			return 0
		}
		return change(guid)
	}
	h.names, h.callSites, h.rows, h.tree.frameIDs, h.sorted = nil, nil, nil, nil, false
	for i, frame := range h.tree.frames {
		h.tree.frames[i].Function = change(frame.Function)
	}
	for row, guid := range h.owners {
		h.owners[row] = owner(guid)
	}
	for site, callees := range old.callSites {
		for i, callee := range callees {
			callees[i] = change(callee)
		}
		h.AddCallSite(HeapSite{site.Stack, owner(site.Owner)}, callees...)
	}
	h.tidy()
}

func (h *Heap) deleteFunctions(drop func(string) bool) {
	h.Delete(func(site HeapSite, _ *HeapStats) bool { return drop(h.Name(h.holder(site))) })
	maps.DeleteFunc(h.callSites, func(site HeapSite, _ []uint64) bool { return drop(h.Name(h.holder(site))) })
	h.sorted = false
}
