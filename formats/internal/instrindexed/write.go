package instrindexed

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/instrprof"
	"github.com/profconv/profconv/internal/summary"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// encoder builds the file in memory, as its header points forwards and the output may be a pipe.
type encoder struct {
	out      []byte
	version  uint32
	counters *symbolmap.Counters
	sites    instrtarget.Sites
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	version, err := chooseVersion(env, &m.Counters)
	if err != nil {
		return err
	}
	c, err := instrtarget.Adapt(env, &m.Counters, version)
	if err != nil {
		return err
	}
	e := &encoder{out: make([]byte, 0, roughSize(c)), version: version, counters: c}
	if err := e.encode(env); err != nil {
		return err
	}
	e.sites.Report(env)
	_, err = w.Write(e.out)
	return err
}

// roughSize is a little more than the size of the file, as a rule.
func roughSize(c *symbolmap.Counters) int {
	size := 4 << 10
	for f := range c.Functions() {
		size += 96 + len(f.Name) + 8*(len(f.Counts)+len(f.Bitmap))
		for _, sites := range f.Sites {
			for _, site := range sites {
				size += 16 + instrprof.ValueSize*min(len(site), instrprof.MaxValues)
			}
		}
	}
	return size
}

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
	binary.LittleEndian.PutUint64(e.out[s:], uint64(len(e.out)-start))
}

func (e *encoder) align() { e.out = append(e.out, make([]byte, -len(e.out)&7)...) }

func (e *encoder) encode(env *plugins.Env) error {
	kind := e.counters.Kind
	if e.version < instrprof.WithTraces {
		kind &^= symbolmap.Temporal
	}
	e.out = append(e.out, magic...)
	e.words(instrprof.VersionWord(e.version, kind), 0, 0)
	table, _ := e.reserve(0), e.reserve(instrprof.WithMemProf)
	buildIDs, traces, vtableNames := e.reserve(instrprof.WithBuildIDs), e.reserve(instrprof.WithTraces), e.reserve(instrprof.WithVTables)
	e.summary(func(f *symbolmap.Function) bool { return !instrprof.AfterInlining(f) })
	if kind&symbolmap.ContextSensitive != 0 {
		e.summary(instrprof.AfterInlining)
	}
	if err := e.table(table); err != nil {
		return err
	}
	if buildIDs != 0 {
		e.fill(buildIDs, 0)
		e.buildIDs()
	}
	if vtableNames != 0 {
		e.fill(vtableNames, 0)
		e.vtableNames()
	}
	if kind&symbolmap.Temporal != 0 {
		e.fill(traces, 0)
		e.traces(env)
	}
	return nil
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

func (e *encoder) table(at slot) error {
	functions := slices.AppendSeq(make([]*symbolmap.Function, 0, e.counters.Len()), e.counters.Functions())
	// The functions of name i are those from starts[i] to starts[i+1].
	starts, hashes := make([]int, 0, len(functions)+1), make([]uint64, 0, len(functions))
	for i, f := range functions {
		if i == 0 || f.Name != functions[i-1].Name {
			starts, hashes = append(starts, i), append(hashes, instrprof.NameHash(f.Name))
		}
	}
	starts = append(starts, len(functions))
	t := newTable(hashes)
	offsets := make([]uint64, len(t.heads))
	var chain []int
	for bucket := range offsets {
		if chain = t.appendChain(chain[:0], bucket); len(chain) == 0 {
			continue
		}
		if len(chain) > math.MaxUint16 {
			return errors.New("too many names have the same hash for one bucket; write instr-text")
		}
		offsets[bucket] = uint64(len(e.out))
		e.out = binary.LittleEndian.AppendUint16(e.out, uint16(len(chain)))
		for _, i := range chain {
			e.item(hashes[i], functions[starts[i]:starts[i+1]])
		}
	}
	e.align()
	e.fill(at, 0)
	e.words(uint64(len(offsets)), uint64(len(hashes)))
	e.words(offsets...)
	return nil
}

func (e *encoder) item(hash uint64, functions []*symbolmap.Function) {
	e.words(hash, uint64(len(functions[0].Name)))
	size := e.reserve(0)
	e.out = append(e.out, functions[0].Name...)
	start := len(e.out)
	for _, f := range functions {
		e.words(f.Hash, uint64(len(f.Counts)), instrprof.FirstCounter(f))
		e.words(f.Counts[1:]...)
		if e.version >= instrprof.WithBitmaps {
			e.words(uint64(len(f.Bitmap)))
			for _, b := range f.Bitmap {
				e.words(uint64(b))
			}
		}
		sites := e.sites.Of(f)
		if e.version < instrprof.WithVTables {
			sites[symbolmap.VTables] = nil
		}
		e.out = instrprof.AppendValueBlock(e.out, sites)
	}
	e.fill(size, start)
}

func (e *encoder) buildIDs() {
	size := e.reserve(0)
	start := len(e.out)
	for _, id := range e.counters.BuildIDs() {
		e.words(uint64(len(id) / 2))
		e.out, _ = hex.AppendDecode(e.out, []byte(id)) // a valid map has no other ids
		e.align()
	}
	e.fill(size, start)
}

// vtableNames stores them uncompressed, which an LLVM built without zlib reads too.
func (e *encoder) vtableNames() {
	size := e.reserve(0)
	start := len(e.out)
	if names := strings.Join(e.counters.TargetNames(symbolmap.VTables), instrprof.NameSeparator); names != "" {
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
