package insn

import (
	"encoding/binary"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// riscv is RV64, or with narrow RV32. Its carry is an auipc, which makes the jalr after it a direct call or jump.
type riscv struct{ narrow bool }

func (riscv) modeOf(symbol objfile.Symbol) (mode, bool) {
	letter := mappingSymbol(symbol)
	if letter == 'd' {
		return dataMode, true
	}
	return codeMode, letter == 'x' || symbol.Function
}

func (r riscv) decode(code []byte, at place) (decoded Instruction, carry uint32) {
	switch first := code[0]; {
	case first&0x7f == 0x3f:
		decoded.Size = 8
	case first&0x3f == 0x1f:
		decoded.Size = 6
	case first&3 == 3:
		decoded.Size = 4
	default:
		decoded.Size = 2
	}
	switch {
	case len(code) < int(decoded.Size):
		decoded.Size = uint8(len(code))
	case decoded.Size == 2:
		decoded.Kind, decoded.Distance = r.compressed(uint32(binary.LittleEndian.Uint16(code)))
	case decoded.Size == 4:
		word := binary.LittleEndian.Uint32(code)
		if decoded.Kind, decoded.Distance = wordRISCV(word, at.carry); word&0x7f == 0x17 {
			carry = word
		}
	default:
		decoded.Kind = Plain
	}
	return passable(decoded), carry
}

// isLink reports whether a register is ra or t0, which hold return addresses.
func isLink(register uint32) bool { return register == 1 || register == 5 }

func jumpOrCall(destination uint32) Kind {
	if isLink(destination) {
		return Call
	}
	return Jump
}

func wordRISCV(word, auipc uint32) (Kind, int64) {
	destination, source := word>>7&31, word>>15&31
	switch opcode := word & 0x7f; {
	case opcode == 0x63:
		return Branch, signed(word>>31<<12|word>>7&1<<11|word>>25&0x3f<<5|word>>8&15<<1, 13)
	case opcode == 0x6f: // jal
		return jumpOrCall(destination), signed(word>>31<<20|word&0xff000|word>>20&1<<11|word>>21&0x3ff<<1, 21)
	case opcode == 0x67 && source != 0 && source == auipc>>7&31: // jalr
		return jumpOrCall(destination), signed(auipc&^0xfff, 32) + signed(word>>20, 12) - 4
	case opcode == 0x67 && isLink(destination):
		return IndirectCall, 0
	case opcode == 0x67:
		return returnIf(isLink(source)), 0
	case word == 0x10200073, word == 0x30200073: // sret, mret
		return Return, 0
	case word == 0x00100073, word == 0xc0001073: // ebreak, unimp
		return Trap, 0
	case word == 0x13:
		return Nop, 0
	}
	return Plain, 0
}

func (r riscv) compressed(half uint32) (Kind, int64) {
	switch form := half & 0xe003; {
	case form == 0xa001, form == 0x2001 && r.narrow: // c.j; c.jal, which on RV64 is c.addiw
		kind := Jump
		if form == 0x2001 {
			kind = Call
		}
		return kind, signed(half>>1&0xb40|half>>7&0x10|half<<2&0x400|half<<1&0x80|half>>2&0xe|half<<3&0x20, 12)
	case form == 0xc001, form == 0xe001: // c.beqz, c.bnez
		return Branch, signed(half>>4&0x100|half>>7&0x18|half<<1&0xc0|half>>2&6|half<<3&0x20, 9)
	case half == 0, half == 0x9002: // c.unimp, c.ebreak
		return Trap, 0
	case half&0xf07f == 0x9002: // c.jalr
		return IndirectCall, 0
	case half&0xf07f == 0x8002: // c.jr
		return returnIf(isLink(half >> 7 & 31)), 0
	case half == 1:
		return Nop, 0
	}
	return Plain, 0
}
