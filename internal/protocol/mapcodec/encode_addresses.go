package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (e *encoder) addresses(a *symbolmap.Addresses) {
	for event := range a.Events() {
		e.chunk.Events = append(e.chunk.Events, &pluginpb.Event{
			Name: []byte(event.Name), Samples: event.Samples, Branches: event.Branches, Counted: event.Counted,
		})
		e.size += len(event.Name)
		e.endRow(3)
	}
	numbers := map[*symbolmap.Binary]uint32{}
	for b := range a.Binaries() {
		id, number := b.ID(), uint32(len(numbers)+1)
		numbers[b] = number
		e.chunk.Binaries = append(e.chunk.Binaries, &pluginpb.Binary{
			Path: []byte(id.Path), BuildId: id.BuildID, Origin: pluginpb.Binary_Origin(id.Origin),
		})
		e.size += len(id.Path) + len(id.BuildID)
		e.endRow(3)
		e.hits(b, number)
		e.ranges(b, number)
		e.branches(b, number)
	}
	for stack, n := range a.Stacks() {
		if e.err != nil {
			return
		}
		e.stack(stack, n, numbers)
	}
}

func (e *encoder) hits(b *symbolmap.Binary, number uint32) {
	var table *pluginpb.Hits
	for offset, n := range b.Hits() {
		if table == nil {
			table = &pluginpb.Hits{Binary: number}
			e.chunk.Hits = append(e.chunk.Hits, table)
		}
		table.Count, table.Offset = append(table.Count, n), append(table.Offset, offset)
		if e.endRow(3) {
			table = nil
		}
	}
}

func (e *encoder) ranges(b *symbolmap.Binary, number uint32) {
	var table *pluginpb.Ranges
	for r, n := range b.Ranges() {
		if table == nil {
			table = &pluginpb.Ranges{Binary: number}
			e.chunk.Ranges = append(e.chunk.Ranges, table)
		}
		table.Count, table.First, table.Last = append(table.Count, n), append(table.First, r.First), append(table.Last, r.Last)
		if e.endRow(5) {
			table = nil
		}
	}
}

func (e *encoder) branches(b *symbolmap.Binary, number uint32) {
	var table *pluginpb.Branches
	for branch, n := range b.Branches() {
		if table == nil {
			table = &pluginpb.Branches{Binary: number}
			e.chunk.Branches = append(e.chunk.Branches, table)
		}
		table.Count, table.Source, table.Target = append(table.Count, n), append(table.Source, branch.From), append(table.Target, branch.To)
		if e.endRow(5) {
			table = nil
		}
	}
}

func (e *encoder) stack(stack symbolmap.Stack, n uint64, numbers map[*symbolmap.Binary]uint32) {
	if e.chunk.Stacks == nil {
		e.chunk.Stacks = &pluginpb.Stacks{Places: &pluginpb.Places{}}
	}
	table, places := e.chunk.Stacks, e.chunk.Stacks.Places
	table.Count = append(table.Count, n)
	table.NumFrames = append(table.NumFrames, uint32(len(stack.Frames)))
	table.NumJumps = append(table.NumJumps, uint32(len(stack.Jumps)))
	place := func(address symbolmap.Address) {
		places.Offset, places.Binary = append(places.Offset, address.Offset), append(places.Binary, numbers[address.Binary])
	}
	for _, frame := range stack.Frames {
		place(frame)
	}
	for _, jump := range stack.Jumps {
		place(jump.From)
		place(jump.To)
	}
	e.endRow(3 + 2*len(stack.Frames) + 4*len(stack.Jumps))
}
