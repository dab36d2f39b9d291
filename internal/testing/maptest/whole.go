package maptest

import (
	"pgregory.net/rapid"

	"github.com/profconv/profconv/symbolmap"
)

// Whole generates settled maps with any of the parts that version 1 of the schema holds.
func Whole() *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		m, coin := &symbolmap.Map{}, func() bool { return rapid.Bool().Draw(t, "coin") }
		if coin() {
			kind := SampleKind{Probes: coin(), Contexts: coin(), Attributes: true, Extras: true, GUIDs: true, Huge: true}
			m.Samples = Samples(kind).Draw(t, "samples").Samples
		}
		if coin() {
			m.Counters = Counters(symbolmap.CounterKind(rapid.IntRange(0, 127).Draw(t, "kind"))).Draw(t, "counters").Counters
		}
		if coin() {
			drawAddresses(t, &m.Addresses)
		}
		m.Settle()
		return m
	})
}

func drawAddresses(t *rapid.T, a *symbolmap.Addresses) {
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "choice") }
	number := func() uint64 { return rapid.Uint64().Draw(t, "number") }
	for range upTo(3) {
		a.AddEvent(symbolmap.Event{Name: []string{"cycles", "", "\xff"}[upTo(2)], Samples: number(), Branches: upTo(1) == 1, Counted: upTo(1) == 1})
	}
	binaries := []*symbolmap.Binary{nil}
	for _, path := range []string{"", "/bin/a", "/lib/\xff.so"}[upTo(2):] {
		b := a.Binary(symbolmap.BinaryID{Path: path, BuildID: []string{"", "00ff"}[upTo(1)], Origin: symbolmap.Origin(upTo(4))})
		binaries = append(binaries, b)
		for range upTo(3) {
			x, y := number(), number()
			b.AddHit(x, number())
			b.AddRange(symbolmap.Range{First: min(x, y), Last: max(x, y)}, number())
			b.AddBranch(symbolmap.Branch{From: x, To: y}, number())
		}
	}
	address := func() symbolmap.Address {
		return symbolmap.Address{Binary: binaries[upTo(len(binaries)-1)], Offset: number()}
	}
	for range upTo(3) {
		var stack symbolmap.Stack
		for range upTo(3) {
			stack.Frames = append(stack.Frames, address())
		}
		for range upTo(2) {
			stack.Jumps = append(stack.Jumps, symbolmap.Jump{From: address(), To: address()})
		}
		a.AddStack(stack, number())
	}
}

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
