package instrindexed

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// encoder builds the file in memory, as its header points forwards and the output may be a pipe.
type encoder struct {
	// out lacks the buckets, which are not worth copying into it.
	out                    []byte
	bucketsAt, bucketsSize int
	// Nor does it have the heap profile, which writeHeap writes.
	heapAt, heapSize int
	writeHeap        func(io.Writer) error
	version          uint32
	counters         *symbolmap.Counters
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) (err error) {
	var heap *heapSection
	if m.Parts()&symbolmap.HeapPart != 0 {
		if heap, err = prepareHeap(ctx, env, &m.Heap); err != nil {
			return err
		}
	}
	version, err := chooseVersion(env, &m.Counters, heap != nil)
	if err != nil {
		return err
	}
	c, err := instrtarget.Adapt(env, &m.Counters, version)
	if err != nil {
		return err
	}
	buckets, err := encodeBuckets(ctx, env, c, version)
	if err != nil {
		return err
	}
	e := &encoder{version: version, counters: c}
	e.encode(env, buckets, heap)
	for _, piece := range slices.Concat([][]byte{e.out[:e.bucketsAt]}, buckets.pieces, [][]byte{e.out[e.bucketsAt:e.heapAt]}) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	if heap != nil {
		err = e.writeHeap(w)
	}
	if err == nil {
		_, err = w.Write(e.out[e.heapAt:])
	}
	return err
}

// size is how far the file has come.
func (e *encoder) size() int { return len(e.out) + e.bucketsSize + e.heapSize }

func (e *encoder) words(words ...uint64) {
	for _, word := range words {
		e.out = binary.LittleEndian.AppendUint64(e.out, word)
	}
}

// slot is the place of a word that is filled in later. The zero slot is one that the version lacks.
type slot int

func (e *encoder) reserve(since uint32) slot {
	if e.version < since {
		return 0
	}
	e.words(0)
	return slot(len(e.out) - 8)
}

// fill stores in a slot how far the file has come since start.
func (e *encoder) fill(s slot, start int) {
	binary.LittleEndian.PutUint64(e.out[s:], uint64(e.size()-start))
}

func (e *encoder) align() { e.out = append(e.out, make([]byte, -e.size()&7)...) }

func (e *encoder) encode(env *plugins.Env, buckets *buckets, heap *heapSection) {
	kind := e.counters.Kind
	if e.version < instrprof.WithTraces {
		kind &^= symbolmap.Temporal
	}
	e.out = append(e.out, magic...)
	word := instrprof.VersionWord(e.version, kind)
	if heap != nil {
		word |= instrprof.MemProfFlag
	}
	e.words(word, 0, 0)
	table, heapSlot := e.reserve(0), e.reserve(instrprof.WithMemProf)
	buildIDs, traces, vtableNames := e.reserve(instrprof.WithBuildIDs), e.reserve(instrprof.WithTraces), e.reserve(instrprof.WithVTables)
	e.summary(func(f *symbolmap.Function) bool { return !instrprof.AfterInlining(f) })
	if kind&symbolmap.ContextSensitive != 0 {
		e.summary(instrprof.AfterInlining)
	}
	e.table(table, buckets)
	if e.heapAt = len(e.out); heap != nil {
		e.fill(heapSlot, 0)
		e.heapSize, e.writeHeap = heap.place(e.size(), env.Threads())
	}
	if buildIDs != 0 {
		e.fill(buildIDs, 0)
		e.buildIDs()
	}
	if vtableNames != 0 {
		e.fill(vtableNames, 0)
		var names []string
		if env.Options.Flag("vtable-names") {
			names = e.counters.TargetNames(symbolmap.VTables)
		}
		e.names(names)
	}
	if kind&symbolmap.Temporal != 0 {
		e.fill(traces, 0)
		e.traces(env)
	}
}

func (e *encoder) summary(include func(*symbolmap.Function) bool) {
	s := instrprof.Summarize(e.counters, summary.Cutoffs, include)
	fields := []uint64{s.Functions, s.Counters, s.MaxFunction, s.Max, s.MaxInternal, s.Total}
	e.words(uint64(len(fields)), uint64(len(s.Entries)))
	e.words(fields...)
	for _, entry := range s.Entries {
		e.words(entry.Cutoff, entry.MinCount, entry.Counts)
	}
}

// table puts the buckets in, and after them the list of where each starts.
func (e *encoder) table(at slot, buckets *buckets) {
	offsets, end := buckets.offsets(len(e.out))
	e.bucketsAt, e.bucketsSize = len(e.out), end-len(e.out)
	e.align()
	e.fill(at, 0)
	e.words(uint64(len(offsets)), uint64(len(buckets.hashes)))
	e.words(offsets...)
}

func (e *encoder) buildIDs() {
	size := e.reserve(0)
	start := e.size()
	for _, id := range e.counters.BuildIDs() {
		e.words(uint64(len(id) / 2))
		e.out, _ = hex.AppendDecode(e.out, []byte(id)) // a valid map has no other ids
		e.align()
	}
	e.fill(size, start)
}

// names stores them uncompressed, which an LLVM built without zlib reads too.
func (e *encoder) names(list []string) {
	size := e.reserve(0)
	start := e.size()
	if names := strings.Join(list, instrprof.NameSeparator); names != "" {
		e.out = append(append(binary.AppendUvarint(e.out, uint64(len(names))), 0), names...)
	}
	e.fill(size, start)
	e.align()
}

func (e *encoder) traces(env *plugins.Env) {
	traces, runs := instrtarget.Traces(env, e.counters)
	e.words(uint64(len(traces)), runs)
	for _, trace := range traces {
		e.words(trace.Weight, uint64(len(trace.Functions)))
		e.words(trace.Functions...)
	}
}
