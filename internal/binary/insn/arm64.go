package insn

import "encoding/binary"

// arm64 is AArch64. Data among its instructions keeps their alignment, so it needs no marks.
type arm64 struct{ oneMode }

func (arm64) decode(code []byte, _ place) (Instruction, uint32) { return decodeARM64(code), 0 }

func decodeARM64(code []byte) Instruction {
	if len(code) < 4 {
		return Instruction{Size: uint8(len(code))}
	}
	word := binary.LittleEndian.Uint32(code)
	// distance is a signed field of the given width, in instructions.
	distance := func(shift, width int) int64 { return 4 * signed(word>>shift, width) }
	switch {
	case word&0xfc000000 == 0x14000000: // b
		return Instruction{4, Jump, distance(0, 26)}
	case word&0xfc000000 == 0x94000000: // bl
		return Instruction{4, Call, distance(0, 26)}
	case word&0xff000000 == 0x54000000, word&0x7e000000 == 0x34000000: // b.cond, cbz, cbnz
		return Instruction{4, Branch, distance(5, 19)}
	case word&0x7e000000 == 0x36000000: // tbz, tbnz
		return Instruction{4, Branch, distance(5, 14)}
	case word&0x7e000000 == 0x74000000: // cb<cond>
		return Instruction{4, Branch, distance(5, 9)}
	case word&0xfee00000 == 0xd6000000: // br, and its authenticating forms
		return Instruction{4, IndirectJump, 0}
	case word&0xfee00000 == 0xd6200000: // blr
		return Instruction{4, IndirectCall, 0}
	case word&0xffe00000 == 0xd6400000, word&0xffe00000 == 0xd6800000, word&0xffc0001f == 0x5500001f: // ret, eret, retaasppc
		return Instruction{4, Return, 0}
	case word&0xffe0001f == 0xd4200000, word&0xffff0000 == 0: // brk, udf
		return Instruction{4, Trap, 0}
	case word == 0xd503201f:
		return Instruction{4, Nop, 0}
	}
	return Instruction{4, Plain, 0}
}
