package maptest

import (
	"fmt"
	"math"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/symbolmap"
)

// Shards generates maps that all mix with each other, and that keep all versions: of sampled functions,
// of instrumented ones, and of recordings. They have any of the parts.
func Shards() *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		m, coin := &symbolmap.Map{}, func() bool { return rapid.Bool().Draw(t, "coin") }
		add := func(other *symbolmap.Map) {
			if err := m.Merge(other); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			if coin() {
				add(Samples(SampleKind{Probes: true, Conflicts: true, GUIDs: true}).Draw(t, "samples"))
			}
			if coin() {
				add(Counters(symbolmap.IRLevel).Draw(t, "counters"))
			}
			if coin() {
				add(drawRecording(t))
			}
			if coin() {
				add(Heap().Draw(t, "heap"))
			}
		}
		m.SettleWith(symbolmap.Choice{KeepAll: true})
		return m
	})
}

// drawRecording has branch stacks, so that its event and its period may be any.
func drawRecording(t *rapid.T) *symbolmap.Map {
	upTo := func(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(t, "number") }
	m, period := &symbolmap.Map{}, []uint64{0, 1, 6, 10, 1009}[upTo(4)]
	event := symbolmap.Event{Name: []string{"cycles", "cycles:u", "branches"}[upTo(2)], Samples: 1 + upTo(9), Branches: true, Counted: true}
	event.LoneBranches = upTo(1) == 1
	if period != 0 {
		event.Unit, event.Periods = "events", event.Samples*period*(1+upTo(2))
	}
	a := &m.Addresses
	a.AddEvent(event)
	a.SetPeriod(period)
	id := symbolmap.BinaryID{Path: []string{"/bin/a", "/bin/b"}[upTo(1)], BuildID: "00ff"}
	b := a.Binary(id)
	for range 1 + upTo(3) {
		branch := symbolmap.Branch{From: upTo(2), To: upTo(2)}
		b.AddHit(branch.From, upTo(50))
		b.AddRange(symbolmap.Range{First: branch.To, Last: 3}, upTo(50))
		b.AddBranch(branch, upTo(50))
		b.AddMispredicted(branch, upTo(5))
		b.AddNotTaken(branch.From, upTo(5))
		a.AddStack(symbolmap.Stack{Frames: []symbolmap.Address{{Binary: b, Offset: upTo(2)}, {}}}, upTo(5))
	}
	time := upTo(2) * (50_000 + upTo(3))
	m.Provenance.Add(symbolmap.Source{Name: id.Path[5:], BuildID: id.BuildID, Event: event.Name, Recordings: 1, Samples: event.Samples, Oldest: time, Newest: time})
	return m
}

// Heap generates maps with a heap part, heap addresses, or both. They are not settled. Frames are few, so that two maps overlap.
func Heap() *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "choice") }
		m := &symbolmap.Map{}
		h, raw := &m.Heap, &m.HeapAddresses
		function := func() uint64 {
			name := []string{"main", "_Z3foov", "größe"}[upTo(2)]
			if upTo(1) == 0 {
				return symbolmap.GUID(name)
			}
			return h.AddName(name)
		}
		site := func() (site symbolmap.HeapSite) {
			for range 1 + upTo(2) {
				site.Stack = h.Push(site.Stack, h.Intern(symbolmap.HeapFrame{Function: function(), Offset: uint32(upTo(1)), Column: 3, Inlined: upTo(3) == 3}))
			}
			if upTo(4) == 4 {
				site.Owner = function()
			}
			return site
		}
		stats := func() *symbolmap.HeapStats {
			s := &symbolmap.HeapStats{Histogram: rapid.SliceOfN(rapid.Uint64Range(0, 9), 0, 2).Draw(t, "histogram")}
			s.Set(symbolmap.AllocCount, uint64(1+upTo(9)))
			for range upTo(5) {
				s.Set(symbolmap.HeapField(2+upTo(23)), rapid.Uint64().Draw(t, "value"))
			}
			return s
		}
		kinds := 1 + upTo(2)
		for range (kinds & 1) * (1 + upTo(3)) {
			h.Add(site(), stats())
			h.AddCallSite(site(), []uint64{function(), function()}[upTo(2):]...)
			h.AddDataAccess(symbolmap.DataAccess{
				Symbol: []string{"", "table"}[upTo(1)], Hash: uint64(upTo(1)), Cold: upTo(1) == 1, Count: uint64(upTo(9)),
				Locations: []symbolmap.Location{{File: "b.c", Line: uint32(upTo(1))}, {File: "a.c"}}[upTo(2):],
			})
		}
		for range (kinds >> 1) * (1 + upTo(3)) {
			var stack symbolmap.StackID
			for range 1 + upTo(2) {
				binary := symbolmap.BinaryID{BuildID: []string{"01", "00ff"}[upTo(1)], Origin: symbolmap.AddressZero}
				stack = raw.Push(stack, raw.Intern(symbolmap.HeapAddress{Binary: binary, Offset: uint64(upTo(2))}))
			}
			raw.Add(symbolmap.HeapSite{Stack: stack}, stats())
		}
		return m
	})
}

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
