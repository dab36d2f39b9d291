package insn

import (
	"encoding/binary"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// Traits returns what an instruction of kind [Plain] tends to keep when its program is compiled again: a number for its
// operation, and one for that with its constant or its offset in a structure. Registers are left out. Zero means
// none, as for the moves that only serve the allocation of registers.
func Traits(arch objfile.Arch, instruction []byte) (operation, operand uint32) {
	switch arch {
	case objfile.AMD64:
		return traitsAMD64(instruction)
	case objfile.ARM64:
		return traitsARM64(binary.LittleEndian.Uint32(instruction))
	}
	return 0, 0
}

func traitsARM64(word uint32) (operation, operand uint32) {
	const stackPointer = 31
	operation = word>>22 + 1
	switch base := word >> 5 & 0x1f; {
	case word&0x7fe0ffe0 == 0x2a0003e0, word&0x0a000000 == 0x08000000 && base == stackPointer, word&0x1f000000 == 0x10000000: // mov, spills, adr
		return 0, 0
	case word&0x1f800000 == 0x12800000: // wide constants
		return operation, operation<<16 | word>>5&0xffff
	case word&0x1c000000 == 0x10000000, word&0x3b000000 == 0x39000000: // arithmetic, loads and stores with a constant
		return operation, operation<<16 | word>>10&0xfff
	}
	return operation, 0
}

func traitsAMD64(code []byte) (operation, operand uint32) {
	for len(code) > 1 && (code[0]&0xf0 == 0x40 || code[0]&0xfc == 0x64 || code[0] == 0xf0 || code[0]&0xfe == 0xf2) { // prefixes
		code = code[1:]
	}
	escape := 0
	switch code[0] {
	case 0x0f:
		if escape = 1; len(code) > 1 && code[1]&0xfd == 0x38 {
			escape = 2
		}
	case 0xc5:
		escape = 2
	case 0xc4:
		escape = 3
	case 0x62:
		escape = 4
	}
	if escape >= len(code) {
		return 0, 0
	}
	op, rest := code[escape], code[escape+1:]
	operation = uint32(escape+1)<<11 | uint32(op)<<3
	hasConstant := false
	if escape == 0 {
		switch {
		case op&0xf0 == 0x50: // push, pop
			return 0, 0
		case op&0xf8 == 0xb8 && len(rest) > 0: // mov of a constant, with the register in the opcode
			operation &^= 7 << 3
			return operation, operation<<8 | uint32(rest[0])
		case op&0xfc == 0x88 && len(rest) > 0 && (rest[0]>>6 == 3 || len(rest) > 1 && rest[0]&7 == 4 && rest[1] == 0x24): // moves, spills
			return 0, 0
		case op&0xfc == 0x80, op&0xfe == 0xc0, op&0xfe == 0xc6, op&0xfc == 0xd0, op&0xf6 == 0xf6:
			if hasConstant = op <= 0xc6 && op != 0x81 || op == 0xf6; len(rest) > 0 {
				operation |= uint32(rest[0] >> 3 & 7) // these keep a part of the opcode where others name a register
			}
		}
	}
	switch {
	case hasConstant && len(rest) > 1:
		operand = operation<<8 | uint32(rest[len(rest)-1])
	case len(rest) > 1 && rest[0]>>6 == 1 && rest[0]&7 != 4:
		operand = operation<<8 | uint32(rest[1])
	}
	return operation, operand
}
