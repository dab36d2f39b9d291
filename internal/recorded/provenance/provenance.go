// Package provenance notes in a map which recording it came from.
package provenance

import (
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

// Source returns that of one recording in one binary. The time is in seconds since 1970, or zero if the recording does not say.
func Source(id symbolmap.BinaryID, event string, samples, time uint64) symbolmap.Source {
	return symbolmap.Source{Name: objfile.BaseName(id.Path), BuildID: id.BuildID, Event: event, Recordings: 1, Samples: samples, Oldest: time, Newest: time}
}

// Note adds a source for each binary that has samples to the map of one recording, which must not be weighted yet.
// Where counts are not one for each sample, the binaries share the samples in proportion.
func Note(m *symbolmap.Map, time uint64) {
	var event string
	var samples uint64
	for e := range m.Addresses.Events() {
		if e.Counted {
			if samples = symbolmap.Add(samples, e.Samples); event == "" {
				event = e.Name
			}
		}
	}
	binaries := slices.Collect(m.Addresses.Binaries())
	hits, branches := make([]uint64, len(binaries)), make([]uint64, len(binaries))
	for i, b := range binaries {
		hits[i], _, branches[i] = b.Totals()
	}
	weights := hits
	if sum(hits) == 0 {
		weights = branches
	}
	var before, shared uint64
	total := max(sum(weights), samples, 1)
	for i, b := range binaries {
		before = symbolmap.Add(before, weights[i])
		if upTo := weight.Part(samples, before, total); upTo > shared {
			m.Provenance.Add(Source(b.ID(), event, upTo-shared, time))
			shared = upTo
		}
	}
	if shared < samples {
		m.Provenance.Add(Source(symbolmap.BinaryID{}, event, samples-shared, time))
	}
}

func sum(counts []uint64) (total uint64) {
	for _, n := range counts {
		total = symbolmap.Add(total, n)
	}
	return total
}
