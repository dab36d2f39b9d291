package memprof

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// RawMagic starts a raw profile. MemProfData.inc defines the layout.
const RawMagic = "\x81rforpm\xff"

// The versions of the raw format.
const (
	oldestRaw          = 3 // clang 17 and 18
	withHistograms     = 4 // clang 19 to 21
	withShortHistogram = 5
	newestRaw          = withShortHistogram
)

// Dump is one whole profile. A process may append several to its file.
type Dump struct {
	Version  uint64
	Segments []Segment
	// Blocks and Stacks are the lengths of the lists, and Addresses is about that of all stacks together.
	Blocks, Stacks, Addresses int

	byStart        []Segment
	blocks, stacks cursor.Cursor
}

// Segment is code that was loaded Bias bytes from where the linker put it.
type Segment struct {
	Start, End, Bias uint64
	BuildID          string
}

// Dumps splits a raw file. They refer to its bytes.
func Dumps(file []byte) ([]*Dump, error) {
	var dumps []*Dump
	c := cursor.New("the heap profile", file)
	for c.Err() == nil && c.Len() > 0 && bytes.HasPrefix([]byte(RawMagic), c.Rest()[:min(c.Len(), len(RawMagic))]) {
		d, err := readDump(&c)
		if err != nil {
			return nil, err
		}
		dumps = append(dumps, d)
	}
	const ownFile = "let the profiler write a file of its own, with MEMPROF_OPTIONS=log_path=FILE"
	switch c.End(); {
	case len(dumps) == 0 && bytes.Contains(file, []byte(RawMagic)):
		return nil, errors.New("other output stands before the heap profile; " + ownFile)
	case len(dumps) == 0:
		return nil, errors.New("it does not start like a raw heap profile; leave out --from")
	case c.Err() != nil:
		return nil, errors.New("other data follows the heap profile; give each file as an input of its own, and " + ownFile)
	}
	return dumps, nil
}

func readDump(file *cursor.Cursor) (*Dump, error) {
	c, start := *file, uint64(file.Offset())
	c.Skip(uint64(len(RawMagic)))
	d := &Dump{Version: c.U64()}
	if c.Err() == nil && (d.Version < oldestRaw || d.Version > newestRaw) {
		return nil, fmt.Errorf("it is a raw heap profile of version %d, and only %d to %d are known, of clang 17 to 23; update profconv, or merge it with its compiler's llvm-profdata",
			d.Version, oldestRaw, newestRaw)
	}
	size, segmentsAt, blocksAt, stacksAt := c.U64(), c.U64(), c.U64(), c.U64()
	if segmentsAt < uint64(c.Offset())-start || blocksAt < segmentsAt || stacksAt < blocksAt || size < stacksAt {
		c.Failf("its lists are out of order")
	}
	if file.Skip(size); c.Err() != nil || file.Err() != nil {
		return nil, damagedRaw(cmp.Or(c.Err(), file.Err()))
	}
	list := func(from, to uint64, itemSize int) (cursor.Cursor, int) {
		list := c
		list.Seek(start + from)
		list.Limit(to - from)
		n := list.Count(list.U64(), itemSize)
		return list, n
	}
	const idSize = 32
	segments, n := list(segmentsAt, blocksAt, 32+idSize)
	for range n {
		s := Segment{Start: segments.U64(), End: segments.U64(), Bias: segments.U64()}
		length, id := segments.U64(), segments.Bytes(idSize)
		if length > idSize {
			segments.Failf("a build id has %d bytes", length)
			break
		}
		s.BuildID = hex.EncodeToString(id[:length])
		d.Segments = append(d.Segments, s)
	}
	d.byStart = slices.SortedStableFunc(slices.Values(d.Segments), func(a, b Segment) int { return cmp.Compare(a.Start, b.Start) })
	d.blocks, d.Blocks = list(blocksAt, stacksAt, 8+d.Schema().Size())
	d.stacks, d.Stacks = list(stacksAt, size, 16)
	d.Addresses = d.stacks.Len()/8 - 2*d.Stacks
	return d, damagedRaw(cmp.Or(segments.Err(), d.blocks.Err(), d.stacks.Err()))
}

func damagedRaw(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; copy it again, or let the program run to its end", err)
}

// Schema returns the fields of the dump's blocks.
func (d *Dump) Schema() Schema {
	if d.Version < withHistograms {
		return FullSchema()[:LastStatistic]
	}
	return FullSchema()
}

// Unknown stands for all code that no build id names.
var Unknown = symbolmap.HeapAddress{Binary: symbolmap.BinaryID{Path: "[no build id]", Origin: symbolmap.AddressZero}}

// Place returns an address of the process as the linker knows it.
func (d *Dump) Place(address uint64) symbolmap.HeapAddress {
	i := sort.Search(len(d.byStart), func(i int) bool { return d.byStart[i].Start > address }) - 1
	if i < 0 || address >= d.byStart[i].End || d.byStart[i].BuildID == "" {
		return Unknown
	}
	s := d.byStart[i]
	return symbolmap.HeapAddress{Binary: symbolmap.BinaryID{BuildID: s.BuildID, Origin: symbolmap.AddressZero}, Offset: address - s.Bias}
}

// EachBlock gives the id of each block's stack, and its statistics, which are valid until the next.
func (d *Dump) EachBlock(take func(id uint64, stats *symbolmap.HeapStats)) error {
	var stats symbolmap.HeapStats
	var wide [LastStatistic + 1]bool
	for field := range wide {
		wide[field] = Fields[field].Size == 8
	}
	c, size := d.blocks, uint64(8+d.Schema().Size())
	var ahead fetcher
	for range d.Blocks {
		ahead.fetch(&c)
		block := c.Bytes(size)
		if block == nil {
			break
		}
		at := 8
		for field := symbolmap.AllocCount; field <= LastStatistic; field++ {
			if wide[field] {
				stats.Set(field, binary.LittleEndian.Uint64(block[at:]))
				at += 8
			} else {
				stats.Set(field, uint64(binary.LittleEndian.Uint32(block[at:])))
				at += 4
			}
		}
		if stats.Histogram = stats.Histogram[:0]; d.Version >= withHistograms {
			for range c.Count(uint64(binary.LittleEndian.Uint32(block[at:])), 2) {
				stats.Histogram = append(stats.Histogram, d.histogramEntry(&c))
			}
		}
		take(binary.LittleEndian.Uint64(block), &stats)
	}
	return endOfList(&c)
}

func (d *Dump) histogramEntry(c *cursor.Cursor) uint64 {
	if d.Version < withShortHistogram {
		return c.U64()
	}
	entry := c.U16()
	return uint64(entry&0xfff) << (entry >> 12)
}

// EachStack gives the id of each stack and its addresses, innermost first and of 8 bytes each, until take returns false.
// The profiler has already moved them into the calls.
func (d *Dump) EachStack(take func(id uint64, addresses []byte) bool) error {
	c := d.stacks
	var ahead fetcher
	for range d.Stacks {
		ahead.fetch(&c)
		id, depth := c.U64(), c.U64()
		if depth > symbolmap.MaxDepth {
			c.Failf("a stack has more than %d frames", symbolmap.MaxDepth)
		}
		if addresses := c.Bytes(8 * depth); c.Err() != nil || !take(id, addresses) {
			return damagedRaw(c.Err())
		}
	}
	return endOfList(&c)
}

// fetcher brings the next bytes of a mapped file into the cache. Its misses overlap, where those of decoding would wait for each other.
type fetcher struct {
	until int
	// sum keeps the compiler from removing the loads.
	sum byte
}

func (f *fetcher) fetch(c *cursor.Cursor) {
	const line, stretch = 64, 16 << 10
	if c.Offset() < f.until {
		return
	}
	next, sum := c.Rest()[:min(c.Len(), stretch)], f.sum
	for i := 0; i < len(next); i += line {
		sum += next[i]
	}
	f.until, f.sum = c.Offset()+stretch, sum
}

func endOfList(c *cursor.Cursor) error {
	if len(bytes.TrimLeft(c.Rest(), "\x00")) > 0 && c.Len() >= 8 {
		c.Failf("a list is longer than it claims")
	}
	return damagedRaw(c.Err())
}

// MissingStack is the error for a block whose stack the dump lacks.
func MissingStack(id uint64) error {
	return damagedRaw(fmt.Errorf("the heap profile is damaged: a block has the stack %d, which is not there", id))
}
