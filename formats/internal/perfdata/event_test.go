package perfdata

import (
	"errors"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/plugins"
)

// several gives event i samples[i] samples at the offset 0x1000+i.
func several(events []testEvent, samples ...int) *builder {
	b := newBuilder(events...)
	b.mmap(1, 7, 0x500000, "/app")
	for i, n := range samples {
		for range n {
			b.sample(testSample{event: i, time: 2, pid: 7, ip: 0x500000 + uint64(i), branches: [][3]uint64{{0x500020, 0x500030}}})
		}
	}
	return b
}

func named(names ...string) (events []testEvent) {
	for _, name := range names {
		events = append(events, testEvent{name: name, fields: basicFields | sampleID})
	}
	return events
}

func TestBranchStacksBeatMoreSamples(t *testing.T) {
	b := several([]testEvent{{name: "cycles", fields: basicFields | sampleIdentifier | sampleCPU}, {name: "taken", fields: branchFields | sampleIdentifier}}, 5, 2)
	outcome := b.read(t, "")
	outcome.Expect(t, "event hit tally", "event taken x2 branches counted", "event cycles x5", "hit /app 1001 x2", "tally samples counted x2", "tally samples of other events x5")
	outcome.ExpectText(t, "taken is counted, as it has branch stacks")
	b.read(t, "event=cycles").Expect(t, "hit branch note", "hit /app 1000 x5")
}

func TestHybridEventsAreOne(t *testing.T) {
	b := several(named("cpu_core/cycles/u", "cpu_atom/cycles/u", "cpu_core/instructions/u", "dummy"), 2, 3, 4)
	both := []string{"hit /app 1000 x2", "hit /app 1001 x3"}
	outcome := b.read(t, "")
	outcome.Expect(t, "hit", both...)
	outcome.ExpectText(t, "cycles:u is counted, as it has the most samples")
	b.read(t, "event=cycles").Expect(t, "hit", both...)
	b.read(t, "event=cpu_atom/cycles/u").Expect(t, "hit", both[1])
	perftest.ExpectError(t, readError(t, "event=dummy", stream(b.pipe())), "dummy has no samples")

	several(named("faults/period=1/", "cycles/period=1/"), 2, 3).read(t, "").Expect(t, "hit", both[1])
	several(named("cpu_core/event=0xc4/", "cpu_atom/event=0xc4/"), 2, 3).read(t, "").Expect(t, "hit", both[1])
}

func TestWrongEventName(t *testing.T) {
	data := several(named("cycles:u", "cycles:k"), 1, 2).pipe()
	for _, name := range []string{"cycles", "cyc"} {
		err := readError(t, "event="+name, stream(data))
		if perftest.ExpectError(t, err, "choose among cycles:u (1 sample), cycles:k (2 samples)"); !errors.Is(err, plugins.ErrUsage) {
			t.Errorf("%v is no error of usage", err)
		}
	}
}

func TestEventsAreListedWithoutSamples(t *testing.T) {
	several(named("cycles", "")).read(t, "").Expect(t, everything, "event cycles x0")
	several(named("a", "b")).read(t, "").Expect(t, everything, "event a x0", "event b x0")
}

func TestSampleOfNoEvent(t *testing.T) {
	b := several(named("a", "b", "c"), 2, 0, 1)
	b.events = b.events[:2]
	b.read(t, "").Expect(t, "event tally", "event a x2 counted", "event (unknown) x1", "event b x0", "tally samples counted x2", "tally samples of no known event x1")
}

func TestHardwareTraces(t *testing.T) {
	for kind, name := range map[uint32]string{1: "Intel PT", 3: "CoreSight"} {
		b := several(named("trace"))
		b.add(recordAuxtraceInfo, 0, kind, uint32(0))
		err := readError(t, "", stream(b.file()))
		perftest.ExpectError(t, err, name+" trace and no samples")
		perftest.ExpectError(t, err, "perf inject --itrace=")
		b.hit(2, 7, 0x500000)
		b.read(t, "").ExpectText(t, name+" trace in the recording is not decoded")
	}
}

func TestBranchStacksThatGiveNoRanges(t *testing.T) {
	const anyCall, conditional = 1 << 4, 1 << 10
	for _, filter := range []uint64{anyCall, conditional | anyCall} {
		b := several([]testEvent{{name: "cycles", fields: branchFields, branchType: filter}}, 2)
		b.read(t, "").Expect(t, "event hit branch warning", "event cycles x2 counted", "hit /app 1000 x2", "warning filtered-branches x2")
	}
	b := several([]testEvent{{name: "cycles", fields: branchFields}})
	b.hit(2, 7, 0x500000)
	b.read(t, "").Expect(t, "event warning", "event cycles x1 counted", "warning empty-branch-stacks x1")
}

func TestWrongPathInBothByteOrders(t *testing.T) {
	for _, big := range []bool{false, true} {
		b := newBuilder(testEvent{name: "cycles", fields: branchFields})
		b.big = big
		b.mmap(1, 7, 0x500000, "/app")
		flags := func(speculation uint64) uint64 { return b.bitField(speculation, 24, 2) | b.bitField(0xffff, 4, 16) }
		b.sample(testSample{time: 2, pid: 7, ip: 0x500030, branches: [][3]uint64{
			{0x500020, 0x500030, flags(3)}, {0x500018, 0x500200, flags(1)}, {0x500100, 0x500010, flags(2)},
		}})
		b.read(t, "").Expect(t, "range tally", "range /app 1010-1020 x1", "tally branches dropped: wrong path x1", "tally samples counted x1")
	}
}

func TestCallStacks(t *testing.T) {
	const kernel = 0xffffffff81000000
	const fields = basicFields | sampleCallchain
	calls := [][3]uint64{{0x500100, 0x500000}, {0x500200, 0x5000f0}}
	for name, c := range map[string]struct {
		event  testEvent
		sample testSample
		want   string
	}{
		"through the kernel": {
			testEvent{fields: fields}, testSample{mode: modeKernel, ip: kernel + 1, chain: []uint64{contextKernel, kernel + 1, kernel + 2, contextUser, 0x500003, 0x99}},
			"stack [kernel.kallsyms]@_text+1 [kernel.kallsyms]@_text+2 /app+1003 ? x1",
		},
		"precise leaf": {testEvent{fields: fields}, testSample{ip: 0x500001, chain: []uint64{contextUser, 0x500002, 0x500003}}, "stack /app+1001 /app+1003 x1"},
		"only the user's part": {
			testEvent{fields: fields}, testSample{mode: modeKernel, ip: kernel + 1, chain: []uint64{contextUser, 0x500002}},
			"stack [kernel.kallsyms]@_text+1 /app+1002 x1",
		},
		"deferred": {
			testEvent{fields: fields}, testSample{mode: modeKernel, ip: kernel + 1, chain: []uint64{contextKernel, kernel + 1, contextDeferred, 0x500002}},
			"stack [kernel.kallsyms]@_text+1 x1",
		},
		"with branches": {
			testEvent{fields: fields | sampleBranchStack}, testSample{ip: 0x500000, chain: []uint64{contextUser, 0x500000, 0x500105}, branches: calls},
			"stack /app+1000 /app+1105 /app+1100->/app+1000 /app+1200->/app+10f0 x1",
		},
		"lbr": {
			testEvent{fields: fields | sampleBranchStack, branchType: branchCallStack}, testSample{ip: 0x500008, chain: []uint64{contextUser, 0x500008, 0x77}, branches: calls},
			"stack /app+1008 /app+1101 /app+1201 x1",
		},
		"dwarf": {testEvent{fields: fields | sampleUserStack}, testSample{ip: 0x500008}, "stack /app+1008 x1"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuilder(c.event)
			b.mmapKernel(kernel, 0x1000, kernel, "[kernel.kallsyms]_text")
			b.mmap(1, 7, 0x500000, "/app")
			c.sample.time, c.sample.pid = 2, 7
			b.sample(c.sample)
			outcome := b.read(t, "")
			outcome.Expect(t, "stack warning", c.want)
			b.read(t, "no-stacks").Expect(t, "hit range branch stack", outcome.Select("hit range branch")...)
			switch name {
			case "lbr":
				outcome.Expect(t, "range branch")
			case "dwarf":
				outcome.ExpectText(t, "are not unwound")
			}
		})
	}
}
