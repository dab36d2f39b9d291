package pprof

import (
	"encoding/hex"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/symbolmap"
)

// identify names the binary of a mapping. Without a mapping, or with one that has no extent, addresses are the linker's.
func identify(m *profile.Mapping) symbolmap.BinaryID {
	if m == nil {
		return symbolmap.BinaryID{Origin: symbolmap.AddressZero}
	}
	id := symbolmap.BinaryID{Path: strings.TrimSuffix(m.File, objfile.DeletedMark)}
	if raw, err := hex.DecodeString(m.BuildID); err == nil && strings.Trim(m.BuildID, "0") != "" {
		id.BuildID = hex.EncodeToString(raw)
	}
	switch anchor, isKernel := strings.CutPrefix(m.File, objfile.KernelPath); {
	case isKernel && anchor == "_stext":
		id.Path, id.Origin = objfile.KernelPath, symbolmap.KernelStext
	case isKernel:
		id.Path, id.Origin = objfile.KernelPath, symbolmap.KernelText
	case m.Start == 0 && m.Offset == 0 && (m.Limit == 0 || id.Path == ""):
		id.Origin = symbolmap.AddressZero
	}
	return id
}

func isAnonymous(m *profile.Mapping) bool { return m == nil || m.File == "" && m.BuildID == "" }

func isFile(m *profile.Mapping) bool { return !isAnonymous(m) && !objfile.IsPseudoPath(m.File) }

// isPlaced reports whether a location is an address in some binary. If no mapping has a name, it is the one that the user gives.
func (r *reader) isPlaced(l *profile.Location) bool {
	switch m := l.Mapping; {
	case l.Address == 0:
		return false
	case m != nil && m.Limit != 0 && (l.Address < m.Start || l.Address >= m.Limit):
		return false
	case isAnonymous(m):
		return !r.namesMappings
	}
	return true
}

// events returns the chosen sample type, and the other events of perf_to_profile.
func (r *reader) events() []symbolmap.Event {
	var events []symbolmap.Event
	chosen := r.profile.SampleType[r.index].Type
	for i, t := range r.profile.SampleType {
		if event, isPerf := strings.CutSuffix(t.Type, perfSamples); i == r.index || isPerf && !strings.HasPrefix(chosen, event+"_") {
			events = append(events, symbolmap.Event{Name: eventOf(t), Samples: totalOf(r.profile, i), Counted: i == r.index})
			if last := &events[len(events)-1]; last.Counted && r.periods.mean() > 0 {
				last.Unit, last.Periods = r.periods.unit, r.periods.sum
			}
			if i != r.index {
				r.env.Tally("samples", "of other events", totalOf(r.profile, i))
			}
		}
	}
	return events
}

func (r *reader) readAddresses(addresses *symbolmap.Addresses, events []symbolmap.Event) {
	for _, event := range events {
		addresses.AddEvent(event)
	}
	places := map[*profile.Location]symbolmap.Address{}
	var (
		stack             symbolmap.Stack
		counted, unmapped uint64
	)
	for _, s := range r.profile.Sample {
		stack.Frames = stack.Frames[:0]
		for i, l := range interrupted(s.Location) {
			place, known := places[l]
			if !known {
				place = r.place(addresses, l)
				places[l] = place
			}
			if i > 0 && place.Binary != nil {
				place.Offset++ // every producer has stepped back from the return address into the call
			}
			stack.Frames = append(stack.Frames, place)
		}
		n := r.value(s)
		if leaf := stack.Frames[0]; leaf.Binary != nil {
			leaf.Binary.AddHit(leaf.Offset, n)
			counted = symbolmap.Add(counted, n)
		} else {
			unmapped = symbolmap.Add(unmapped, n)
		}
		if len(stack.Frames) > 1 {
			addresses.AddStack(stack, n)
		}
	}
	r.env.Tally(r.unit, "counted", counted)
	r.env.Tally(r.unit, "outside any mapping", unmapped)
}

func (r *reader) place(addresses *symbolmap.Addresses, l *profile.Location) symbolmap.Address {
	if !r.isPlaced(l) {
		return symbolmap.Address{}
	}
	id, offset := offsetOf(l)
	return symbolmap.Address{Binary: addresses.Binary(id), Offset: offset}
}

// offsetOf takes a location that is placed.
func offsetOf(l *profile.Location) (symbolmap.BinaryID, uint64) {
	id, offset := identify(l.Mapping), l.Address
	switch id.Origin {
	case symbolmap.FileStart:
		offset += l.Mapping.Offset - l.Mapping.Start
	case symbolmap.KernelText, symbolmap.KernelStext:
		offset -= l.Mapping.Start
	}
	return id, offset
}
