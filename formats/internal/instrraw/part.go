package instrraw

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

const (
	magic64 = 0xff6c70726f667281 // \xfflprofr\x81
	magic32 = 0xff6c70726f665281 // \xfflprofR\x81
	// contextMagic starts a contextual profile.
	contextMagic = "CTXP"
)

const newestVersion = 11

// detect also accepts the contextual profiles of LLVM, so that they are refused by name.
func detect(head []byte) bool {
	_, err := targetOf(head)
	return !errors.Is(err, errNoMagic)
}

var errNoMagic = errors.New("it does not start like a raw profile")

func targetOf(data []byte) (instrprof.Target, error) {
	if bytes.HasPrefix(data, []byte(contextMagic)) && bytes.IndexByte(data[:min(len(data), 64)], 0) >= 0 {
		return instrprof.Target{}, explained{errors.New("it is a contextual profile, which profconv does not read; use llvm-ctxprof-util")}
	}
	// A file cut within its magic is still told apart, and then reported as cut.
	const enough = 4
	for _, magic := range []uint64{magic64, magic32} {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			if len(data) < enough || !bytes.HasPrefix(order.AppendUint64(nil, magic), data[:min(len(data), 8)]) {
				continue
			}
			target := instrprof.Target{BigEndian: order == binary.BigEndian, PointerSize: 8}
			if magic == magic32 {
				target.PointerSize = 4
			}
			return target, nil
		}
	}
	return instrprof.Target{}, errNoMagic
}

// shape is what the header says about a binary, as opposed to one run of it.
type shape struct {
	instrprof.Target
	version                                uint32
	kind                                   symbolmap.CounterKind
	recordBytes, counterBytes, bitmapBytes int
	countersDelta, bitmapDelta             uint64
}

// counterSize returns the bytes of one counter.
func (s shape) counterSize() int {
	if s.kind&symbolmap.ByteCoverage != 0 {
		return 1
	}
	return 8
}

func (s shape) format() instrprof.RecordFormat { return instrprof.NewRecordFormat(s.version, s.Target) }

// needsBinary recognises a profile that holds counters only. No flag does so for every kind.
func (s shape) needsBinary() bool { return s.recordBytes == 0 && s.counterBytes > 0 }

// producer returns the lowest indexed version that goes with the raw one.
func (s shape) producer() uint32 {
	switch s.version {
	case 9:
		return instrprof.WithBitmaps
	case 10:
		return instrprof.WithVTables
	case 11:
		return instrprof.WithShortHash
	}
	return instrprof.OldestWritten
}

// part is the profile of one executable or library. A file holds one or more, and the slices point into it.
type part struct {
	shape
	buildIDs, records, counters, bitmap, names []byte
	vtables, vtableNames                       []byte
	uniformCounters                            uint64
	// bound is at least as large as any counter.
	bound uint64
}

// header is __llvm_profile_header in InstrProfData.inc, with the fields of all versions.
type header struct {
	buildIDs, records, beforeCounters, counters, afterCounters uint64
	bitmap, afterBitmap, uniform, afterUniform, names          uint64
	countersDelta, bitmapDelta, vtables, vtableNames           uint64
}

func readHeader(c *cursor.Cursor, version uint32) (h header) {
	since := func(first uint32) uint64 {
		if version < first {
			return 0
		}
		return c.U64()
	}
	h.buildIDs, h.records = since(7), c.U64()
	h.beforeCounters, h.counters, h.afterCounters = c.U64(), c.U64(), c.U64()
	h.bitmap, h.afterBitmap = since(9), since(9)
	h.uniform, h.afterUniform, _ = since(11), since(11), since(11)
	h.names, h.countersDelta, h.bitmapDelta, _ = c.U64(), c.U64(), since(9), c.U64()
	h.vtables, h.vtableNames, _ = since(10), since(10), c.U64()
	return h
}

// readPart reads up to the values, whose size only the records tell.
func readPart(c *cursor.Cursor) (p part, err error) {
	if p.Target, err = targetOf(c.Rest()); err != nil {
		if c.Offset() > 0 && errors.Is(err, errNoMagic) {
			return p, fmt.Errorf("the %d bytes from byte %d on are not a raw profile", c.Len(), c.Offset())
		}
		if errors.Is(err, errNoMagic) {
			return p, explained{fmt.Errorf("%w; leave out --from, and its content decides", err)}
		}
		return p, err
	}
	c.BigEndian = p.BigEndian
	_, word := c.U64(), c.U64()
	if c.Err() != nil {
		return p, c.Err()
	}
	if p.version = uint32(word); p.version < 5 || p.version == 6 || p.version > newestVersion {
		return p, explained{instrprof.UnknownVersion("raw", p.version, newestVersion, fmt.Sprint("5 and 7 to ", newestVersion))}
	}
	if p.kind, err = instrprof.KindOf(word); err != nil {
		return p, explained{err}
	}
	p.cutSections(c, readHeader(c, p.version))
	if p.version < 8 {
		p.makeCountersRelative()
	}
	return p, c.Err()
}

func (p *part) cutSections(c *cursor.Cursor, h header) {
	times := func(n uint64, size int) uint64 { return symbolmap.Multiply(n, uint64(size)) }
	sections := [...]struct {
		into          *[]byte
		size, padding uint64
	}{
		{&p.buildIDs, h.buildIDs, 0},
		{&p.records, times(h.records, p.format().Size), h.beforeCounters},
		{&p.counters, times(h.counters, p.counterSize()), h.afterCounters},
		{&p.bitmap, h.bitmap, h.afterBitmap},
		{new([]byte), times(h.uniform, 8), h.afterUniform},
		{&p.names, h.names, -h.names & 7},
		{&p.vtables, times(h.vtables, vtableSize(p.Target)), 0},
		{&p.vtableNames, h.vtableNames, -h.vtableNames & 7},
	}
	// Ask for all at once, so that the error for a cut file has the whole size.
	var total uint64
	for _, s := range sections {
		total = symbolmap.Add(total, symbolmap.Add(s.size, s.padding))
	}
	c.Count(total, 1)
	for _, s := range sections {
		*s.into = c.Bytes(s.size)
		c.Skip(s.padding)
	}
	p.recordBytes, p.counterBytes, p.bitmapBytes, p.uniformCounters = len(p.records), len(p.counters), len(p.bitmap), h.uniform
	if len(p.records) > 0 {
		p.countersDelta = h.countersDelta
		if h.bitmap > 0 {
			p.bitmapDelta = h.bitmapDelta
		}
	}
}

// makeCountersRelative rewrites absolute pointers in the way of version 8: as distances from their record.
// They are then the same in every run.
func (p *part) makeCountersRelative() {
	var order binary.ByteOrder = binary.LittleEndian
	if p.BigEndian {
		order = binary.BigEndian
	}
	for at, size := 0, p.format().Size; at < len(p.records); at += size {
		field := p.records[at+instrprof.CounterPointerAt:]
		if distance := p.Pointer(field) - p.countersDelta - uint64(at); p.PointerSize == 8 {
			order.PutUint64(field, distance)
		} else {
			order.PutUint32(field, uint32(distance))
		}
	}
	p.countersDelta = 0
}
