package instrindexed

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The versions that only old files have.
const (
	withSeveralHashes = 2
	withValues        = 3
	withSummary       = 4
)

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	content := bytes.NewBuffer(make([]byte, 0, input.Size+bytes.MinRead))
	if _, err := content.ReadFrom(r); err != nil {
		return nil, fileio.Cause(err)
	}
	m := &symbolmap.Map{}
	d := decoder{Cursor: cursor.New("the profile", content.Bytes()), file: content.Bytes(), counters: &m.Counters}
	if err := d.readVersion(); err != nil {
		return nil, err
	}
	if offset := memprof.SectionOffset(content.Bytes()); offset != 0 {
		section, end, err := memprof.ReadSection(content.Bytes(), offset, &m.Heap)
		if err != nil {
			return nil, err
		}
		section.Fill()
		d.end = end
	}
	if d.readSections(ctx, env.Threads()); errors.Is(d.Err(), cursor.ErrJoined) {
		return nil, d.Err()
	} else if d.Err() != nil {
		return nil, fmt.Errorf("%w; copy it again, or merge its raw profiles again", d.Err())
	}
	if d.version < instrprof.OldestWritten && m.Counters.Kind&symbolmap.IRLevel == 0 {
		env.Notef("version %d has hashes that clang computes only for that version; once converted, functions with branches may count as out of date", d.version)
	}
	env.Version(uint64(d.version))
	instrprof.InferVersion(&m.Counters)
	if m.Parts() == symbolmap.HeapPart {
		m.Counters.Version = 0 // that of llvm-profdata, which says nothing of the compiler
	}
	return m, nil
}

type decoder struct {
	cursor.Cursor
	file     []byte
	counters *symbolmap.Counters
	version  uint32
	// end is the furthest that any section has reached.
	end int
	// fetched only makes the compiler keep the loads that fetch ahead.
	fetched byte
}

func (d *decoder) readVersion() (err error) {
	if !bytes.HasPrefix(d.Rest(), []byte(magic)) {
		return errors.New("it does not start like an indexed profile; leave out --from")
	}
	d.Skip(uint64(len(magic)))
	word := d.U64()
	if d.version = uint32(word); d.Err() == nil && (d.version < 1 || d.version > instrprof.NewestIndexed) {
		return instrprof.UnknownVersion("indexed", d.version, instrprof.NewestIndexed, fmt.Sprint("1 to ", instrprof.NewestIndexed))
	}
	d.counters.Version = d.version
	d.counters.Kind, err = instrprof.KindOf(word &^ instrprof.MemProfFlag)
	return err
}

// since reads a word that older versions lack.
func (d *decoder) since(version uint32) uint64 {
	if d.version < version {
		return 0
	}
	return d.U64()
}

func (d *decoder) readSections(ctx context.Context, threads int) {
	if _, hashType := d.U64(), d.U64(); hashType != 0 {
		d.Failf("its names are hashed by method %d, not by MD5", hashType)
	}
	table, _ := d.U64(), d.since(instrprof.WithMemProf)
	buildIDs, traces, vtableNames := d.since(instrprof.WithBuildIDs), d.since(instrprof.WithTraces), d.since(instrprof.WithVTables)
	if d.version >= withSummary {
		d.skipSummary()
		if d.counters.Kind&symbolmap.ContextSensitive != 0 {
			d.skipSummary()
		}
	}
	if !d.readSorted(ctx, threads, table) {
		d.readTable(table, func() { d.readItem(d.counters.Add) })
	}
	if buildIDs != 0 {
		d.moveTo(buildIDs)
		d.readStrings(func(section []byte) ([]string, error) { return instrprof.ReadBuildIDs(section, false) }, d.counters.AddBuildID)
	}
	if vtableNames != 0 {
		d.moveTo(vtableNames)
		d.readStrings(instrprof.ReadNames, func(name string) { d.counters.AddTargetName(symbolmap.VTables, name) })
	}
	if traces != 0 && d.counters.Kind&symbolmap.Temporal != 0 {
		d.moveTo(traces)
		d.readTraces()
	}
	d.Seek(uint64(max(d.end, d.Offset())))
	d.End()
}

// moveTo leaves a section for another.
func (d *decoder) moveTo(offset uint64) {
	d.end = max(d.end, d.Offset())
	d.Seek(offset)
}

func (d *decoder) skipSummary() {
	fields, cutoffs := d.U64(), d.U64()
	d.Skip(symbolmap.Multiply(fields, 8))
	d.Skip(symbolmap.Multiply(cutoffs, 24))
}

// readTable takes the buckets in the order of the file, so none can be read twice.
func (d *decoder) readTable(table uint64, readItem func()) {
	first := uint64(d.Offset())
	d.Seek(table)
	buckets, names := d.U64(), d.U64()
	d.Skip(8 * uint64(d.Count(buckets, 8)))
	d.moveTo(first)
	for names > 0 && d.Err() == nil {
		items := uint64(d.U16())
		if items == 0 || items > names {
			d.Failf("a bucket has %d names, and %d are left", items, names)
			return
		}
		for names -= items; items > 0 && d.Err() == nil; items-- {
			readItem()
		}
	}
	if end := uint64(d.Offset()); table-end >= 8 {
		d.Failf("the functions do not end at their table, which is at byte %d", table)
	}
}

func (d *decoder) readItem(add func(*symbolmap.Function)) {
	hash, nameSize, size := d.U64(), d.U64(), d.U64()
	name := string(d.Bytes(nameSize))
	if hash != instrprof.NameHash(name) {
		d.Failf("a name does not have its hash")
	}
	d.Count(size, 1)
	end := d.Offset() + int(size)
	for d.Offset() < end && d.Err() == nil {
		f := &symbolmap.Function{Name: name, Hash: d.U64()}
		counters := size/8 - 1
		if d.version >= withSeveralHashes {
			counters = d.U64()
		}
		if f.Counts = d.words(counters); len(f.Counts) == 0 {
			d.Failf("function %s has no counters", name)
		}
		d.readBits(f)
		if d.version >= withValues {
			d.readValues(f)
		}
		instrprof.DecodePseudo(f)
		add(f)
	}
	if d.Offset() != end {
		d.Failf("function %s is longer than it claims", name)
	}
}

func (d *decoder) readBits(f *symbolmap.Function) {
	if d.version < instrprof.WithUniformity {
		for _, word := range d.words(d.since(instrprof.WithBitmaps)) {
			f.Bitmap = append(f.Bitmap, byte(word))
		}
		return
	}
	f.Bitmap, f.Uniform = d.packed(), d.packed()
}

// packed returns a copy of bytes that have a length before them and padding after, or nil for none.
func (d *decoder) packed() []byte {
	size := d.U64()
	data := append([]byte(nil), d.Bytes(size)...)
	d.Skip(-size & 7)
	return data
}

func (d *decoder) words(n uint64) []uint64 {
	words := make([]uint64, d.Count(n, 8))
	data := d.Bytes(8 * uint64(len(words)))
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return words
}

func (d *decoder) readValues(f *symbolmap.Function) {
	var block instrprof.ValueBlock
	if block.Read(&d.Cursor); d.Err() != nil {
		return
	}
	for kind, sites := range block {
		if len(sites.Lengths) == 0 {
			continue
		}
		values := make([]symbolmap.Value, len(sites.Values)/instrprof.ValueSize)
		for i := range values {
			pair := sites.Values[i*instrprof.ValueSize:]
			values[i] = symbolmap.Value{Value: binary.LittleEndian.Uint64(pair), Count: binary.LittleEndian.Uint64(pair[8:])}
		}
		f.Sites[kind] = make([]symbolmap.Site, len(sites.Lengths))
		for i, n := range sites.Lengths {
			f.Sites[kind][i], values = values[:n:n], values[n:]
		}
	}
}

func (d *decoder) readStrings(decode func([]byte) ([]string, error), add func(string)) {
	size := d.U64()
	texts, err := decode(d.Bytes(size))
	if err != nil {
		d.Failf("%w", err)
	}
	d.Skip(-size & 7)
	for _, text := range texts {
		add(text)
	}
}

func (d *decoder) readTraces() {
	traces, runs := instrprof.ReadTraces(&d.Cursor)
	d.counters.OmittedTraces = runs - min(runs, uint64(len(traces)))
	for _, trace := range traces {
		d.counters.AddTrace(trace)
	}
}
