// Package bbmap reads LLVM's basic-block address map, the section that -fbasic-block-address-map adds.
// LLVM's own reader is in llvm/lib/Object/ELF.cpp.
package bbmap

import (
	"fmt"
	"math"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
)

const sectionName = ".llvm_bb_addr_map"

// Function is the blocks of one function. The first is its entry. They ascend in address unless the function is split.
type Function []Block

// Block is a basic block of the compiler's last stage. It may be empty, and may hold calls and several branches.
type Block struct {
	Start, End uint64
	// ID is what the compiler knows it by. Ids are not positions, and have holes.
	ID    uint32
	Flags Flags
	// Section says that it starts a section, and so does not follow the block before it.
	Section bool
}

// Flags say how a block starts and ends.
type Flags uint8

// The flags.
const (
	_ Flags = 1 << iota // it returns
	_                   // it ends in a tail call
	LandingPad
	FallsThrough
	IndirectBranch
)

// The features of a function's entry say which fields it has.
const (
	hasEntryCount = 1 << iota
	hasFrequencies
	hasSuccessors
	hasRanges
	omitsBlocks
	hasCalls
	hasHashes
	hasCounts
	unknownFeatures
)

// Version 1 numbers blocks by position, and its compilers read no clusters by id.
const oldestVersion, newestVersion = 2, 5

// Present reports whether a file has an address map.
func Present(f *objfile.File) bool { return f.Has(sectionName) }

// Read visits the functions of a linked file that have blocks. It reuses the slice. Call it under parallel.Guard.
func Read(f *objfile.File, visit func(Function)) error {
	for _, section := range f.Sections {
		if section.Name != sectionName {
			continue
		}
		data, err := section.Data()
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		d := decoder{Cursor: cursor.New("its address map", data), pointerSize: f.PointerSize}
		d.BigEndian = f.BigEndian
		if err := d.functions(visit); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return nil
}

type decoder struct {
	cursor.Cursor
	pointerSize int
	features    uint16
	blocks      []Block
}

func (d *decoder) functions(visit func(Function)) error {
	for d.Len() > 0 {
		if err := d.header(); err != nil {
			return err
		}
		if d.function(); d.Err() != nil {
			return fmt.Errorf("%w; copy or build the binary again", d.Err())
		}
		if len(d.blocks) > 0 {
			visit(d.blocks)
		}
	}
	return nil
}

func (d *decoder) header() error {
	version := d.U8()
	switch {
	case version < oldestVersion:
		return fmt.Errorf("its address map has version %d, whose blocks have no ids; build with clang 19 or later", version)
	case version > newestVersion:
		return fmt.Errorf("its address map has version %d, and %d is the newest that is read; use a newer profconv, or an older clang", version, newestVersion)
	case version < 5:
		d.features = uint16(d.U8())
	default:
		d.features = d.U16()
	}
	if d.features >= unknownFeatures {
		return fmt.Errorf("its address map has the unknown features %#x; use a newer profconv, or build without -mllvm flags for the map", d.features)
	}
	return nil
}

func (d *decoder) has(feature uint16) bool { return d.features&feature != 0 }

func (d *decoder) function() {
	ranges, blocks := 1, 0
	if d.has(hasRanges) {
		ranges = d.Count(d.ULEB(), d.pointerSize+1)
	}
	d.blocks = d.blocks[:0]
	for range ranges {
		end, n := d.Uint(d.pointerSize), d.ULEB()
		if d.has(omitsBlocks) {
			if d.has(hasFrequencies | hasSuccessors) {
				blocks += d.Count(n, 1)
			}
			continue
		}
		const smallestBlock = 4
		for i := range d.Count(n, smallestBlock) {
			block := d.block(end)
			block.Section = i == 0
			d.blocks, end = append(d.blocks, block), block.End
		}
	}
	d.skipEstimates(blocks + len(d.blocks))
}

func (d *decoder) block(previousEnd uint64) Block {
	id, start := d.ULEB(), previousEnd+d.ULEB()
	end := start
	if d.has(hasCalls) {
		for range d.Count(d.ULEB(), 1) {
			end += d.ULEB()
		}
	}
	end += d.ULEB()
	flags := d.ULEB()
	if d.has(hasHashes) {
		d.Skip(8)
	}
	if id > math.MaxUint32 || start < previousEnd || end < start || end-previousEnd > math.MaxUint32 {
		d.Failf("block %d has no possible id or size", id)
	}
	return Block{Start: start, End: end, ID: uint32(id), Flags: Flags(flags)}
}

// skipEstimates passes over what the compiler believed about the counts.
func (d *decoder) skipEstimates(blocks int) {
	if d.has(hasEntryCount) {
		d.ULEB()
	}
	if !d.has(hasFrequencies | hasSuccessors) {
		return
	}
	skipWeight := func() {
		if d.ULEB(); d.has(hasCounts) {
			d.ULEB()
		}
	}
	for i := 0; i < blocks && d.Err() == nil; i++ {
		if d.has(hasFrequencies) {
			skipWeight()
		}
		if d.has(hasSuccessors) {
			for range d.Count(d.ULEB(), 2) {
				d.ULEB()
				skipWeight()
			}
		}
	}
}
