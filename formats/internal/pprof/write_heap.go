package pprof

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// heapColumns are the sample types of a heap profile. The first two have the names that Go gives them.
var heapColumns = []struct {
	name, unit string
	field      symbolmap.HeapField
	onlyCold   bool
}{
	{"alloc_objects", "count", symbolmap.AllocCount, false},
	{"alloc_space", "bytes", symbolmap.TotalSize, false},
	{"cold_objects", "count", symbolmap.AllocCount, true},
	{"cold_space", "bytes", symbolmap.TotalSize, true},
	{"lifetime", "milliseconds", symbolmap.TotalLifetime, false},
	{"accesses", "count", symbolmap.TotalAccessCount, false},
}

// heapProfile has one location for each inline chain. Its lines count from the start of their functions.
func heapProfile(env *plugins.Env, h *symbolmap.Heap) (*profile.Profile, error) {
	if h.Len() == 0 {
		return nil, errors.New("the heap profile has no allocation, and pprof holds nothing else of it; write memprof-yaml")
	}
	b, thresholds := newBuilder(false), memprof.DefaultThresholds()
	p, known, sums := &b.profile, make([]bool, len(heapColumns)), make([]int64, len(heapColumns))
	var clipped uint64
	for c := range memprof.Contexts(h) {
		sample, cold := &profile.Sample{Value: make([]int64, len(heapColumns))}, thresholds.OfStats(c.Stats) == memprof.Cold
		for stack := c.Stack; stack != 0; {
			var location *profile.Location
			stack, location = b.chainLocation(h, stack)
			sample.Location = append(sample.Location, location)
		}
		for i, column := range heapColumns {
			value, isKnown := c.Stats.Get(column.field)
			if known[i] = known[i] || isKnown; cold || !column.onlyCold {
				// Readers add up each column in 63 bits.
				sample.Value[i] = int64(min(value, uint64(math.MaxInt64-sums[i])))
				sums[i], clipped = sums[i]+sample.Value[i], clipped+min(value-uint64(sample.Value[i]), 1)
			}
		}
		p.Sample = append(p.Sample, sample)
	}
	env.Warnf("counter-overflow", clipped, "some totals are too large for pprof, and are cut; scale the profile down first")
	columns := len(heapColumns)
	if !known[columns-1] {
		columns-- // an indexed profile lacks the accesses as a rule
	}
	for _, column := range heapColumns[:columns] {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: column.name, Unit: column.unit})
	}
	for _, sample := range p.Sample {
		sample.Value = sample.Value[:columns]
	}
	p.PeriodType, p.Period, p.DefaultSampleType = &profile.ValueType{Type: "space", Unit: "bytes"}, 1, "alloc_space"
	if len(h.Names()) == 0 {
		env.Warnf("hashed-names", 1, "the heap profile knows its functions only by GUID; for their names, %v", plugins.Remedy{Setting: "binary", Text: "give the program with --binary"})
	}
	var data uint64
	for range h.DataAccesses() {
		data++
	}
	env.Warnf("data-accesses-dropped", data, "pprof cannot hold accesses to static data, so they are left out; memprof-yaml can")
	return p, nil
}

// chainLocation returns the callers of the innermost inline chain of a stack, and the location of that chain.
func (b *builder) chainLocation(h *symbolmap.Heap, stack symbolmap.StackID) (symbolmap.StackID, *profile.Location) {
	callers := stack
	b.key = b.key[:0]
	for frame := range memprof.Chain(h, stack) {
		b.key = binary.AppendUvarint(b.key, uint64(frame))
		callers, _ = h.Pop(callers)
	}
	location := b.locations[string(b.key)]
	if location == nil {
		location = &profile.Location{ID: uint64(len(b.locations) + 1)}
		for id := range memprof.Chain(h, stack) {
			f := h.Frame(id)
			location.Line = append(location.Line, profile.Line{Function: b.function(frames.Function{Name: h.Name(f.Function)}), Line: int64(f.Offset), Column: int64(f.Column)})
		}
		b.locations[string(b.key)], b.profile.Location = location, append(b.profile.Location, location)
	}
	return callers, location
}
