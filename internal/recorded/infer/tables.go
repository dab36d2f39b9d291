package infer

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
)

// table is the jump table of a switch.
type table struct {
	// absolute says that it holds addresses of 64 bits. Otherwise it holds distances of 32 bits from its start.
	absolute bool
	targets  []*instruction
	node     int32
}

// tableFinder recognizes the two ways in which compilers for x86-64 use a table:
//
//	jmp *table(,%rax,8)        lea table(%rip), %rcx; ...; movslq (%rcx,%rax,4), %rax; add %rcx, %rax; jmp *%rax
type tableFinder struct {
	// pointers has the address that lea last put into each register.
	pointers [16]uint64
	// loaded is the table from which this block has read a distance.
	loaded uint64
	tables map[uint64]*table
	// jumps has the address of the table by that of the jump.
	jumps map[uint64]uint64
}

// see takes the instructions in order.
func (f *tableFinder) see(address uint64, code []byte, kind insn.Kind) {
	end := address + uint64(len(code))
	if code[0] == 0x3e { // notrack
		code = code[1:]
	}
	var rex byte
	if len(code) > 0 && code[0]&0xf0 == 0x40 {
		rex, code = code[0], code[1:]
	}
	switch {
	case len(code) == 6 && code[0] == 0x8d && code[1]&0xc7 == 0x05:
		f.pointers[rex&4<<1|code[1]>>3&7] = end + signed32(code[2:])
	case len(code) >= 3 && code[0] == 0x63 && code[1]&7 == 4 && code[1]>>6 < 2 && code[2]>>6 == 2:
		f.loaded = f.pointers[rex&1<<3|code[2]&7]
	case len(code) == 7 && code[0] == 0xff && code[1] == 0x24 && code[2]&0xc7 == 0xc5:
		f.add(address, signed32(code[3:]), true)
	case kind == insn.IndirectJump && f.loaded != 0:
		f.add(address, f.loaded, false)
	}
	if kind != insn.Plain {
		f.loaded = 0
	}
}

func signed32(data []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(data))) }

func (f *tableFinder) add(jump, start uint64, absolute bool) {
	if f.tables == nil {
		f.tables, f.jumps = map[uint64]*table{}, map[uint64]uint64{}
	}
	f.tables[start], f.jumps[jump] = &table{absolute: absolute}, start
}

// read returns the tables by the address of their jumps, and marks their targets.
// A table ends where the next starts, or with the first entry that is no instruction of the function.
func (f *tableFinder) read(dataAt func(uint64) []byte, find func(uint64) *instruction) map[uint64]*table {
	if f.tables == nil {
		return nil
	}
	starts := slices.Sorted(maps.Keys(f.tables))
	for i, start := range starts {
		data := dataAt(start)
		if i+1 < len(starts) {
			data = data[:min(uint64(len(data)), starts[i+1]-start)]
		}
		f.tables[start].read(start, data, find)
	}
	byJump := map[uint64]*table{}
	for jump, start := range f.jumps {
		if t := f.tables[start]; len(t.targets) > 0 {
			byJump[jump] = t
		}
	}
	return byJump
}

// maxEntries keeps many functions from each reading one huge table.
const maxEntries = 1 << 12

func (t *table) read(start uint64, data []byte, find func(uint64) *instruction) {
	size := 4
	if t.absolute {
		size = 8
	}
	seen := map[*instruction]bool{}
	for data = data[:min(len(data), maxEntries*size)]; len(data) >= size; data = data[size:] {
		address := start + signed32(data)
		if t.absolute {
			address = binary.LittleEndian.Uint64(data)
		}
		target := find(address)
		if target == nil {
			return
		}
		if !seen[target] {
			seen[target], target.targeted, t.targets = true, true, append(t.targets, target)
		}
	}
}
