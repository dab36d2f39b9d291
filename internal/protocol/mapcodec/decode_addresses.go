package mapcodec

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// numberedBinary is a row of binaries, with its counts in the latest recording that used it.
type numberedBinary struct {
	id        symbolmap.BinaryID
	recording *symbolmap.Addresses
	counts    *symbolmap.Binary
}

// endRecording adds the recording at hand to the map, and starts the next.
func (d *Decoder) endRecording() {
	if d.recording != nil {
		if err := d.m.Merge(&symbolmap.Map{Addresses: *d.recording}); err != nil {
			d.failf("its recordings do not mix: %v", err)
		}
	}
	d.recording, d.lastEvent = &symbolmap.Addresses{}, nil
}

func (d *Decoder) binaryID(row *pluginpb.Binary) symbolmap.BinaryID {
	return symbolmap.BinaryID{Path: string(row.Path), BuildID: row.BuildId, Origin: enum[symbolmap.Origin](d, "origin", row.Origin)}
}

func (d *Decoder) addresses(chunk *pluginpb.Chunk) {
	if chunk.Recording != nil || d.recording == nil {
		d.endRecording()
		d.recording.SetPeriod(chunk.Recording.GetPeriod())
	}
	for _, row := range chunk.Events {
		d.event(symbolmap.Event{
			Name: string(row.Name), Samples: row.Samples, Branches: row.Branches, Counted: row.Counted,
			Unit: string(row.Unit), Periods: row.Periods, LoneBranches: row.LoneBranches,
		})
	}
	for _, row := range chunk.Binaries {
		d.binaries = append(d.binaries, numberedBinary{id: d.binaryID(row)})
		d.binary(uint32(len(d.binaries))) // it is listed even if it has no counts
	}
	d.addressCounts("hits", chunk.Hits, (*symbolmap.Binary).AddHit)
	d.addressCounts("branches not taken", chunk.NotTaken, (*symbolmap.Binary).AddNotTaken)
	for _, t := range chunk.Ranges {
		fill(d, "ranges", len(t.Count), &t.First, &t.Last)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			b.AddRange(symbolmap.Range{First: t.First[i], Last: t.Last[i]}, t.Count[i])
		}
	}
	d.branches("branches", chunk.Branches, (*symbolmap.Binary).AddBranch)
	d.branches("mispredicted branches", chunk.Mispredicted, (*symbolmap.Binary).AddMispredicted)
	if chunk.Stacks != nil {
		d.stacks(chunk.Stacks)
	}
}

func (d *Decoder) addressCounts(name string, tables []*pluginpb.Hits, add func(*symbolmap.Binary, uint64, uint64)) {
	for _, t := range tables {
		fill(d, name, len(t.Count), &t.Offset)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			add(b, t.Offset[i], t.Count[i])
		}
	}
}

func (d *Decoder) branches(name string, tables []*pluginpb.Branches, add func(*symbolmap.Binary, symbolmap.Branch, uint64)) {
	for _, t := range tables {
		fill(d, name, len(t.Count), &t.Source, &t.Target)
		for b, i := d.binary(t.Binary), 0; i < len(t.Count) && d.err == nil; i++ {
			add(b, symbolmap.Branch{From: t.Source[i], To: t.Target[i]}, t.Count[i])
		}
	}
}

func (d *Decoder) event(event symbolmap.Event) {
	if last := d.lastEvent; last != nil && !eventFollows(event, *last) {
		d.outOfOrder("events")
	}
	if d.err == nil {
		d.lastEvent = &event
		d.recording.AddEvent(event)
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
	b := &d.binaries[number-1]
	if b.recording != d.recording {
		b.recording, b.counts = d.recording, d.recording.Binary(b.id)
	}
	return b.counts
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
		d.recording.AddStack(stack, t.Count[i])
	}
}
