package insn

import "strings"

// i386 leaves to x86 all that it has in common with x86-64.
type i386 struct{ oneMode }

// paddingsI386 are the forms of lea with which GNU as aligns code.
var paddingsI386 = map[string]bool{
	"\x8d\x76\x00": true, "\x8d\x74\x26\x00": true, "\x2e\x8d\x74\x26\x00": true, "\x8d\xb6\x00\x00\x00\x00": true,
	"\x8d\xb4\x26\x00\x00\x00\x00": true, "\x8d\xbc\x27\x00\x00\x00\x00": true, "\x2e\x8d\xb4\x26\x00\x00\x00\x00": true,
}

func (i386) decode(code []byte, _ place) (Instruction, uint32) {
	decoded := decodeX86(code, true)
	switch {
	case decoded.Kind == Call && decoded.Distance == int64(decoded.Size):
		// Position-independent code learns its address so. Branch records leave such calls out.
		return Instruction{Size: decoded.Size, Kind: Plain}, 0
	case decoded.Kind == Plain && (code[0] == 0x8d || code[0] == 0x2e) && paddingsI386[string(code[:decoded.Size])]:
		decoded.Kind = Nop
	}
	return decoded, 0
}

// onlyI386 returns the shape and kind of an opcode that x86-64 has dropped or reused, and a shape of zero for any other.
func (x *x86) onlyI386(op byte) (shape byte, kind Kind) {
	switch {
	case op&0xf0 == 0x40, strings.IndexByte("\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\xce\xd6", op) >= 0:
		return '.', Plain
	case (op == 0x62 || op == 0xc4 || op == 0xc5) && x.peek() < 0xc0: // bound, les, lds; else EVEX and VEX
		return 'm', Plain
	case op == 0x82:
		return 'B', Plain
	case op == 0xd4 || op == 0xd5: // aam, aad
		return 'b', Plain
	case op == 0x9a || op == 0xea: // far call and jump, with a segment
		if x.size += 2; op == 0x9a {
			return 'z', IndirectCall
		}
		return 'z', IndirectJump
	case op&0xfc == 0xa0: // mov with an address
		if !x.shortAddress {
			x.size += 2
		}
		return 'w', Plain
	}
	return 0, Invalid
}

// skipModRM16 is for addresses of 16 bits.
func (x *x86) skipModRM16() {
	if modRM := x.next(); modRM>>6 == 1 {
		x.size++
	} else if modRM>>6 == 2 || modRM&0xc7 == 6 {
		x.size += 2
	}
}
