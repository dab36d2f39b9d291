package instrraw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"sync"

	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// layout is what all runs of one binary have in common. It is decoded once.
type layout struct {
	shape
	// These are copies of the sections that identify it, from the first run that was seen.
	rawRecords, rawNames, rawVTableNames []byte
	// shared says that it is in the cache, so its sums are collected at the end.
	shared bool

	decoding sync.Once
	err      error

	records     []instrprof.Record
	buildIDs    []string
	vtableNames []string
	// skew is the offset of the first whole counter. On Windows the section starts after a marker byte.
	skew int
	// valued lists the numbers of sites of the records that have any, and sites is their sum.
	valued  [][symbolmap.ValueKinds]uint16
	sites   int
	callees callees
	// source is nil unless the records come from a binary.
	source *correlate.Result

	lock sync.Mutex
	idle []*sum

	values siteSums
}

// layouts finds the layout of a part.
type layouts struct {
	env  *plugins.Env
	seed maphash.Seed

	lock  sync.Mutex
	known map[layoutKey][]*layout
	all   []*layout
	// room is what is left of cacheSize.
	room int
}

type layoutKey struct {
	shape
	buildIDs string
	names    uint64
}

// cacheSize bounds the records of shared layouts, for inputs from very many binaries. The rest is read one by one.
const (
	cacheSize    = 64 << 20
	layoutCharge = 4 << 10
)

// of returns the layout of a part, and how its functions have moved since the layout's first run.
func (c *layouts) of(ctx context.Context, p *part) (*layout, movement, error) {
	key := layoutKey{p.shape, string(p.buildIDs), maphash.Bytes(c.seed, p.names)}
	for tried := 0; ; tried++ {
		l, fits := c.candidate(key, tried, p)
		var moved movement
		if !fits {
			moved, fits = l.compare(p)
		}
		if fits {
			l.decoding.Do(func() { l.err = parallel.Guard(func() error { return l.decode(ctx, c.env, p.buildIDs) }) })
			return l, moved, l.err
		}
	}
}

// candidate returns the nth layout with a key, or else a fresh one for p. Comparing is left outside the lock.
func (c *layouts) candidate(key layoutKey, n int, p *part) (l *layout, fresh bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if known := c.known[key]; n < len(known) {
		return known[n], false
	}
	l = &layout{
		shape: p.shape, shared: c.room > 0 || p.needsBinary(),
		rawRecords: bytes.Clone(p.records), rawNames: bytes.Clone(p.names), rawVTableNames: bytes.Clone(p.vtableNames),
	}
	if l.shared {
		c.known[key], c.all = append(c.known[key], l), append(c.all, l)
		c.room -= len(p.records) + len(p.names) + len(p.counters) + layoutCharge
	}
	return l, true
}

// movement is how the addresses of functions differ between two runs.
type movement struct {
	slide uint64
	// apart says that they did not all move by slide: another module provides some of them.
	apart bool
}

// compare reports whether p is of the same binary. Its records may differ only in their two run-time pointers.
func (l *layout) compare(p *part) (moved movement, same bool) {
	if !bytes.Equal(l.rawNames, p.names) || !bytes.Equal(l.rawVTableNames, p.vtableNames) {
		return moved, false
	}
	format, own, other := l.format(), l.rawRecords, p.records
	if l.Target == (instrprof.Target{PointerSize: 8}) && format.FunctionAt == 32 && format.Size == 64 {
		return compareWide(own, other)
	}
	pointers, start, known := 2*l.PointerSize, 0, false
	for at := format.FunctionAt; at < len(own); at += format.Size {
		if string(own[start:at]) != string(other[start:at]) {
			return moved, false
		}
		start = at + pointers
		switch was, is := l.Pointer(own[at:]), l.Pointer(other[at:]); {
		case was == 0 || is == 0:
			moved.apart = moved.apart || was != is
		case !known:
			moved.slide, known = is-was, true
		case is-was != moved.slide:
			moved.apart = true
		}
	}
	return moved, bytes.Equal(own[start:], other[start:])
}

// compareWide is [layout.compare] for the records of version 9 and 10 on a little-endian target of 64 bits: see BenchmarkCompare.
func compareWide(own, other []byte) (moved movement, same bool) {
	var differs, apart uint64
	known := false
	for ; len(own) >= 64 && len(other) >= 64; own, other = own[64:], other[64:] {
		le := binary.LittleEndian
		differs |= le.Uint64(own) ^ le.Uint64(other) | (le.Uint64(own[8:]) ^ le.Uint64(other[8:])) |
			(le.Uint64(own[16:]) ^ le.Uint64(other[16:])) | (le.Uint64(own[24:]) ^ le.Uint64(other[24:])) |
			(le.Uint64(own[48:]) ^ le.Uint64(other[48:])) | (le.Uint64(own[56:]) ^ le.Uint64(other[56:]))
		was, is := le.Uint64(own[32:]), le.Uint64(other[32:])
		if !known && was != 0 && is != 0 {
			moved.slide, known = is-was, true
		}
		want := was + moved.slide
		if min(was, is) == 0 {
			want = was
		}
		apart |= is ^ want
	}
	moved.apart = apart != 0
	return moved, differs == 0
}

func (l *layout) decode(ctx context.Context, env *plugins.Env, buildIDs []byte) (err error) {
	if l.buildIDs, err = instrprof.ReadBuildIDs(buildIDs, l.BigEndian); err != nil {
		return err
	}
	if l.vtableNames, err = instrprof.ReadNames(l.rawVTableNames); err != nil {
		return err
	}
	if l.needsBinary() {
		return l.correlate(ctx, env)
	}
	format := l.format()
	l.records = format.Decode(l.rawRecords)
	if err := instrprof.NameRecords(l.records, l.rawNames); err != nil {
		return err
	}
	for i := range l.records {
		r, at := &l.records[i], uint64(i*format.Size)
		r.Counters, r.Bitmap = offset(r.Counters, at, l.countersDelta), offset(r.Bitmap, at, l.bitmapDelta)
		if r.Sites != [symbolmap.ValueKinds]uint16{} {
			l.valued = append(l.valued, r.Sites)
		}
		for _, n := range r.Sites {
			l.sites += int(n)
		}
	}
	if l.sites > 0 {
		l.callees = l.findCallees(l.rawRecords)
	}
	return l.checkRecords()
}

// offset turns a distance from the record at some offset into an offset in the section that lies delta after the records.
// On 32-bit targets, and on Windows, both have 32 bits and wrap.
func offset(distance, at, delta uint64) uint64 {
	if distance|delta <= math.MaxUint32 {
		return uint64(uint32(distance + at - delta))
	}
	return distance + at - delta
}

func (l *layout) correlate(ctx context.Context, env *plugins.Env) (err error) {
	profile := correlate.Profile{Target: l.Target, Version: l.version, CounterBytes: uint64(l.counterBytes)}
	if len(l.buildIDs) > 0 {
		profile.BuildID = l.buildIDs[0]
	}
	if env.Options.Flag(uncorrelatedOption) {
		name := "counters of " + cmp.Or(profile.BuildID, "a binary without a build id")
		l.records = []instrprof.Record{{Name: name, GUID: symbolmap.GUID(name), NumCounters: uint32(l.counterBytes / l.counterSize())}}
		return l.checkRecords()
	}
	if l.source, err = correlate.Find(ctx, env, profile, correlate.Method(env.Options[correlateOption])); err != nil {
		return explained{err}
	}
	l.records = l.source.Records
	if l.bitmapBytes == 0 {
		for i := range l.records {
			l.records[i].BitmapBytes = 0
		}
	}
	if err := l.checkRecords(); err != nil {
		return explained{fmt.Errorf("it does not fit %s: %w; give the binary that wrote the profile", l.source.Path, err)}
	}
	return nil
}

// timestampSlots returns how many counters of each function hold the time of its first call.
func (l *layout) timestampSlots() int {
	if l.kind&symbolmap.Temporal == 0 {
		return 0
	}
	return 8 / l.counterSize()
}

func (l *layout) checkRecords() error {
	// Copies of a weak function share their counters, but not so often that a small file could fill the memory.
	const maxSharing, anySharing = 16, 1 << 22
	size, claimed := uint64(l.counterSize()), uint64(0)
	for i, r := range l.records {
		if i == 0 {
			l.skew = int(r.Counters % size)
		}
		switch {
		case int64(r.NumCounters) <= int64(l.timestampSlots()):
			return fmt.Errorf("function %s has no counters", r.Name)
		case !within(r.Counters, uint64(r.NumCounters)*size, l.counterBytes) || int(r.Counters%size) != l.skew:
			return fmt.Errorf("the %d counters of %s, at offset %d, are not among the %d bytes of counters", r.NumCounters, r.Name, int64(r.Counters), l.counterBytes)
		case r.BitmapBytes > 0 && !within(r.Bitmap, uint64(r.BitmapBytes), l.bitmapBytes):
			return fmt.Errorf("the bitmap of %s, at offset %d, is not among the %d bytes of bitmaps", r.Name, int64(r.Bitmap), l.bitmapBytes)
		}
		claimed += uint64(r.NumCounters)*size + uint64(r.BitmapBytes)
	}
	if claimed > anySharing+maxSharing*uint64(l.counterBytes+l.bitmapBytes) {
		return errors.New("its functions claim the same counters over and over")
	}
	return nil
}

func within(offset, size uint64, limit int) bool { return symbolmap.Add(offset, size) <= uint64(limit) }
