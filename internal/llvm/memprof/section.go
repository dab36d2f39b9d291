package memprof

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// The versions of the section in an indexed profile, named after what each brought. IndexedMemProfData.cpp defines them.
const (
	WithStackTable = 2
	WithStackArray = 3
	WithSummary    = 4 // also callees and accesses to data
	NewestSection  = WithSummary
)

// FrameSize is the bytes of a frame.
const FrameSize = 17

// Section is the heap profile of an indexed file, in the file's order. It refers to the file's bytes.
type Section struct {
	Records
	Version uint64
	// Summary is nil if the version has none.
	Summary *Summary
}

// SectionOffset returns where an indexed profile has its heap profile, or zero.
func SectionOffset(file []byte) uint64 {
	c := cursor.New("", file)
	magic, word := string(c.Bytes(8)), c.U64()
	if c.Skip(24); magic != instrprof.IndexedMagic || word&instrprof.MemProfFlag == 0 || uint32(word) < instrprof.WithMemProf {
		return 0
	}
	return c.U64()
}

// SectionVersion reads the version of the section at an offset. Version 0 has an offset in that place.
func SectionVersion(file []byte, offset uint64) uint64 {
	c := cursor.New("", file)
	c.Seek(offset)
	if word := c.U64(); word <= offset {
		return word
	}
	return 0
}

// ReadSection decodes the section at an offset, with its frames and stacks in h. It also returns where the section ends.
func ReadSection(file []byte, offset uint64, h *symbolmap.Heap) (_ *Section, end int, err error) {
	d := sectionDecoder{Cursor: cursor.New("the heap profile", file), file: file, Section: &Section{Version: SectionVersion(file, offset)}}
	if d.Heap = h; d.Version > NewestSection {
		return nil, 0, fmt.Errorf("its heap profile has version %d, which is newer than the %d of LLVM 23; update profconv, or merge it again with --memprof-version=%[2]d", d.Version, NewestSection)
	}
	if d.Seek(offset); d.Version > 0 {
		d.Skip(8)
	}
	if d.Version < WithStackArray {
		d.readTables()
	} else {
		d.readArrays()
	}
	if d.Err() != nil {
		return nil, 0, fmt.Errorf("%w; copy it again, or merge its raw profiles again", d.Err())
	}
	return d.Section, max(d.end, d.Offset()), nil
}

type sectionDecoder struct {
	cursor.Cursor
	*Section
	file []byte
	end  int
	// blocks has the offset of each block, of blockSize bytes.
	blocks    []int
	blockSize uint64
	// readStack reads what stands for a stack in a record.
	readStack func() symbolmap.StackID
}

func (d *sectionDecoder) moveTo(offset uint64) {
	d.end = max(d.end, d.Offset())
	d.Seek(offset)
}

func (d *sectionDecoder) readSchema() {
	var schema Schema
	for range d.Count(d.U64(), 8) {
		tag := d.U64()
		if tag == 0 || tag >= uint64(len(Fields)) || slices.Contains(schema, symbolmap.HeapField(tag)) {
			d.Failf("its field %d is unknown, or there twice", tag)
			break
		}
		schema = append(schema, symbolmap.HeapField(tag))
	}
	d.blockSize, d.Get = uint64(schema.Size()), schema.Getter(func(block int) []byte { return d.file[d.blocks[block]:] })
}

// readTable takes the entries of a hash table in the order of the file. Those of stacks do not give the length of their key.
func (d *sectionDecoder) readTable(entries, table uint64, keyLengths bool, read func(key, size uint64)) {
	d.moveTo(table)
	buckets, left := d.U64(), d.U64()
	d.Skip(8 * uint64(d.Count(buckets, 8)))
	for d.moveTo(entries); left > 0 && d.Err() == nil; {
		items := uint64(d.U16())
		if items == 0 || items > left {
			d.Failf("a bucket has %d entries, and %d are left", items, left)
		}
		for left -= items; items > 0 && d.Err() == nil; items-- {
			hash := d.U64()
			if keyLengths && d.U64() != 8 {
				d.Failf("a key does not have 8 bytes")
			}
			size, key := d.U64(), d.U64()
			if key != hash {
				d.Failf("a key does not have its hash")
			}
			end := d.Offset() + d.Count(size, 1)
			if read(key, size); d.Offset() != end {
				d.Failf("an entry does not have the length that it claims")
			}
		}
	}
	if table-uint64(d.Offset()) >= 8 {
		d.Failf("the entries do not end at their table, which is at byte %d", table)
	}
}

func (d *sectionDecoder) readRecord(guid, _ uint64) {
	record := Record{GUID: guid, Allocations: make([]Allocation, d.Count(d.U64(), 4+int(d.blockSize)))}
	for i := 0; i < len(record.Allocations) && d.Err() == nil; i++ {
		record.Allocations[i] = Allocation{d.readStack(), uint32(len(d.blocks))}
		d.blocks = append(d.blocks, d.Offset())
		d.Skip(d.blockSize)
	}
	for n := d.Count(d.U64(), 4); n > 0 && d.Err() == nil; n-- {
		call := Call{Stack: d.readStack()}
		if d.Version >= WithSummary {
			for range d.Count(d.U64(), 8) {
				call.Callees = append(call.Callees, d.U64())
			}
		}
		record.Calls = append(record.Calls, call)
	}
	d.List = append(d.List, record)
}

func (d *sectionDecoder) readFrame() symbolmap.FrameID {
	return d.Heap.Intern(symbolmap.HeapFrame{Function: d.U64(), Offset: d.U32(), Column: d.U32(), Inlined: d.U8() != 0})
}

func (d *sectionDecoder) checkDepth(depth uint64) {
	if depth == 0 || depth > symbolmap.MaxDepth {
		d.Failf("a stack has %d frames, not 1 to %d", depth, symbolmap.MaxDepth)
	}
}

// readTables serves the versions that know frames, and from 2 on stacks, by id.
func (d *sectionDecoder) readTables() {
	recordTable, frameEntries, frameTable := d.U64(), d.U64(), d.U64()
	var stackEntries, stackTable uint64
	if d.Version >= WithStackTable {
		stackEntries, stackTable = d.U64(), d.U64()
	}
	d.readSchema()
	recordEntries, frames := uint64(d.Offset()), map[uint64]symbolmap.FrameID{}
	d.readTable(frameEntries, frameTable, true, func(id, _ uint64) { frames[id] = d.readFrame() })
	var list []symbolmap.FrameID
	readFrames := func(depth uint64) symbolmap.StackID {
		d.checkDepth(depth)
		for list = list[:0]; uint64(len(list)) < depth && d.Err() == nil; {
			list = append(list, lookUp(d, frames, "frame"))
		}
		return d.Heap.Stack(list...)
	}
	d.readStack = func() symbolmap.StackID { return readFrames(d.U64()) }
	if d.Version >= WithStackTable {
		stacks := map[uint64]symbolmap.StackID{}
		d.readTable(stackEntries, stackTable, false, func(id, size uint64) { stacks[id] = readFrames(size / 8) })
		d.readStack = func() symbolmap.StackID { return lookUp(d, stacks, "stack") }
	}
	d.readTable(recordEntries, recordTable, true, d.readRecord)
}

func lookUp[T any](d *sectionDecoder, table map[uint64]T, what string) T {
	id := d.U64()
	value, found := table[id]
	if !found {
		d.Failf("the %s %#x is used, but not there", what, id)
	}
	return value
}

// readArrays serves the versions that know frames and stacks by index.
func (d *sectionDecoder) readArrays() {
	stacksAt, recordEntries, recordTable := d.U64(), d.U64(), d.U64()
	var dataAt uint64
	if d.Version >= WithSummary {
		dataAt, d.Summary = d.U64(), &Summary{}
		words := d.Summary.words()
		for i := range d.Count(uint64(d.U32()), 8) {
			if word := d.U64(); i < len(words) {
				*words[i] = word
			}
		}
	}
	d.readSchema()
	a := stackArray{sectionDecoder: d}
	for range d.Count((stacksAt-uint64(d.Offset()))/FrameSize, FrameSize) {
		a.frames = append(a.frames, d.readFrame())
	}
	d.Seek(stacksAt)
	a.words = d.Bytes(recordEntries - stacksAt)
	a.known = make([]knownStack, len(a.words)/4)
	d.readStack = a.read
	d.readTable(recordEntries, recordTable, true, d.readRecord)
	if dataAt != 0 {
		d.moveTo(dataAt)
		d.readData()
	}
}

// stackArray decodes LLVM's radix tree, and each word of it once.
type stackArray struct {
	*sectionDecoder
	frames []symbolmap.FrameID
	words  []byte
	// known has the stack that starts with the frame at each word.
	known []knownStack
	path  []int
}

type knownStack struct {
	id    symbolmap.StackID
	depth uint32
}

func (a *stackArray) word(at int) int32 {
	if uint(at) >= uint(len(a.known)) {
		a.Failf("a stack lies outside of their array")
		return 0
	}
	return int32(binary.LittleEndian.Uint32(a.words[4*at:]))
}

func (a *stackArray) read() symbolmap.StackID {
	at := int(a.U32())
	depth := uint32(a.word(at))
	a.checkDepth(uint64(depth))
	var callers knownStack
	for a.path = a.path[:0]; uint32(len(a.path)) < depth; a.path = append(a.path, at) {
		if at++; a.word(at) < 0 {
			at -= int(a.word(at))
		}
		if frame := a.word(at); uint(frame) >= uint(len(a.frames)) {
			a.Failf("the frame %d is used, but there are %d", frame, len(a.frames))
		}
		if a.Err() != nil {
			return 0
		}
		if callers = a.known[at]; callers.id != 0 {
			break
		}
	}
	if callers.depth+uint32(len(a.path)) != depth {
		a.Failf("two stacks share frames, but not their callers")
		return 0
	}
	for i := len(a.path) - 1; i >= 0; i-- {
		callers = knownStack{a.Heap.Push(callers.id, a.frames[a.word(a.path[i])]), callers.depth + 1}
		a.known[a.path[i]] = callers
	}
	return callers.id
}

// readData follows DataAccessProf.cpp.
func (d *sectionDecoder) readData() {
	numStrings, numCold, size := d.U64(), d.U64(), d.U64()
	strings, err := instrprof.ReadNames(d.Bytes(size))
	if err != nil {
		d.Failf("%w", err)
	} else if numStrings > uint64(len(strings)) || numCold != uint64(len(strings))-numStrings {
		d.Failf("its data have %d names, not %d and %d", len(strings), numStrings, numCold)
	}
	if d.Skip(-size & 7); d.Err() != nil {
		return
	}
	for _, symbol := range strings[numStrings:] {
		d.Data = append(d.Data, symbolmap.DataAccess{Symbol: symbol, Cold: true})
	}
	for range d.Count(d.U64(), 8) {
		d.Data = append(d.Data, symbolmap.DataAccess{Hash: d.U64(), Cold: true})
	}
	text := func(index uint64) string {
		if index >= numStrings {
			d.Failf("the name %d is used, but there are %d", index, numStrings)
			return ""
		}
		return strings[index]
	}
	for range d.Count(d.U64(), 25) {
		access := symbolmap.DataAccess{Hash: d.U64()}
		if isHash := d.U8() != 0; !isHash {
			access = symbolmap.DataAccess{Symbol: text(access.Hash)}
		}
		access.Count = d.U64()
		for range d.Count(d.U64(), 12) {
			access.Locations = append(access.Locations, symbolmap.Location{File: text(d.U64()), Line: d.U32()})
		}
		d.Data = append(d.Data, access)
	}
}
