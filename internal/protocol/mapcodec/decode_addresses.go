package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

func (d *Decoder) addresses(chunk *pluginpb.Chunk) {
	for _, row := range chunk.Events {
		d.event(symbolmap.Event{Name: string(row.Name), Samples: row.Samples, Branches: row.Branches, Counted: row.Counted})
	}
	for _, row := range chunk.Binaries {
		id := symbolmap.BinaryID{Path: string(row.Path), BuildID: row.BuildId, Origin: enum[symbolmap.Origin](d, "origin", row.Origin)}
		d.binaries = append(d.binaries, d.m.Addresses.Binary(id))
	}
	for _, t := range chunk.Hits {
		fill(d, "hits", len(t.Count), &t.Offset)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			b.AddHit(t.Offset[i], t.Count[i])
		}
	}
	for _, t := range chunk.Ranges {
		fill(d, "ranges", len(t.Count), &t.First, &t.Last)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			b.AddRange(symbolmap.Range{First: t.First[i], Last: t.Last[i]}, t.Count[i])
		}
	}
	for _, t := range chunk.Branches {
		fill(d, "branches", len(t.Count), &t.Source, &t.Target)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			b.AddBranch(symbolmap.Branch{From: t.Source[i], To: t.Target[i]}, t.Count[i])
		}
	}
	if chunk.Stacks != nil {
		d.stacks(chunk.Stacks)
	}
}

func (d *Decoder) event(event symbolmap.Event) {
	if last := d.lastEvent; last != nil && !eventFollows(event, *last) {
		d.outOfOrder("events")
	}
	if d.err == nil {
		d.lastEvent = &event
		d.m.Addresses.AddEvent(event)
	}
}

func eventFollows(event, last symbolmap.Event) bool {
	switch {
	case event.Counted != last.Counted:
		return last.Counted
	case event.Branches != last.Branches:
		return last.Branches
	}
	return event.Name > last.Name
}

// binary returns nil after an error.
func (d *Decoder) binary(number uint32) *symbolmap.Binary {
	if number == 0 || uint64(number) > uint64(len(d.binaries)) {
		d.failf("the binary %d is used, but there are %d binaries, numbered from 1", number, len(d.binaries))
		return nil
	}
	return d.binaries[number-1]
}

func (d *Decoder) stacks(t *pluginpb.Stacks) {
	places, next := orEmpty(t.Places), 0
	fill(d, "stacks", len(t.Count), &t.NumFrames, &t.NumJumps)
	fill(d, "places", len(places.Offset), &places.Binary)
	d.claim("places", len(places.Offset), t.NumFrames, t.NumJumps, t.NumJumps)
	place := func() (address symbolmap.Address) {
		if number := places.Binary[next]; number != 0 {
			address = symbolmap.Address{Binary: d.binary(number), Offset: places.Offset[next]}
		}
		next++
		return address
	}
	var stack symbolmap.Stack
	for i := 0; i < len(t.Count) && d.err == nil; i++ {
		stack.Frames, stack.Jumps = stack.Frames[:0], stack.Jumps[:0]
		for range t.NumFrames[i] {
			stack.Frames = append(stack.Frames, place())
		}
		for range t.NumJumps[i] {
			stack.Jumps = append(stack.Jumps, symbolmap.Jump{From: place(), To: place()})
		}
		d.m.Addresses.AddStack(stack, t.Count[i])
	}
}
