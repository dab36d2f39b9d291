package pprof

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// column is a sample type of the output.
type column int

const (
	samplesColumn column = iota
	callsColumn
	columns
)

// builder collects a profile. Ids follow the order of first use, so equal maps give equal bytes.
type builder struct {
	// forGo asks for one sample type, in which Go finds the call edges.
	forGo   bool
	profile profile.Profile

	functions map[frames.Function]*profile.Function
	locations map[string]*profile.Location
	stacks    map[string]int
	values    [][columns]uint64 // by sample
	key       []byte
}

func newBuilder(forGo bool) *builder {
	return &builder{forGo: forGo, functions: map[frames.Function]*profile.Function{}, locations: map[string]*profile.Location{}, stacks: map[string]int{}}
}

func (b *builder) function(f frames.Function) *profile.Function {
	known := b.functions[f]
	if known == nil {
		// pprof demangles a name that equals the system's.
		known = &profile.Function{ID: uint64(len(b.functions) + 1), Name: f.Name, SystemName: f.Name, Filename: f.File, StartLine: f.Start}
		b.functions[f], b.profile.Function = known, append(b.profile.Function, known)
	}
	return known
}

// location takes frames innermost first. The mapping may be nil.
func (b *builder) location(mapping *profile.Mapping, address uint64, inlined ...frames.Frame) *profile.Location {
	var mappingID uint64
	if mapping != nil {
		mappingID = mapping.ID
	}
	key := binary.AppendUvarint(binary.AppendUvarint(b.key[:0], address), mappingID)
	lines := make([]profile.Line, len(inlined))
	for i, f := range inlined {
		lines[i] = profile.Line{Function: b.function(f.Function), Line: f.Line}
		key = binary.AppendVarint(binary.AppendUvarint(key, lines[i].Function.ID), f.Line)
	}
	b.key = key
	known := b.locations[string(key)]
	if known == nil {
		known = &profile.Location{ID: uint64(len(b.locations) + 1), Mapping: mapping, Address: address, Line: lines}
		b.locations[string(key)], b.profile.Location = known, append(b.profile.Location, known)
	}
	return known
}

// add counts a stack, innermost first. It keeps no reference to the slice.
func (b *builder) add(c column, n uint64, stack ...*profile.Location) {
	if n == 0 {
		return
	}
	if b.forGo {
		c = samplesColumn
	}
	b.key = b.key[:0]
	for _, l := range stack {
		b.key = binary.AppendUvarint(b.key, l.ID)
	}
	i, known := b.stacks[string(b.key)]
	if !known {
		i = len(b.values)
		b.stacks[string(b.key)], b.values = i, append(b.values, [columns]uint64{})
		b.profile.Sample = append(b.profile.Sample, &profile.Sample{Location: slices.Clone(stack)})
	}
	b.values[i][c] = symbolmap.Add(b.values[i][c], n)
}

// addCall counts calls from the top of a stack. Go sees no edge between equal frames at one address,
// so the callee gets another address than the caller's zero.
func (b *builder) addCall(n uint64, callee frames.Function, caller ...*profile.Location) {
	if n == 0 {
		return
	}
	var address uint64
	if b.forGo {
		address = 1
	}
	entry := b.location(nil, address, frames.Frame{Function: callee, Line: callee.Start})
	b.add(callsColumn, n, append([]*profile.Location{entry}, caller...)...)
}

// edgeWeight returns the weight of the samples in which Go finds a call that it can place.
func (b *builder) edgeWeight() (weight uint64) {
	for i, s := range b.profile.Sample {
		lines := s.Location[0].Line
		if len(s.Location) > 1 {
			lines = slices.Concat(lines, s.Location[1].Line)
		}
		if len(lines) > 1 && slices.ContainsFunc(lines[1:], func(l profile.Line) bool { return l.Function.StartLine > 0 }) {
			weight = symbolmap.Add(weight, b.values[i][samplesColumn])
		}
	}
	return weight
}

// finish fills in the values. Readers add them up in 63 bits, so larger ones are scaled down together.
func (b *builder) finish(env *plugins.Env) *profile.Profile {
	p := &b.profile
	p.PeriodType, p.Period, p.DefaultSampleType = &profile.ValueType{Type: "samples", Unit: "count"}, 1, "samples"
	for c, name := range [columns]string{"samples", "calls"} {
		var high, low uint64
		for _, values := range b.values {
			var carry uint64
			low, carry = bits.Add64(low, values[c], 0)
			high += carry
		}
		if column(c) != samplesColumn && high|low == 0 {
			continue
		}
		shift := 0
		if high > 0 || low > math.MaxInt64 {
			shift = bits.Len64(high) + 2
			env.Warnf("counts-scaled", 1, "the counts are too large for pprof, so all are divided by %d; scale the profile down first", uint64(1)<<shift)
		}
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: "count"})
		for i, s := range p.Sample {
			n := b.values[i][c]
			s.Value = append(s.Value, int64(max(n>>shift, min(n, 1))))
		}
	}
	return p
}
