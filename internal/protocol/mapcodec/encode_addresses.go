package mapcodec

import (
	"iter"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (e *encoder) addresses(m *symbolmap.Map) {
	for version := range m.Addresses.Versions() {
		// Only the first can have the period zero.
		if version.Period() != 0 && !e.version1 {
			e.flush()
			e.chunk.Recording = &pluginpb.Recording{Period: version.Period()}
			e.endRow(1)
		}
		e.recording(version)
	}
}

func encodeBinary(id symbolmap.BinaryID) *pluginpb.Binary {
	return &pluginpb.Binary{Path: []byte(id.Path), BuildId: id.BuildID, Origin: pluginpb.Binary_Origin(id.Origin)}
}

func (e *encoder) recording(a *symbolmap.Addresses) {
	for event := range a.Events() {
		row := &pluginpb.Event{Name: []byte(event.Name), Samples: event.Samples, Branches: event.Branches, Counted: event.Counted}
		if !e.version1 {
			row.Unit, row.Periods, row.LoneBranches = []byte(event.Unit), event.Periods, event.LoneBranches
		}
		e.chunk.Events = append(e.chunk.Events, row)
		e.size += len(row.Name) + len(row.Unit)
		e.endRow(3)
	}
	numbers := map[*symbolmap.Binary]uint32{}
	for b := range a.Binaries() {
		e.numBinaries++
		id, number := b.ID(), e.numBinaries
		numbers[b] = number
		e.chunk.Binaries = append(e.chunk.Binaries, encodeBinary(id))
		e.size += len(id.Path) + len(id.BuildID)
		e.endRow(3)
		e.addressCounts(b.Hits(), number, func(c *pluginpb.Chunk) *[]*pluginpb.Hits { return &c.Hits })
		e.ranges(b, number)
		e.branches(b.Branches(), number, func(c *pluginpb.Chunk) *[]*pluginpb.Branches { return &c.Branches })
		if !e.version1 {
			e.branches(b.Mispredicted(), number, func(c *pluginpb.Chunk) *[]*pluginpb.Branches { return &c.Mispredicted })
			e.addressCounts(b.NotTaken(), number, func(c *pluginpb.Chunk) *[]*pluginpb.Hits { return &c.NotTaken })
		}
	}
	for stack, n := range a.Stacks() {
		if e.err != nil {
			return
		}
		e.stack(stack, n, numbers)
	}
}

func (e *encoder) addressCounts(counts iter.Seq2[uint64, uint64], number uint32, list func(*pluginpb.Chunk) *[]*pluginpb.Hits) {
	var table *pluginpb.Hits
	for offset, n := range counts {
		if table == nil {
			table = &pluginpb.Hits{Binary: number}
			*list(e.chunk) = append(*list(e.chunk), table)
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

func (e *encoder) branches(counts iter.Seq2[symbolmap.Branch, uint64], number uint32, list func(*pluginpb.Chunk) *[]*pluginpb.Branches) {
	var table *pluginpb.Branches
	for branch, n := range counts {
		if table == nil {
			table = &pluginpb.Branches{Binary: number}
			*list(e.chunk) = append(*list(e.chunk), table)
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
