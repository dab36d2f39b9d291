package mapcodec

import (
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// allocations is what both kinds of [symbolmap.Allocations] have in common.
type allocations interface {
	NumStacks() int
	Push(symbolmap.StackID, symbolmap.FrameID) symbolmap.StackID
	Pop(symbolmap.StackID) (symbolmap.StackID, symbolmap.FrameID)
	Add(symbolmap.HeapSite, *symbolmap.HeapStats)
	All() iter.Seq2[symbolmap.HeapSite, *symbolmap.HeapStats]
}

func (e *encoder) heap(m *symbolmap.Map) {
	h, piece := &m.Heap, func() *pluginpb.Heap { return need(&e.chunk.Heap) }
	for id := range symbolmap.FrameID(h.NumFrames()) {
		frame, t, inlined := h.Frame(id), need(&piece().Frames), uint32(0)
		if frame.Inlined {
			inlined = 1
		}
		t.Function, t.Inlined = append(t.Function, frame.Function), append(t.Inlined, inlined)
		t.Offset, t.Column = append(t.Offset, frame.Offset), append(t.Column, frame.Column)
		e.endRow(7)
	}
	e.heapStacks(h, func() *pluginpb.HeapStacks { return need(&piece().Stacks) })
	e.allocations(h, func() *pluginpb.Allocations { return need(&piece().Allocations) })
	for site, callees := range h.CallSites() {
		t := need(&piece().CallSites)
		t.Stack, t.Owner = append(t.Stack, uint32(site.Stack)), append(t.Owner, site.Owner)
		t.NumCallees, t.Callees = append(t.NumCallees, uint32(len(callees))), append(t.Callees, callees...)
		e.endRow(6 + 4*len(callees))
	}
	e.nameList(h.Names(), func(*pluginpb.Chunk) *[]uint32 { return &piece().Names })
	for access := range h.DataAccesses() {
		row := &pluginpb.DataAccess{Symbol: []byte(access.Symbol), Hash: access.Hash, Cold: access.Cold, Count: access.Count}
		for _, at := range access.Locations {
			row.Locations = append(row.Locations, &pluginpb.DataAccess_Location{File: []byte(at.File), Line: at.Line})
			e.size += len(at.File)
		}
		piece().DataAccesses = append(piece().DataAccesses, row)
		e.size += len(access.Symbol)
		e.endRow(8 + 3*len(access.Locations))
	}
}

func (e *encoder) heapAddresses(m *symbolmap.Map) {
	a, piece := &m.HeapAddresses, func() *pluginpb.HeapAddresses { return need(&e.chunk.HeapAddresses) }
	numbers := map[symbolmap.BinaryID]uint32{}
	for id := range symbolmap.FrameID(a.NumFrames()) {
		frame, t := a.Frame(id), need(&piece().Frames)
		if numbers[frame.Binary] == 0 {
			numbers[frame.Binary] = uint32(len(numbers) + 1)
			piece().Binaries = append(piece().Binaries, encodeBinary(frame.Binary))
			e.size += len(frame.Binary.Path) + len(frame.Binary.BuildID)
		}
		t.Offset, t.Binary = append(t.Offset, frame.Offset), append(t.Binary, numbers[frame.Binary])
		e.endRow(3)
	}
	e.heapStacks(a, func() *pluginpb.HeapStacks { return need(&piece().Stacks) })
	e.allocations(a, func() *pluginpb.Allocations { return need(&piece().Allocations) })
}

func (e *encoder) heapStacks(a allocations, table func() *pluginpb.HeapStacks) {
	for stack := range symbolmap.StackID(a.NumStacks()) {
		callers, frame := a.Pop(stack + 1)
		t := table()
		t.Frame, t.Callers = append(t.Frame, uint32(frame)), append(t.Callers, uint32(callers))
		e.endRow(3)
	}
}

const lastHeapField = symbolmap.MaxLifetimeAccessDensity

func (e *encoder) allocations(a allocations, table func() *pluginpb.Allocations) {
	for site, stats := range a.All() {
		t, known := table(), uint32(0)
		for field := symbolmap.AllocCount; field <= lastHeapField; field++ {
			if len(t.Fields) < int(field) {
				t.Fields = append(t.Fields, &pluginpb.HeapField{Tag: uint32(field)})
			}
			value, isKnown := stats.Get(field)
			if isKnown {
				known |= 1 << field
			}
			t.Fields[field-1].Values = append(t.Fields[field-1].Values, value)
		}
		t.Stack, t.Owner, t.Known = append(t.Stack, uint32(site.Stack)), append(t.Owner, site.Owner), append(t.Known, known)
		t.HistogramSize, t.Histograms = append(t.HistogramSize, uint32(len(stats.Histogram))), append(t.Histograms, stats.Histogram...)
		e.endRow(4 + int(lastHeapField) + len(stats.Histogram))
	}
}

// trimAllocations leaves out the columns of zeros.
func trimAllocations(t *pluginpb.Allocations) {
	if t != nil {
		t.Owner, t.HistogramSize = optional(t.Owner), optional(t.HistogramSize)
		t.Fields = slices.DeleteFunc(t.Fields, func(field *pluginpb.HeapField) bool { return optional(field.Values) == nil })
	}
}
