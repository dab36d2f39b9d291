package mapcodec

import (
	"strings"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// Version1Parts are the parts that version 1 of the schema holds.
const Version1Parts = symbolmap.SamplesPart | symbolmap.CountersPart | symbolmap.AddressesPart

// EncodeVersion1 is [Encode] for a map of [Version1Parts] that was settled with a choice among its versions.
// It leaves out what [BeyondVersion1] names.
func EncodeVersion1(m *symbolmap.Map, emit func(*pluginpb.Chunk) error) error {
	return (&encoder{emit: emit, version1: true}).encode(m)
}

// BeyondVersion1 lists in words what [EncodeVersion1] leaves out of a map, or returns "".
func BeyondVersion1(m *symbolmap.Map) string {
	var mispredicted, notTaken bool
	for b := range m.Addresses.Binaries() {
		b.Mispredicted()(func(symbolmap.Branch, uint64) bool { mispredicted = true; return false })
		b.NotTaken()(func(uint64, uint64) bool { notTaken = true; return false })
	}
	var vtables, uniform bool
	for root := range m.Samples.Roots() {
		for s := range root.Tree() {
			vtables = vtables || s.VTables() != nil
		}
	}
	for f := range m.Counters.Functions() {
		uniform = uniform || len(f.Uniform) > 0
	}
	var lost []string
	for _, extra := range []struct {
		name    string
		present bool
	}{
		{"the provenance", m.Provenance.Len() > 0},
		{"the mark of stacks without lines", m.Samples.NoLines},
		{"the sampling period", m.Addresses.Period() != 0},
		{"the counts of mispredicted branches", mispredicted},
		{"the counts of branches not taken", notTaken},
		{"the counts of vtables", vtables},
		{"the uniformity of GPU code", uniform},
	} {
		if extra.present {
			lost = append(lost, extra.name)
		}
	}
	return strings.Join(lost, " and ")
}
