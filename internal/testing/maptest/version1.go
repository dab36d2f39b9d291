package maptest

import (
	"math"

	"github.com/profconv/profconv/symbolmap"
)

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
