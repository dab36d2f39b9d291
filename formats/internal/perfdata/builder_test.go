package perfdata

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
)

const (
	basicFields  = sampleIP | sampleTID | sampleTime
	branchFields = basicFields | sampleBranchStack
)

type testEvent struct {
	name                           string
	fields, readFormat, branchType uint64
	noTrailers                     bool
	// flags are the positions of those that are set.
	flags []int
}

// builder writes recordings that perf cannot be made to write on every machine. An event's id is 100 plus its index.
type builder struct {
	big      bool
	attrSize int
	events   []testEvent
	records  []byte
	buildIDs []byte
	threaded bool
}

func newBuilder(events ...testEvent) *builder { return &builder{attrSize: 128, events: events} }

// pack encodes numbers by their type, and a string with NULs up to a whole word.
func (b *builder) pack(values ...any) (data []byte) {
	var order binary.ByteOrder = binary.LittleEndian
	if b.big {
		order = binary.BigEndian
	}
	for _, value := range values {
		switch v := value.(type) {
		case string:
			data = append(append(data, v...), make([]byte, 8-len(v)%8)...)
		case int:
			data = append(data, b.pack(uint64(v))...)
		default:
			var err error
			if data, err = binary.Append(data, order, v); err != nil {
				panic(err)
			}
		}
	}
	return data
}

func (b *builder) bitField(value uint64, position, width int) uint64 {
	if b.big {
		return value << (64 - position - width)
	}
	return value << position
}

func (b *builder) record(kind uint32, misc uint16, values ...any) []byte {
	body := b.pack(values...)
	return b.pack(kind, misc, uint16(8+len(body)), body)
}

func (b *builder) add(kind uint32, misc uint16, values ...any) {
	b.records = append(b.records, b.record(kind, misc, values...)...)
}

// optional packs each value whose field the event has.
func (b *builder) optional(event int, fieldsAndValues ...any) (data []byte) {
	for pair := range slices.Chunk(fieldsAndValues, 2) {
		if b.events[event].fields&uint64(pair[0].(int)) != 0 {
			data = append(data, b.pack(pair[1])...)
		}
	}
	return data
}

func (b *builder) trailer(time uint64, pid int32) []byte {
	if b.events[0].noTrailers {
		return nil
	}
	return b.optional(0, sampleTID, []int32{pid, pid}, sampleTime, time, sampleID, 100, sampleStreamID, 7, sampleCPU, 1, sampleIdentifier, 100)
}

// mmap maps 64 KiB from the offset 0x1000.
func (b *builder) mmap(time uint64, pid int32, start uint64, path string) {
	b.mmapInode(time, pid, start, path, 1, 1)
}

func (b *builder) mmapInode(time uint64, pid int32, start uint64, path string, inode, generation int) {
	b.add(recordMmap2, modeUser, pid, pid, start, 0x10000, 0x1000, uint32(8), uint32(1), inode, generation, uint32(5), uint32(2), path, b.trailer(time, pid))
}

func (b *builder) mmapWithID(time uint64, pid int32, start uint64, path, id string) {
	b.add(recordMmap2, modeUser|miscMmapBuildID, pid, pid, start, 0x10000, 0x1000,
		[4]byte{byte(len(id) / 2)}, paddedID(id), uint32(5), uint32(2), path, b.trailer(time, pid))
}

func (b *builder) mmapKernel(start, size, anchor uint64, path string) {
	b.add(recordMmap, modeKernel, int32(-1), int32(0), start, size, anchor, path, b.trailer(0, 0))
}

func (b *builder) fork(time uint64, pid, parent int32) {
	b.add(recordFork, 0, pid, parent, pid, parent, time, b.trailer(time, parent))
}

func (b *builder) exec(time uint64, pid int32) {
	b.add(recordComm, miscCommExec, pid, pid, "name", b.trailer(time, pid))
}

func paddedID(id string) (padded [maxBuildID]byte) {
	if _, err := hex.Decode(padded[:], []byte(id)); err != nil {
		panic(err)
	}
	return padded
}

func (b *builder) buildID(mode uint16, path, id string) {
	b.buildIDs = append(b.buildIDs, b.record(recordBuildID, mode|miscBuildIDSize, int32(-1), paddedID(id), [4]byte{byte(len(id) / 2)}, path)...)
}

type testSample struct {
	event    int
	time     uint64
	pid      int32
	mode     uint16
	ip       uint64
	period   uint64
	chain    []uint64
	branches [][3]uint64
}

func (b *builder) hit(time uint64, pid int32, ip uint64) {
	b.sample(testSample{time: time, pid: pid, ip: ip})
}

func (b *builder) sample(s testSample) {
	e := b.events[s.event]
	values := make([]uint64, bits.OnesCount64(e.readFormat&3)+1+bits.OnesCount64(e.readFormat&20))
	if e.readFormat&8 != 0 {
		values = append([]uint64{2}, append(values, make([]uint64, 1+bits.OnesCount64(e.readFormat&20))...)...)
	}
	stack := b.pack(len(s.branches))
	if e.branchType&branchHWIndex != 0 {
		stack = b.pack(stack, 31)
	}
	if s.mode == 0 {
		s.mode = modeUser
	}
	b.add(recordSample, s.mode, b.optional(s.event, sampleIdentifier, 100+s.event, sampleIP, s.ip, sampleTID, []int32{s.pid, s.pid + 1000},
		sampleTime, s.time, sampleAddr, 5, sampleID, 100+s.event, sampleStreamID, 7, sampleCPU, 1, samplePeriod, cmp.Or(s.period, 997), sampleRead, values,
		sampleCallchain, b.pack(len(s.chain), s.chain), sampleRaw, b.pack(uint32(12), [12]byte{1}),
		sampleBranchStack, b.pack(stack, s.branches), sampleUserStack, b.pack(8, 0xdead, 8)))
}

// pad adds records of an unknown type.
func (b *builder) pad(size int) {
	b.records = append(b.records, bytes.Repeat(b.record(999, 0, make([]byte, 1<<15-8)), size>>15)...)
}

// compress replaces the records from an offset on by pieces of a stream that does not end, with a round after each.
func (b *builder) compress(kind uint32, from, pieceSize int) {
	var packed bytes.Buffer
	w, _ := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16)) // fails only for wrong options
	_, _ = w.Write(b.records[from:])                                                            // memory takes all
	_ = w.Flush()
	b.records = b.records[:from]
	for piece := range slices.Chunk(packed.Bytes(), pieceSize) {
		if kind == recordCompressed {
			b.add(kind, 0, piece)
		} else {
			b.add(kind, 0, len(piece), piece, make([]byte, -len(piece)&7))
		}
		b.add(recordFinishedRound, 0)
	}
}

func (b *builder) attr(e testEvent) []byte {
	var flags uint64
	if !e.noTrailers {
		flags = b.bitField(1, flagSampleIDAll, 1)
	}
	for _, position := range e.flags {
		flags |= b.bitField(1, position, 1)
	}
	return b.pack(uint32(0), uint32(b.attrSize), 0, 4000, e.fields, e.readFormat, flags, [3]uint64{}, e.branchType, [128]byte{})[:b.attrSize]
}

func (b *builder) names() []byte {
	data := b.pack(uint32(len(b.events)), uint32(b.attrSize))
	for i, e := range b.events {
		data = b.pack(data, b.attr(e), uint32(1), uint32(len(b.pack(e.name))), e.name, 100+i)
	}
	return data
}

const magic = uint64(0x32454c4946524550)

func (b *builder) file() []byte {
	const headerSize = 104
	var ids, attrs, table []byte
	for i, e := range b.events {
		attrs = b.pack(attrs, b.attr(e), headerSize+len(ids), 8)
		ids = b.pack(ids, 100+i)
	}
	features, present := [][]byte{b.buildIDs, b.pack(uint32(0)), b.names()}, uint64(1<<featureBuildIDs|1<<featureHostname|1<<featureEventNames)
	if b.threaded {
		features, present = append(features, b.pack(1)), present|1<<featureDirFormat
	}
	dataAt := headerSize + len(ids) + len(attrs)
	at := dataAt + len(b.records) + sectionSize*len(features)
	for _, feature := range features {
		table, at = b.pack(table, at, len(feature)), at+len(feature)
	}
	header := b.pack(magic, headerSize, b.attrSize+sectionSize, headerSize+len(ids), len(attrs), dataAt, len(b.records), 0, 0, present, 0, 0, 0)
	return slices.Concat(header, ids, attrs, b.records, table, slices.Concat(features...))
}

// pipe puts the build ids last, where they are hardest to use.
func (b *builder) pipe() []byte {
	data := b.pack(magic, pipeHeaderSize)
	for i, e := range b.events {
		data = append(data, b.record(recordAttr, 0, b.attr(e), 100+i)...)
	}
	return slices.Concat(data, b.record(recordFeature, 0, featureEventNames, b.names()), b.records, b.buildIDs)
}

func fileInput(t testing.TB, path string) plugins.Input {
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return plugins.Input{Name: path, Path: path, Size: info.Size(), Weight: 1, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

func save(t testing.TB, folder, name string, data []byte) plugins.Input {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return fileInput(t, path)
}

func stream(data []byte) plugins.Input { return plugintest.Input("stream", data) }

func mustRead(t plugintest.T, options string, input plugins.Input) perftest.Outcome {
	t.Helper()
	outcome, err := perftest.Read(t, Plugin(), options, 3, input)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return outcome
}

func readError(t plugintest.T, options string, input plugins.Input) error {
	_, err := perftest.Read(t, Plugin(), options, 3, input)
	return err
}

// read checks that both modes give the same, from a file and from a stream.
func (b *builder) read(t *testing.T, options string) perftest.Outcome {
	t.Helper()
	outcome := mustRead(t, options, save(t, t.TempDir(), "data", b.file()))
	for _, input := range []plugins.Input{stream(b.file()), stream(b.pipe()), save(t, t.TempDir(), "data", b.pipe())} {
		mustRead(t, options, input).Expect(t, everything, outcome.Lines...)
	}
	return outcome
}

const everything = "event hit range branch mispredicted not-taken stack tally warning note text"
