package perfdata

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// fillSmall adds one mapping and two samples to a recording with one event that has branch stacks.
func fillSmall(b *builder) *builder {
	b.mmap(1, 7, 0x500000, "/bin/app")
	b.buildID(modeUser, "/bin/app", "c0ffee")
	for time := range uint64(2) {
		b.sample(testSample{
			time: 2 + time, pid: 7, ip: 0x500030, chain: []uint64{contextUser, 0x500030, 0x500105},
			branches: [][3]uint64{{0x500020, 0x500030}, {0x500100, 0x500010}},
		})
	}
	return b
}

func small() *builder { return fillSmall(newBuilder(testEvent{name: "cycles", fields: branchFields})) }

func expectSmall(t plugintest.T, outcome perftest.Outcome) {
	t.Helper()
	outcome.Expect(t, "hit range branch", "hit /bin/app#c0ffee 1030 x2", "range /bin/app#c0ffee 1010-1020 x2",
		"branch /bin/app#c0ffee 1020->1030 x2", "branch /bin/app#c0ffee 1100->1010 x2")
}

func TestEveryLayoutGivesTheSameCounts(t *testing.T) {
	const optional = sampleTID | sampleTime | sampleAddr | sampleRead | sampleCallchain | sampleID | sampleCPU |
		samplePeriod | sampleStreamID | sampleRaw | sampleUserStack | sampleIdentifier
	maptest.Check(t, func(t *rapid.T) {
		pick := func(name string, mask uint64) (bits uint64) {
			for bit := uint64(1); bit <= mask; bit <<= 1 {
				if mask&bit != 0 && rapid.Bool().Draw(t, name) {
					bits |= bit
				}
			}
			return bits
		}
		b := newBuilder(testEvent{
			name: "cycles", fields: sampleIP | sampleBranchStack | pick("field", optional), readFormat: pick("read", 31),
			branchType: pick("branch", branchAny|branchHWIndex), noTrailers: rapid.Bool().Draw(t, "no trailers"),
		})
		b.big, b.attrSize = rapid.Bool().Draw(t, "big"), rapid.SampledFrom([]int{80, 96, 136, 200}).Draw(t, "attr size")
		b.add(999, 0, 1, 2, 3)
		fillSmall(b)
		if kind := rapid.SampledFrom([]uint32{0, recordCompressed, recordCompressed2}).Draw(t, "compression"); kind != 0 {
			b.compress(kind, 0, rapid.IntRange(1, 300).Draw(t, "piece"))
		}
		data := b.file()
		if rapid.Bool().Draw(t, "pipe") {
			data = b.pipe()
		}
		outcome := mustRead(t, "", stream(data))
		expectSmall(t, outcome)
		outcome.Expect(t, "event tally warning", "event cycles x2 branches counted", "tally samples counted x2")
	})
}

func TestRecordsStraddleBlocks(t *testing.T) {
	const samples = 20000
	for _, kind := range []uint32{0, recordCompressed, recordCompressed2} {
		b := newBuilder(testEvent{name: "cycles", fields: basicFields | samplePeriod})
		b.mmap(1, 7, 0x500000, "/bin/app")
		plain := len(b.records)
		for i := range uint64(samples) {
			b.hit(2+i, 7, 0x500000+i%2)
		}
		if kind != 0 {
			b.compress(kind, plain, 1000)
		}
		b.read(t, "").Expect(t, "hit warning", "hit /bin/app 1000 x10000", "hit /bin/app 1001 x10000")
	}
}

// Blocks wait at the start and after the second mapping, and are copied ahead elsewhere.
func TestEveryBlockCountsOnce(t *testing.T) {
	b := newBuilder(testEvent{name: "cycles", fields: basicFields | samplePeriod})
	for i, path := range []string{"/bin/a", "/bin/b"} {
		b.mmap(uint64(2*i+1), 7, 0x500000, path)
		start := len(b.records)
		b.hit(uint64(2*i+2), 7, 0x500000)
		b.records = append(b.records, bytes.Repeat(b.records[start:], 150_000-1)...)
	}
	if len(b.records) < 2*(fileWindow.calm+4*blockSize) {
		t.Fatalf("%d bytes are too few", len(b.records))
	}
	input := save(t, t.TempDir(), "data", b.file())
	for threads := 1; threads <= maxWorkers; threads++ {
		outcome, err := perftest.Read(t, Plugin(), "", threads, input)
		if err != nil {
			t.Fatal(err)
		}
		outcome.Expect(t, "hit warning", "hit /bin/a 1000 x150000", "hit /bin/b 1000 x150000")
	}
}

func TestPayloadsAfterRecordsAreSkipped(t *testing.T) {
	for _, size := range []int{16, 3 * blockSize} {
		for _, compressed := range []bool{false, true} {
			b := small()
			if compressed {
				b.compress(recordCompressed, 0, 50)
			}
			b.add(recordAuxtrace, 0, size, 0, 0, 0, 0)
			b.records = append(b.records, make([]byte, size)...)
			b.add(recordTracingData, 0, uint32(size), uint32(0))
			b.records = append(b.records, make([]byte, size)...)
			b.add(recordLost, 0, 100, 6)
			outcome := b.read(t, "")
			expectSmall(t, outcome)
			outcome.ExpectText(t, "lost 6 records, 75.0% of the recording")
		}
	}
}

func TestThreadsFolder(t *testing.T) {
	folder, b := t.TempDir(), newBuilder(testEvent{name: "cycles", fields: basicFields})
	// The mapping is in a later file than the first sample, and far behind it.
	b.hit(5, 7, 0x500010)
	b.pad(2 * fileWindow.calm)
	b.compress(recordCompressed, 0, 100)
	save(t, folder, "data.0", b.records)
	save(t, folder, "data.1", nil)
	b.records = nil
	b.mmap(1, 7, 0x500000, "/bin/app")
	b.hit(6, 7, 0x500010)
	save(t, folder, "data.2", b.records)
	b.records, b.threaded = b.record(recordFinishedRound, 0), true
	header := save(t, folder, "data", b.file())
	mustRead(t, "", header).Expect(t, "hit warning", "hit /bin/app 1010 x2")

	perftest.ExpectError(t, readError(t, "", stream(b.file())), "give the whole directory")
	if err := os.Remove(filepath.Join(folder, "data.1")); err != nil {
		t.Fatal(err)
	}
	perftest.ExpectError(t, readError(t, "", header), "data.1")
}

func TestKilledPerf(t *testing.T) {
	for name, tail := range map[string][]byte{"nothing": nil, "half a record": small().records[:20], "zeros": make([]byte, 20)} {
		b := small()
		data := b.file()
		data = append(data[:b.dataEnd(data)], tail...)
		clear(data[48:56])
		outcome := mustRead(t, "", save(t, t.TempDir(), name, data))
		outcome.Expect(t, "hit warning", "hit /bin/app 1030 x2", "warning unfinished-recording x1")
		outcome.ExpectText(t, fmt.Sprintf("2 samples, and %d bytes left out", len(tail)))
	}
}

func (b *builder) dataEnd(file []byte) uint64 {
	order := byteOrder{b.big}
	return order.u64(file[40:]) + order.u64(file[48:])
}

func TestEveryTruncationOfAFileIsAnError(t *testing.T) {
	data := small().file()
	for size := len(littleMagic); size < len(data); size++ {
		perftest.ExpectError(t, readError(t, "", stream(data[:size])), fmt.Sprintf("it has %d bytes and needs at least", size))
	}
	perftest.ExpectError(t, readError(t, "", stream(data[:len(data)-1])), fmt.Sprintf("needs at least %d;", len(data)))
}

func TestTruncatedStream(t *testing.T) {
	for _, compressed := range []bool{false, true} {
		b := small()
		if b.buildIDs = nil; compressed {
			b.compress(recordCompressed, 0, 1000)
			b.records = b.records[:len(b.records)-recordHeaderSize]
		}
		data := b.pipe()
		perftest.ExpectError(t, readError(t, "", stream(data[:len(data)-3])), fmt.Sprintf("it has %d bytes and needs at least %d;", len(data)-3, len(data)))
	}
}

func TestUnflushedCompressionLosesOnlyItsLastRecord(t *testing.T) {
	b := small()
	b.records = append(b.records, b.records[:20]...)
	b.compress(recordCompressed, 0, 1000)
	outcome := b.read(t, "")
	expectSmall(t, outcome)
	outcome.Expect(t, "warning", "warning unfinished-recording x1")
}

func TestDamageIsNamed(t *testing.T) {
	for want, damage := range map[string]func(*builder){
		"impossible size 0":                  func(b *builder) { b.records = append(b.records, make([]byte, 64)...) },
		"a sample is too short":              func(b *builder) { b.add(recordSample, modeUser, 0x500000, 7, 9, 1<<60) },
		"type 10 is too short":               func(b *builder) { b.add(recordMmap2, modeUser, 7) },
		"its compressed records are damaged": func(b *builder) { b.add(recordCompressed, 0, "this is no zstd stream") },
		"a compressed record holds another": func(b *builder) {
			b.compress(recordCompressed, 0, 100)
			b.compress(recordCompressed, 0, 100)
		},
	} {
		b := small()
		damage(b)
		perftest.ExpectError(t, readError(t, "", stream(b.file())), want)
	}
}

func TestFileThatShrinks(t *testing.T) {
	b := small()
	b.buildIDs = nil
	input := save(t, t.TempDir(), "data", b.pipe())
	input.Size += 64
	perftest.ExpectError(t, readError(t, "", input), "it shrank")
}

func TestSpoolIsRemoved(t *testing.T) {
	folder, data := t.TempDir(), small().file()
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, folder)
	}
	expectSmall(t, mustRead(t, "", stream(data)))
	perftest.ExpectError(t, readError(t, "", stream(data[:200])), "cut short")
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Fatalf("the temporary directory has %v, %v", left, err)
	}
	// A stream in pipe mode needs no such directory.
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, filepath.Join(folder, "missing"))
	}
	expectSmall(t, mustRead(t, "", stream(small().pipe())))
	perftest.ExpectError(t, readError(t, "", stream(data)), "cannot keep a copy")
}

func seeds() [][]byte {
	rich := func(big bool) *builder {
		b := newBuilder(testEvent{name: "cycles", fields: branchFields | sampleCallchain | sampleIdentifier}, testEvent{name: "faults", fields: basicFields | sampleIdentifier})
		b.big, b.attrSize = big, 80
		b.mmapKernel(0xffffffff81000000, 0x1000, 0xffffffff81000000, "[kernel.kallsyms]_text")
		b.fork(1, 7, 6)
		b.exec(1, 7)
		return fillSmall(b)
	}
	compressed := small()
	compressed.compress(recordCompressed2, 0, 64)
	spe := traced(0, 0)
	spe.add(recordSwitchCPUWide, miscSwitchOut, int32(8), int32(8), spe.trailer(6, 7))
	spe.buffer(1, -1, append(jumps(0, 5), jumps(8, 7)...))
	return [][]byte{rich(false).file(), rich(true).pipe(), compressed.pipe(), spe.pipe()}
}

// inMemory gives the reader every input as a file, which spares thousands of temporary ones.
func inMemory() plugins.Plugin {
	p := Plugin()
	p.Read = plugins.ReadEach(readInMemory)
	return p
}

func TestSurvivesDamage(t *testing.T) {
	for _, seed := range seeds() {
		plugintest.SurviveDamage(t, inMemory(), seed)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range seeds() {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, inMemory(), data) })
}

func readInMemory(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	input.Path, input.Size = filepath.Join("no such directory", "data"), int64(len(data))
	return read(ctx, env, input, bytes.NewReader(data))
}
