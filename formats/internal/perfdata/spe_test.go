package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/spetest"
)

type operation = spetest.Operation

// jump is at the offset 0x1010 of what is mapped at 0x500000.
var jump = operation{PC: 0x500010, Target: 0x500020, Kind: spetest.Jump}

// traced starts a recording in which a tick is 1 ns, and the processes 7 and 8 have different programs at one address.
func traced(info ...uint64) *builder {
	b := newBuilder(testEvent{name: "arm_spe_0//u", fields: basicFields | sampleCPU})
	b.add(recordTimeConv, 0, 40, 1<<40, 0)
	b.add(recordAuxtraceInfo, 0, uint32(traceSPE), uint32(0), info)
	b.mmap(1, 7, 0x500000, "/a")
	b.mmap(1, 8, 0x500000, "/b")
	return b
}

func (b *builder) buffer(cpu, tid int32, trace []byte) {
	b.add(recordAuxtrace, 0, len(trace), 0, 0, uint32(0), tid, cpu, uint32(0))
	b.records = append(b.records, trace...)
}

// jumps has a record for each of the times.
func jumps(thread uint32, times ...uint64) (trace []byte) {
	for _, time := range times {
		trace = jump.Append(trace, thread, time)
	}
	return trace
}

func TestOperations(t *testing.T) {
	var trace []byte
	for _, o := range []operation{
		jump,
		{PC: 0x500030, Target: 0x500040, Kind: spetest.Conditional, Mispredicted: true},
		{PC: 0x500030, Target: 0x500040, Kind: spetest.Conditional, NotTaken: true},
		{PC: 0x500030, Kind: spetest.Conditional, NotTaken: true, Mispredicted: true},
		{PC: 0x500050, Target: 0x500060, Kind: spetest.Indirect, NotTaken: true},
		{PC: 0x500070, Target: 0x500080, Kind: spetest.Jump, Squashed: true},
		{PC: 0x500090, Kind: spetest.Load, Mispredicted: true},
		{PC: 0x900000, Target: 0x5000a0, Kind: spetest.Indirect},
		{PC: 0xffff800010000010, Target: 0xffff800010000020, Kind: spetest.Jump},
	} {
		trace = o.Append(trace, 7, 5)
	}
	for _, big := range []bool{false, true} {
		b := newBuilder(testEvent{name: "arm_spe_0//", fields: basicFields})
		b.big = big
		b.add(recordAuxtraceInfo, 0, uint32(traceSPE), uint32(0), 0, 0)
		b.mmapKernel(0xffff800010000000, 0x1000, 0xffff800010000000, "[kernel.kallsyms]_text")
		b.mmap(1, 7, 0x500000, "/a")
		b.buffer(0, -1, trace)
		b.read(t, "").Expect(t, "event branch mispredicted not-taken tally warning", "event arm_spe_0// x9 branches counted",
			"branch /a 1010->1020 x1", "branch /a 1030->1040 x1", "branch /a 1050->1060 x1", "branch /a out->10a0 x1",
			"mispredicted /a 1030->1040 x1", "mispredicted /a 1030->next x1", "not-taken /a 1030 x2", "branch [kernel.kallsyms]@_text 10->20 x1",
			"tally samples counted x7", "tally samples dropped: not retired x1", "tally samples outside any mapping x1")
	}
}

func TestThreadsOfATrace(t *testing.T) {
	const cpu = 1 // that of every trailer
	switchTo := func(b *builder, time uint64, from, to int32) {
		b.add(recordSwitchCPUWide, miscSwitchOut, to, to, b.trailer(time, from))
		b.add(recordSwitchCPUWide, 0, from, from, b.trailer(time, to))
	}
	for name, record := range map[string]func(*builder){
		"context packets": func(b *builder) {
			b.buffer(cpu, -1, append(jumps(70, 5, 6), jumps(8, 7)...))
			b.add(recordFork, 0, int32(7), int32(7), int32(70), int32(7), 2, b.trailer(2, 7))
		},
		"an id that is used again": func(b *builder) {
			b.add(recordFork, 0, int32(7), int32(7), int32(70), int32(7), 2, b.trailer(2, 7))
			b.add(recordFork, 0, int32(8), int32(8), int32(70), int32(8), 7, b.trailer(7, 8))
			b.buffer(cpu, -1, jumps(70, 5, 6, 8))
		},
		"switches": func(b *builder) {
			switchTo(b, 10, 7, 8)
			switchTo(b, 20, 8, 7)
			b.buffer(cpu, -1, jumps(0, 5, 15, 25))
		},
		"switches, and the contexts of a container": func(b *builder) {
			switchTo(b, 10, 7, 8)
			b.buffer(cpu, -1, jumps(31337, 5, 6, 15))
		},
		"switches of tasks": func(b *builder) {
			b.add(recordSwitch, 0, b.trailer(10, 8))
			b.add(recordSwitch, miscSwitchOut, b.trailer(16, 8))
			b.add(recordSwitch, 0, b.trailer(20, 7))
			b.buffer(cpu, 7, jumps(0, 5, 15, 25))
		},
		"a buffer for each thread": func(b *builder) {
			b.buffer(-1, 7, jumps(0, 0, 0))
			b.buffer(-1, 8, jumps(0, 0))
		},
		"exec": func(b *builder) {
			b.buffer(cpu, -1, jumps(7, 5, 6, 15))
			b.exec(10, 7)
			b.mmap(11, 7, 0x500000, "/b")
		},
		"no times, and a mapping after its buffer": func(b *builder) {
			b.buffer(cpu, -1, append(jumps(7, 0, 0), jumps(9, 0)...))
			b.mmap(11, 9, 0x500000, "/b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, info := range [][]uint64{{0, 0}, {2, 4, 0, 1, 0x1010101010101010, 0, 0}} {
				b := traced(info...)
				record(b)
				b.read(t, "").Expect(t, "branch warning", "branch /a 1010->1020 x2", "branch /b 1010->1020 x1")
			}
		})
	}
}

func TestTraceThatNamesNoThread(t *testing.T) {
	b := traced()
	b.buffer(1, 7, jumps(0, 5, 6))
	b.read(t, "").Expect(t, "branch tally warning", "tally branches dropped: outside any mapping x2", "tally samples outside any mapping x2", "warning unknown-threads x2")

	b = newBuilder(b.events...)
	b.add(recordAuxtraceInfo, 0, uint32(traceSPE), uint32(0))
	b.mmap(1, 7, 0x500000, "/a")
	b.buffer(1, -1, jumps(0, 5, 6))
	b.read(t, "").Expect(t, "branch warning", "branch /a 1010->1020 x2")
}

func TestLossesOfATrace(t *testing.T) {
	const truncated, collision = 1, 8
	b := traced()
	b.add(recordAux, 0, 0, 128, truncated, b.trailer(9, 7))
	b.add(recordAux, 0, 128, 32, collision, b.trailer(9, 7))
	b.buffer(1, -1, jumps(7, 5, 6, 7)[:160])
	outcome := b.read(t, "")
	outcome.Expect(t, "branch warning", "branch /a 1010->1020 x2", "warning damaged-trace x1", "warning lost-records x1")
	outcome.ExpectText(t, "overlapped")

	pipe := b.pipe()
	for _, cut := range [][]byte{pipe[:len(pipe)-10], b.file()[:len(pipe)-100]} {
		perftest.ExpectError(t, readError(t, "", stream(cut)), "cut short")
		perftest.ExpectError(t, readError(t, "", save(t, t.TempDir(), "data", cut)), "cut short")
	}
	perftest.ExpectError(t, readError(t, "", stream(traced().pipe())), "trace is empty")
	b = traced()
	b.buffer(1, -1, bytes.Repeat([]byte{0x1f, 1}, 8))
	perftest.ExpectError(t, readError(t, "", stream(b.pipe())), "cannot be decoded")
}

func TestFiltersOfATrace(t *testing.T) {
	for want, configs := range map[string][4]uint64{
		"": {1<<32 | 1<<33, 2}, "event_filter": {1 << 32, 1 << 7}, "min_latency": {0, 0, 30}, "load_filter or store_filter": {1 << 33},
	} {
		if got := (&event{configs: configs}).biasingFilter(); got != want {
			t.Errorf("%x has the filter %q, want %q", configs, got, want)
		}
	}
}

func TestTraceBesideSamples(t *testing.T) {
	b := traced()
	b.events = []testEvent{{name: "arm_spe_0//u", fields: basicFields | sampleIdentifier}, {name: "cycles", fields: basicFields | sampleIdentifier}}
	b.buffer(-1, 7, jumps(0, 5))
	b.sample(testSample{event: 1, time: 5, pid: 8, ip: 0x500000})
	b.sample(testSample{event: 1, time: 6, pid: 8, ip: 0x500000})
	b.read(t, "").Expect(t, "hit tally", "hit /a 1010 x1", "tally samples counted x1", "tally samples of other events x2")
	b.read(t, "event=cycles").Expect(t, "hit tally", "hit /b 1000 x2", "tally samples counted x2", "tally samples of other events x1")
}

func TestTraceAmongCompressedRecords(t *testing.T) {
	b := traced()
	start := len(b.records)
	b.mmap(2, 9, 0x500000, "/c")
	b.compress(recordCompressed, start, 50)
	b.buffer(1, -1, bytes.Repeat(jumps(9, 5), 5000))
	b.read(t, "").Expect(t, "branch warning", "branch /c 1010->1020 x5000")
}

// Records of 57 bytes straddle every block, and one buffer is larger than what a stream holds.
func TestLongTrace(t *testing.T) {
	if testing.Short() {
		t.Skip("decodes 120 MB")
	}
	record := bytes.Replace(jumps(7, 5), make([]byte, 10), make([]byte, 3), 1)
	b, n := traced(), 0
	for _, size := range []int{100, 3 * blockSize, traceWindow / 2, traceWindow + blockSize, 100} {
		b.buffer(1, -1, bytes.Repeat(record, size/len(record)))
		n += size / len(record)
	}
	want := fmt.Sprintf("branch /a 1010->1020 x%d", n)
	b.mmap(3, 7, 0x600000, "/late")
	data := b.pipe()
	mustRead(t, "", stream(data)).Expect(t, "branch warning", want, "warning late-mappings x1")
	mustRead(t, "", save(t, t.TempDir(), "data", data)).Expect(t, "branch warning", want)
}

func TestOldSwitchesAreForgotten(t *testing.T) {
	b := traced()
	const rounds, turns = 5, maxWaiting / 4
	for round := range uint64(rounds) {
		start := 10 + round*2*turns
		in := [2][]byte{b.record(recordSwitch, 0, b.trailer(0, 7)), b.record(recordSwitch, 0, b.trailer(0, 8))}
		for turn := range uint64(turns) {
			binary.LittleEndian.PutUint64(in[turn%2][16:], start+2*turn)
			b.records = append(b.records, in[turn%2]...)
		}
		b.buffer(1, -1, jumps(0, start+1, start+3, start+5))
		b.add(recordFinishedRound, 0)
	}
	mustRead(t, "", stream(b.pipe())).Expect(t, "branch warning", "branch /a 1010->1020 x10", "branch /b 1010->1020 x5")
}
