package maptest

import (
	"fmt"
	"math"

	"github.com/profconv/profconv/symbolmap"
)

// Version2 returns a map that uses everything that version 2 of the schema holds.
// It is the content of a permanent fixture, so it never changes.
func Version2() *symbolmap.Map {
	m := &symbolmap.Map{}
	version1Samples(&m.Samples)
	version1Counters(&m.Counters)
	version1Addresses(&m.Addresses)
	other := m.Samples.Root("main").Version(5)
	other.Total = 2000
	other.Inline(symbolmap.Position{Offset: 4}, "leaf").Version(6).Total = 70
	other.Inline(symbolmap.Position{Offset: 4}, "leaf").Version(7).Total = 30
	m.Counters.Add(&symbolmap.Function{Name: "main", Hash: 0x1234, Counts: []uint64{8}})
	version2Heap(&m.Heap)
	raw, binary := &m.HeapAddresses, symbolmap.BinaryID{Path: "/opt/app", BuildID: "0123456789abcdef", Origin: symbolmap.AddressZero}
	stack := raw.Stack(raw.Intern(symbolmap.HeapAddress{Binary: binary, Offset: 0x1104}), raw.Intern(symbolmap.HeapAddress{Binary: binary, Offset: 0x1014}))
	raw.Add(symbolmap.HeapSite{Stack: stack}, version2Stats())
	m.Provenance.Add(symbolmap.Source{
		Name: "app", BuildID: "0123456789abcdef", Event: "branches", Recordings: 2, Samples: 4, Oldest: 1_700_000_000, Newest: 1_700_000_060,
	})
	m.Provenance.Omitted = symbolmap.Source{Recordings: 1, Samples: 12, Oldest: 1_600_000_000, Newest: 1_600_000_000}
	if err := m.Merge(version2Recording()); err != nil {
		panic(fmt.Sprint("the fixture does not mix: ", err))
	}
	m.SettleWith(symbolmap.Choice{KeepAll: true})
	return m
}

func version2Recording() *symbolmap.Map {
	m := &symbolmap.Map{}
	m.Addresses.AddEvent(symbolmap.Event{Name: "branches", Samples: 4, Branches: true, Counted: true, Unit: "events", Periods: 4000})
	m.Addresses.SetPeriod(500)
	app := m.Addresses.Binary(symbolmap.BinaryID{Path: "/opt/app", BuildID: "0123456789abcdef"})
	app.AddBranch(symbolmap.Branch{From: 0x1020, To: 0x1000}, 6)
	app.AddNotTaken(0x1020, 2)
	app.AddMispredicted(symbolmap.Branch{From: 0x1020, To: 0x1000}, 2)
	app.AddMispredicted(symbolmap.Branch{From: 0x1020, To: symbolmap.FallThrough}, 2)
	return m
}

func version2Stats() *symbolmap.HeapStats {
	stats := &symbolmap.HeapStats{Histogram: []uint64{3, 0, 1}}
	for field := symbolmap.AllocCount; field <= symbolmap.MaxLifetimeAccessDensity; field++ {
		stats.Set(field, 1<<(2*field))
	}
	return stats
}

func version2Heap(h *symbolmap.Heap) {
	main := h.Intern(symbolmap.HeapFrame{Function: h.AddName("main"), Offset: 3, Column: 9})
	inlined := h.Intern(symbolmap.HeapFrame{Function: h.AddName("leaf"), Offset: math.MaxUint16, Column: 1, Inlined: true})
	unnamed := h.Intern(symbolmap.HeapFrame{Function: 42, Offset: 1})
	h.Add(symbolmap.HeapSite{Stack: h.Stack(unnamed, inlined, main)}, version2Stats())
	var few symbolmap.HeapStats
	few.Set(symbolmap.AllocCount, 1)
	few.Set(symbolmap.TotalSize, 0)
	h.Add(symbolmap.HeapSite{Stack: h.Stack(main), Owner: 43}, &few)
	h.AddCallSite(symbolmap.HeapSite{Stack: h.Stack(inlined, main)}, 42)
	h.AddCallSite(symbolmap.HeapSite{Stack: h.Stack(unnamed), Owner: 43})
	h.AddDataAccess(symbolmap.DataAccess{Symbol: "table", Count: 5, Locations: []symbolmap.Location{{File: "a.c", Line: 7}}})
	h.AddDataAccess(symbolmap.DataAccess{Hash: 44, Cold: true})
}

// Only returns one part of [Version2].
func Only(part symbolmap.Parts) *symbolmap.Map {
	whole := Version2()
	return map[symbolmap.Parts]*symbolmap.Map{
		symbolmap.SamplesPart:       {Samples: whole.Samples},
		symbolmap.CountersPart:      {Counters: whole.Counters},
		symbolmap.AddressesPart:     {Addresses: whole.Addresses},
		symbolmap.HeapPart:          {Heap: whole.Heap},
		symbolmap.HeapAddressesPart: {HeapAddresses: whole.HeapAddresses},
	}[part]
}
