package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// heapIDs has the model's numbers of the rows so far. They differ from those of the rows if a row repeats.
type heapIDs struct {
	frames []symbolmap.FrameID
	stacks []symbolmap.StackID
}

// row returns the element of a table whose rows are numbered from first, or zero after an error.
func row[T any](d *Decoder, what string, table []T, first, number uint32) (element T) {
	if number < first || uint64(number-first) >= uint64(len(table)) {
		d.failf("the %s %d is used, but there are %d, numbered from %d", what, number, len(table), first)
		return element
	}
	return table[number-first]
}

func (d *Decoder) heap(chunk *pluginpb.Chunk) {
	piece, h, ids := chunk.Heap, &d.m.Heap, &d.heapIDs
	if piece == nil {
		return
	}
	frames := orEmpty(piece.Frames)
	fill(d, "heap frames", len(frames.Function), &frames.Offset, &frames.Column, &frames.Inlined)
	for i, function := range frames.Function {
		frame := symbolmap.HeapFrame{Function: function, Offset: frames.Offset[i], Column: frames.Column[i], Inlined: frames.Inlined[i] != 0}
		ids.frames = append(ids.frames, h.Intern(frame))
	}
	d.heapStacks(h, ids, orEmpty(piece.Stacks))
	d.allocations(h, ids, orEmpty(piece.Allocations))
	d.callSites(orEmpty(piece.CallSites))
	for _, index := range piece.Names {
		h.AddName(d.name(index))
	}
	for _, row := range piece.DataAccesses {
		access := symbolmap.DataAccess{Symbol: string(row.Symbol), Hash: row.Hash, Cold: row.Cold, Count: row.Count}
		for _, at := range row.Locations {
			access.Locations = append(access.Locations, symbolmap.Location{File: string(at.File), Line: at.Line})
		}
		h.AddDataAccess(access)
	}
}

func (d *Decoder) heapAddresses(chunk *pluginpb.Chunk) {
	piece, a, ids := chunk.HeapAddresses, &d.m.HeapAddresses, &d.heapAddressIDs
	if piece == nil {
		return
	}
	for _, row := range piece.Binaries {
		d.heapBinaries = append(d.heapBinaries, d.binaryID(row))
	}
	frames := orEmpty(piece.Frames)
	fill(d, "heap frames", len(frames.Offset), &frames.Binary)
	for i, offset := range frames.Offset {
		frame := symbolmap.HeapAddress{Binary: row(d, "heap binary", d.heapBinaries, 1, frames.Binary[i]), Offset: offset}
		ids.frames = append(ids.frames, a.Intern(frame))
	}
	d.heapStacks(a, ids, orEmpty(piece.Stacks))
	d.allocations(a, ids, orEmpty(piece.Allocations))
}

func (d *Decoder) heapStacks(a allocations, ids *heapIDs, t *pluginpb.HeapStacks) {
	fill(d, "heap stacks", len(t.Frame), &t.Callers)
	for i := 0; i < len(t.Frame) && d.err == nil; i++ {
		var callers symbolmap.StackID
		if t.Callers[i] != 0 {
			callers = row(d, "heap stack", ids.stacks, 1, t.Callers[i])
		}
		ids.stacks = append(ids.stacks, a.Push(callers, row(d, "heap frame", ids.frames, 0, t.Frame[i])))
	}
}

func (d *Decoder) allocations(a allocations, ids *heapIDs, t *pluginpb.Allocations) {
	fill(d, "allocations", len(t.Stack), &t.Known, &t.HistogramSize)
	fill(d, "allocations", len(t.Stack), &t.Owner)
	d.claim("histograms", len(t.Histograms), t.HistogramSize)
	var columns [lastHeapField + 1][]uint64
	for i, field := range t.Fields {
		if field.Tag == 0 || field.Tag > uint32(lastHeapField) || i > 0 && field.Tag <= t.Fields[i-1].Tag {
			d.failf("the heap field %d is unknown or out of order", field.Tag)
			return
		}
		fill(d, "allocations", len(t.Stack), &field.Values)
		columns[field.Tag] = field.Values
	}
	for i, histograms := 0, t.Histograms; i < len(t.Stack) && d.err == nil; i++ {
		stats, unknown := symbolmap.HeapStats{Histogram: histograms[:t.HistogramSize[i]]}, t.Known[i]
		histograms = histograms[t.HistogramSize[i]:]
		for field := symbolmap.AllocCount; field <= lastHeapField; field++ {
			var value uint64
			if columns[field] != nil {
				value = columns[field][i]
			}
			if unknown&(1<<field) != 0 {
				stats.Set(field, value)
			} else if value != 0 {
				d.failf("the heap field %d has a value, but is not marked as known", field)
			}
			unknown &^= 1 << field
		}
		if unknown != 0 {
			d.failf("the heap fields %#x are marked as known, but do not exist", unknown)
		}
		a.Add(symbolmap.HeapSite{Stack: row(d, "heap stack", ids.stacks, 1, t.Stack[i]), Owner: t.Owner[i]}, &stats)
	}
}

func (d *Decoder) callSites(t *pluginpb.CallSites) {
	fill(d, "call sites", len(t.Stack), &t.NumCallees)
	fill(d, "call sites", len(t.Stack), &t.Owner)
	d.claim("callees", len(t.Callees), t.NumCallees)
	for i, callees := 0, t.Callees; i < len(t.Stack) && d.err == nil; i++ {
		site := symbolmap.HeapSite{Stack: row(d, "heap stack", d.heapIDs.stacks, 1, t.Stack[i]), Owner: t.Owner[i]}
		d.m.Heap.AddCallSite(site, callees[:t.NumCallees[i]]...)
		callees = callees[t.NumCallees[i]:]
	}
}
