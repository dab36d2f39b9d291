package maptest

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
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

// Diff returns how two settled maps differ in any field, private ones too, or "" if they do not.
func Diff(want, got *symbolmap.Map) string {
	private := cmp.Options{cmp.Exporter(func(reflect.Type) bool { return true }), cmpopts.EquateEmpty()}
	return cmp.Diff(want, got, private,
		cmpopts.IgnoreFields(symbolmap.Samples{}, "roots"), // in the order in which they came
		cmp.Transformer("dump", dumpAddresses),
		cmp.Transformer("heap", func(a symbolmap.Allocations[symbolmap.HeapFrame]) []string { return dumpAllocations(&a, a.Frame) }),
		cmp.Transformer("raw", func(a symbolmap.Allocations[symbolmap.HeapAddress]) []string { return dumpAllocations(&a, a.Frame) })) +
		cmp.Diff(slices.Collect(want.Samples.Roots()), slices.Collect(got.Samples.Roots()), private)
}

// dumpAddresses hides only the order in which the binaries were added.
func dumpAddresses(addresses symbolmap.Addresses) string {
	var out strings.Builder
	place := func(address symbolmap.Address) {
		if address.Binary != nil {
			fmt.Fprintf(&out, " %#v+%d", address.Binary.ID(), address.Offset)
		}
		out.WriteString(",")
	}
	for a := range addresses.Versions() {
		fmt.Fprintf(&out, "period %d, events %#v\n", a.Period(), slices.Collect(a.Events()))
		for b := range a.Binaries() {
			fmt.Fprintf(&out, "%#v\n%v\n%v\n%v\n%v\n%v\n", b.ID(), maps.Collect(b.Hits()), maps.Collect(b.Ranges()),
				maps.Collect(b.Branches()), maps.Collect(b.Mispredicted()), maps.Collect(b.NotTaken()))
		}
		for stack, n := range a.Stacks() {
			for _, frame := range stack.Frames {
				place(frame)
			}
			for _, jump := range stack.Jumps {
				out.WriteString(" jump")
				place(jump.From)
				place(jump.To)
			}
			fmt.Fprintln(&out, " count", n)
		}
	}
	return out.String()
}

// Version1 returns a map that uses everything that version 1 of the schema holds.
// It is the content of a permanent fixture, so it never changes.
func Version1() *symbolmap.Map {
	m := &symbolmap.Map{}
	version1Samples(&m.Samples)
	version1Counters(&m.Counters)
	version1Addresses(&m.Addresses)
	m.Settle()
	return m
}

func version1Samples(s *symbolmap.Samples) {
	at := func(offset, discriminator uint32) symbolmap.Position {
		return symbolmap.Position{Offset: offset, Discriminator: discriminator}
	}
	s.Probes, s.Contexts, s.FlowSensitive, s.Partial, s.PreInlined = true, true, true, true, true
	main := s.Root("main")
	main.Total, main.Head, main.Checksum = 1000, 1, math.MaxUint64-7
	main.AddCount(at(1, 0), 0)
	main.AddCount(at(2, math.MaxUint32), 300)
	main.AddTarget(at(3, 1), "_Z5parsev", 40)
	main.AddTarget(at(3, 1), symbolmap.NameOfGUID(42), 2)
	inlined := main.Inline(at(4, 2), "not-utf8-\xff")
	inlined.Total, inlined.Checksum, inlined.Attributes = 500, 77, symbolmap.WasInlined
	inlined.Inline(at(1, 0), "leaf").AddCount(at(1, 0), 500)
	main.Inline(at(5, 0), "leaf").Total = 9
	parse := s.Root("_Z5parsev", symbolmap.Frame{Name: "start", At: at(9, 0)}, symbolmap.Frame{Name: "main", At: at(3, 1)})
	parse.Total, parse.Head, parse.Attributes = 80, 40, symbolmap.ShouldBeInlined|symbolmap.DuplicatedIntoBase
	s.List("main")
	s.List("never_ran")
}

func version1Counters(c *symbolmap.Counters) {
	c.Kind, c.Version, c.OmittedTraces = symbolmap.IRLevel|symbolmap.Temporal, 12, 3
	c.Add(&symbolmap.Function{
		Name: "main", Hash: 0x1234, Counts: []uint64{1, 0, 1 << 40}, Bitmap: []byte{0x05, 0x80},
		Sites: [symbolmap.ValueKinds][]symbolmap.Site{
			symbolmap.CallTargets: {{{Value: symbolmap.GUID("callee"), Count: 7}, {Value: 0, Count: 9}}, {}},
			symbolmap.MemOpSizes:  {{{Value: 16, Count: 4}}},
			symbolmap.VTables:     {{{Value: symbolmap.GUID("_ZTV4Base"), Count: 16}}},
		},
	})
	c.Add(&symbolmap.Function{Name: "a.c;hot", Hash: 1, Counts: []uint64{0}, Pseudo: symbolmap.PseudoHot})
	for range 2 {
		c.AddTrace(symbolmap.Trace{Weight: 5, Functions: []uint64{symbolmap.GUID("main"), symbolmap.GUID("callee")}})
	}
	c.AddBuildID("0123456789abcdef")
	c.AddTargetName(symbolmap.CallTargets, "callee")
	c.AddTargetName(symbolmap.MemOpSizes, "size")
	c.AddTargetName(symbolmap.VTables, "_ZTV4Base")
}

func version1Addresses(a *symbolmap.Addresses) {
	a.AddEvent(symbolmap.Event{Name: "cycles:u", Samples: 12, Branches: true, Counted: true})
	a.AddEvent(symbolmap.Event{Name: "dummy"})
	app := a.Binary(symbolmap.BinaryID{Path: "/opt/app", BuildID: "0123456789abcdef"})
	kernel := a.Binary(symbolmap.BinaryID{Path: "[kernel.kallsyms]", Origin: symbolmap.KernelStext})
	app.AddHit(0x1010, 11)
	kernel.AddHit(0x40, 1)
	app.AddRange(symbolmap.Range{First: 0x1000, Last: 0x1020}, 30)
	app.AddBranch(symbolmap.Branch{From: 0x1020, To: 0x1000}, 29)
	app.AddBranch(symbolmap.Branch{From: symbolmap.External, To: 0x1000}, 1)
	a.AddStack(symbolmap.Stack{
		Frames: []symbolmap.Address{{Binary: kernel, Offset: 0x40}, {Binary: app, Offset: 0x1015}, {}},
		Jumps:  []symbolmap.Jump{{From: symbolmap.Address{Binary: app, Offset: 0x1020}, To: symbolmap.Address{Binary: app, Offset: 0x1000}}},
	}, 6)
}
