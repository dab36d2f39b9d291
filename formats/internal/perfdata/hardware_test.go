package perfdata

import (
	"fmt"
	"slices"
	"testing"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/symbolmap"
)

func firstEvent(outcome perftest.Outcome) symbolmap.Event {
	return slices.Collect(outcome.Map.Addresses.Events())[0]
}

func TestASampleWeighsItsPeriod(t *testing.T) {
	b := newBuilder(testEvent{name: "cycles", fields: branchFields | samplePeriod | sampleCallchain, flags: []int{flagFrequency}})
	b.mmap(1, 7, 0x500000, "/app")
	// The mean of the periods is 100.
	for _, s := range []struct{ offset, period uint64 }{{0, 300}, {0x10, 50}, {0x10, 20}, {0x10, 30}} {
		ip := 0x500000 + s.offset
		b.sample(testSample{time: 2, pid: 7, ip: ip, period: s.period, chain: []uint64{ip}, branches: [][3]uint64{{ip + 4, ip, perfcount.Mispredicted}, {ip + 4, ip}}})
		b.pad(blockSize) // so that several threads count
	}
	outcome := b.read(t, "")
	if e := firstEvent(outcome); e.Periods != 400 || e.Unit != "events" {
		t.Errorf("the event is %+v", e)
	}
	outcome.Expect(t, "tally", "tally samples counted x4")
	outcome.Expect(t, "hit range mispredicted stack",
		"hit /app 1000 x3", "hit /app 1010 x1", "range /app 1000-1004 x3", "range /app 1010-1014 x1",
		"mispredicted /app 1004->1000 x3", "mispredicted /app 1014->1010 x1",
		"stack /app+1000 /app+1004->/app+1000 /app+1004->/app+1000 x3", "stack /app+1010 /app+1014->/app+1010 /app+1014->/app+1010 x1")
	b.read(t, "no-periods").Expect(t, "hit", "hit /app 1000 x1", "hit /app 1010 x3")
}

func TestWhereThePeriodComesFrom(t *testing.T) {
	for want, e := range map[uint64]testEvent{
		997:  {fields: basicFields | samplePeriod},
		4000: {fields: basicFields},
		0:    {fields: basicFields, flags: []int{flagFrequency}},
	} {
		outcome := several([]testEvent{e}, 3).read(t, "")
		outcome.Expect(t, "hit", "hit /app 1000 x3")
		if got := firstEvent(outcome).Periods; got != 3*want {
			t.Errorf("the periods sum to %d, want %d", got, 3*want)
		}
	}
}

func TestMispredictedAndNotTaken(t *testing.T) {
	for _, big := range []bool{false, true} {
		b := newBuilder(testEvent{name: "cycles", fields: branchFields})
		b.big = big
		b.mmap(1, 7, 0x500000, "/app")
		missed, predicted, notTaken := b.bitField(1, 0, 1), b.bitField(1, 1, 1), b.bitField(1, 33, 1)
		b.sample(testSample{time: 2, pid: 7, ip: 0x500060, branches: [][3]uint64{
			{0x500050, 0x500060, predicted}, {0x500044, 0x500048, notTaken | missed}, {0x500030, 0x500040, missed}, {0x500010, 0x500020, predicted},
		}})
		b.read(t, "").Expect(t, "range branch mispredicted not-taken", "range /app 1020-1030 x1", "range /app 1040-1050 x1",
			"branch /app 1010->1020 x1", "branch /app 1030->1040 x1", "branch /app 1050->1060 x1",
			"mispredicted /app 1030->1040 x1", "mispredicted /app 1044->next x1", "not-taken /app 1044 x1")
	}
}

// perf makes a stack of the sampled branch and, if the processor notes it, of the target of the one before.
func TestStacksThatPerfMakesOfSPE(t *testing.T) {
	taken, notTaken, previous := [3]uint64{0x500030, 0x500040}, [3]uint64{0x500028, 0x50002c, perfcount.NotTaken}, [3]uint64{0, 0x500020}
	for _, older := range [][][3]uint64{nil, {previous}} {
		b := newBuilder(testEvent{name: "branch", fields: branchFields})
		b.mmap(1, 7, 0x500000, "/app")
		for _, entry := range [][3]uint64{taken, notTaken} {
			b.sample(testSample{time: 2, pid: 7, ip: entry[0], branches: append([][3]uint64{entry}, older...)})
		}
		outcome := b.read(t, "")
		outcome.Expect(t, "branch not-taken", "branch /app 1030->1040 x1", "not-taken /app 1028 x1")
		if outcome.Expect(t, "range", slices.Repeat([]string{"range /app 1020-1030 x1"}, len(older))...); firstEvent(outcome).LoneBranches != (older == nil) {
			t.Errorf("with %d older entries the event is %+v", len(older), firstEvent(outcome))
		}
	}
}

func TestNoCommandForAnUnknownTrace(t *testing.T) {
	const intelBTS = uint32(2)
	b := several(named("trace"))
	b.add(recordAuxtraceInfo, 0, intelBTS, uint32(0))
	perftest.ExpectError(t, readError(t, "", stream(b.file())), "not decoded, and no samples; record with perf record -b")
}

func TestDeferredCallChains(t *testing.T) {
	const kernel = 0xffffffff81000000
	b := newBuilder(testEvent{name: "cycles", fields: basicFields | sampleCallchain, flags: []int{flagDeferChain}})
	b.mmapKernel(kernel, 0x1000, kernel, "[kernel.kallsyms]_text")
	b.mmap(1, 7, 0x500000, "/app")
	inKernel := func(offset, cookie uint64) {
		b.sample(testSample{time: 2, pid: 7, mode: modeKernel, ip: kernel + offset, chain: []uint64{contextKernel, kernel + offset, contextDeferred, cookie}})
	}
	chain := func(cookie uint64, frames ...uint64) {
		b.add(recordDeferredChain, modeUser, cookie, len(frames), frames, b.trailer(3, 7))
	}
	chain(11, 0x500001, 0x500002) // in a buffer that perf copied first
	inKernel(1, 11)
	inKernel(2, 12)
	inKernel(3, 12)
	inKernel(4, 13) // its chain is lost
	b.sample(testSample{time: 2, pid: 7, ip: 0x500005, chain: []uint64{contextDeferred, 14}})
	chain(14, 0x500005, 0x500006)
	b.pad(fileWindow.calm + 2*blockSize)
	chain(12, 0x500003)
	inCall := func(offset int, user string) string {
		return fmt.Sprintf("stack [kernel.kallsyms]@_text+%d%s x1", offset, user)
	}
	outcome := b.read(t, "")
	outcome.Expect(t, "stack", inCall(4, ""), "stack /app+1005 /app+1006 x1", inCall(2, " /app+1003"), inCall(3, " /app+1003"), inCall(1, " /app+1001 /app+1002"))
	outcome.ExpectText(t, "lacks the deferred user call chains of 1 sample")
	b.read(t, "no-stacks").Expect(t, "hit stack note", outcome.Select("hit")...)
}
