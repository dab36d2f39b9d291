package symbolmap_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/symbolmap"
)

func mergeAll(t *testing.T, inputs ...*symbolmap.Map) *symbolmap.Map {
	t.Helper()
	m := &symbolmap.Map{}
	for _, input := range inputs {
		if err := m.Merge(input); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

// release has f inlined in main and instrumented, each in the version of that release.
func release(number, weight uint64) *symbolmap.Map {
	m := &symbolmap.Map{}
	main := m.Samples.Root("main")
	f := main.Inline(symbolmap.Position{}, "f")
	main.Total, f.Total, f.Checksum = weight, weight, number
	m.Counters.Add(&symbolmap.Function{Name: "f", Counts: append(make([]uint64, number), weight)})
	return m
}

func TestVersionsStayUntilOneIsChosen(t *testing.T) {
	m := mergeAll(t, release(1, 60), release(2, 100))
	if diff := cmp.Diff(symbolmap.Losses{Undecided: true}, m.SettleWith(symbolmap.Choice{KeepAll: true})); diff != "" {
		t.Error(diff)
	}
	m = mergeAll(t, m, release(1, 60), release(3, 1))
	if diff := cmp.Diff(symbolmap.Losses{Checksums: []string{"f"}, Shapes: []string{"f"}}, m.Settle()); diff != "" {
		t.Error(diff)
	}
	const want = 60 + 60
	main := m.Samples.Find("main")
	if f := main.FindInlined(symbolmap.Position{}, "f"); main.Total != want || f.Total != want || m.Counters.Total() != want {
		t.Errorf("got %d, %d and %d, want %d", main.Total, f.Total, m.Counters.Total(), want)
	}
}

// sampledAt is a recording of one address with a fixed period, or an unknown one.
func sampledAt(event string, offset, samples, period uint64) *symbolmap.Map {
	m := &symbolmap.Map{}
	m.Addresses.AddEvent(symbolmap.Event{Name: event, Samples: samples, Periods: samples * period, Branches: true, Counted: true})
	m.Addresses.SetPeriod(period)
	m.Addresses.Binary(symbolmap.BinaryID{}).AddHit(offset, samples)
	return m
}

func TestASampleWeighsItsPeriod(t *testing.T) {
	type counts = map[uint64]uint64
	for name, test := range map[string]struct {
		inputs []*symbolmap.Map
		want   counts
	}{
		"one period":   {[]*symbolmap.Map{sampledAt("cycles", 1, 7, 1009), sampledAt("cycles:u", 2, 3, 1009)}, counts{1: 7, 2: 3}},
		"equal work":   {[]*symbolmap.Map{sampledAt("cycles", 1, 300, 1000), sampledAt("cycles", 2, 100, 3000)}, counts{1: 200, 2: 200}},
		"other events": {[]*symbolmap.Map{sampledAt("cycles", 1, 300, 1000), sampledAt("branches", 2, 100, 3000)}, counts{1: 300, 2: 100}},
		"one unknown": {
			[]*symbolmap.Map{sampledAt("cycles", 1, 300, 1000), sampledAt("cycles", 3, 50, 0), sampledAt("cycles", 2, 100, 3000)},
			counts{1: 200, 2: 200, 3: 50},
		},
	} {
		m := mergeAll(t, test.inputs...)
		before := m.Weight()
		for range 2 {
			m.Settle()
			if got := maps.Collect(m.Addresses.Binary(symbolmap.BinaryID{}).Hits()); !maps.Equal(got, test.want) || m.Weight() != before {
				t.Errorf("%s: got %v of the weight %d, want %v", name, got, before, test.want)
			}
		}
	}
}

// In frequency mode nearly every count is that of one sample. Rounded one by one, those of 0.4 would all vanish.
func TestSmallCountsKeepTheirShare(t *testing.T) {
	var m symbolmap.Map
	m.Addresses.AddEvent(symbolmap.Event{Name: "cycles", Samples: 200, Periods: 100*400 + 100*1600, Counted: true})
	m.Addresses.SetPeriod(1)
	b := m.Addresses.Binary(symbolmap.BinaryID{})
	for i := range uint64(100) {
		b.AddHit(i, 400)
		b.AddHit(100+i, 1600)
	}
	m.Settle()
	var sums [2]uint64
	for offset, n := range b.Hits() {
		sums[offset/100] += n
	}
	if sums != [2]uint64{40, 160} || m.Addresses.Period() != 1000 {
		t.Errorf("got %v with the period %d", sums, m.Addresses.Period())
	}
}

func TestProvenanceKeepsTheNewestInAnyOrder(t *testing.T) {
	const day, days = 24 * 60 * 60, 1100
	random := rand.New(rand.NewPCG(1, 2))
	var want []symbolmap.Source
	for i := range uint64(1024) {
		want = append(want, symbolmap.Source{Name: "app", Recordings: 2, Samples: 20, Oldest: (days - i) * day, Newest: (days-i)*day + day/2})
	}
	for _, hosts := range []int{1, 2, 7} {
		shards := make([]*symbolmap.Map, hosts)
		for i := range shards {
			shards[i] = &symbolmap.Map{}
		}
		for _, halfDay := range random.Perm(2 * days) {
			time := day + uint64(halfDay)*day/2
			shards[random.IntN(hosts)].Provenance.Add(symbolmap.Source{Name: "app", Recordings: 1, Samples: 10, Oldest: time, Newest: time})
		}
		m := mergeAll(t, shards...)
		total := symbolmap.Source{Recordings: 2 * days, Samples: 20 * days, Oldest: day, Newest: days*day + day/2}
		if !slices.Equal(want, slices.Collect(m.Provenance.Sources())) || m.Provenance.Total() != total || m.Parts() != 0 {
			t.Errorf("%d hosts: got %d sources and the total %+v", hosts, m.Provenance.Len(), m.Provenance.Total())
		}
	}
}

func TestPartsKnowWhatSymbolizationMakesOfThem(t *testing.T) {
	raw := symbolmap.AddressesPart | symbolmap.HeapAddressesPart
	if all := symbolmap.AllParts(); all.Unsymbolized() != raw || raw.Symbolized() != symbolmap.SamplesPart|symbolmap.HeapPart {
		t.Errorf("got %s and %s", all.Unsymbolized(), raw.Symbolized())
	}
}
