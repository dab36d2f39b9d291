package insn

import "encoding/binary"

// What follows each opcode, in rows of sixteen:
//
//	.  nothing          m  ModRM            p  it is a prefix       !  invalid in 64-bit mode
//	b  8-bit immediate  B  ModRM and b      r  it is a REX prefix   *  see x86.decode
//	z  16 or 32 bits    Z  ModRM and z      j  8-bit distance       J  32-bit distance
//	w  16 bits          v  16, 32 or 64     e  16 and 8 bits        o  an address
const (
	oneByte = "" +
		"mmmmbz!!mmmmbz!*" + "mmmmbz!!mmmmbz!!" + "mmmmbzp!mmmmbzp!" + "mmmmbzp!mmmmbzp!" +
		"rrrrrrrrrrrrrrrr" + "................" + "!!*mppppzZbB...." + "jjjjjjjjjjjjjjjj" +
		"BZ!Bmmmmmmmmmmm*" + "..........!....." + "oooo....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.**BZe.w..b!." + "mmmm!*!.mmmmmmmm" + "jjjjbbbbJJ!j...." + "p.pp..**......mm"
	twoBytes = "" +
		"mmmm!.....!.!m.B" + "mmmmmmmmmmmmmmmm" + "mmmm!!!!mmmmmmmm" + "......!.*!*!!!!!" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mm!!mmmm" +
		"JJJJJJJJJJJJJJJJ" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

const maxSizeX86 = 15

// amd64 is x86-64.
type amd64 struct{ oneMode }

func (amd64) decode(code []byte, _ place) (Instruction, uint32) { return decodeX86(code, false), 0 }

// x86 is an instruction that is being decoded.
type x86 struct {
	// code has room to read past any instruction without a check.
	code                               *[32]byte
	size                               int
	operand16, shortAddress, operand64 bool
	repeat                             byte
	i386                               bool
}

func decodeX86(code []byte, i386 bool) Instruction {
	x := x86{i386: i386}
	if len(code) >= len(x.code) {
		x.code = (*[32]byte)(code)
	} else {
		x.code = &[32]byte{}
		copy(x.code[:], code)
	}
	// LLVM counts a leading lock as an instruction, and libraries do jump over it.
	if code[0] == 0xf0 {
		return Instruction{Size: 1, Kind: Plain}
	}
	kind, distance := x.decode()
	if kind == Invalid || x.size > min(len(code), maxSizeX86) {
		return Instruction{Size: 1}
	}
	if kind == Branch || kind == Jump || kind == Call {
		distance += int64(x.size)
	}
	return Instruction{uint8(x.size), kind, distance}
}

func (x *x86) peek() byte { return x.code[x.size&31] }

func (x *x86) next() byte {
	x.size++
	return x.code[(x.size-1)&31]
}

func (x *x86) decode() (Kind, int64) {
	for x.size < maxSizeX86 {
		op := x.next()
		if x.i386 {
			if shape, kind := x.onlyI386(op); shape != 0 {
				return x.operands(shape, kind)
			}
		}
		switch {
		case oneByte[op] == 'r':
			x.operand64 = op&8 != 0
		case oneByte[op] == 'p':
			x.operand16, x.shortAddress, x.operand64 = x.operand16 || op == 0x66, x.shortAddress || op == 0x67, false
			if op == 0xf2 || op == 0xf3 {
				x.repeat = op
			}
		case op == 0x0f:
			return x.twoByte(x.next())
		case op == 0xd5: // REX2, of APX
			payload := x.next()
			if x.operand64 = payload&8 != 0; payload&0x80 != 0 {
				return x.twoByte(x.next())
			}
			if op = x.next(); op == 0xa1 { // jmpabs
				x.size += 8
				return IndirectJump, 0
			}
			return x.oneByte(op)
		default:
			return x.oneByte(op)
		}
	}
	return Invalid, 0
}

func (x *x86) oneByte(op byte) (Kind, int64) {
	shape, kind, extension := oneByte[op], Plain, x.peek()>>3&7
	switch op {
	case 0xc5: // VEX in two bytes
		x.size++
		return x.vector(1), 0
	case 0xc4, 0x8f: // VEX in three bytes; XOP, which shares its first byte with pop
		if opcodeMap := x.peek() & 0x1f; op == 0xc4 || opcodeMap >= 8 {
			x.size += 2
			return x.vector(opcodeMap), 0
		}
		shape = 'm'
	case 0x62: // EVEX
		opcodeMap, second := x.next()&7, x.next()
		x.operand16, x.operand64 = second&3 == 1, second&0x80 != 0
		x.size++
		return x.vector(opcodeMap), 0
	case 0xf6, 0xf7:
		shape = testShape(op, extension)
	case 0xff:
		kind = [8]Kind{Plain, Plain, IndirectCall, IndirectCall, IndirectJump, IndirectJump, Plain, Invalid}[extension]
	case 0xe8:
		kind = Call
	case 0xe9, 0xeb:
		kind = Jump
	case 0xc2, 0xc3, 0xca, 0xcb, 0xcf:
		kind = Return
	case 0xcc, 0xf4:
		kind = Trap
	case 0x90:
		if x.repeat == 0 && (x.size == 1 || x.code[(x.size-2)&31]&0xf1 != 0x41) { // else pause, or xchg with r8
			kind = Nop
		}
	}
	return x.operands(shape, kind)
}

// testShape is for the group in which only test has an immediate.
func testShape(op, extension byte) byte {
	if extension > 1 {
		return 'm'
	}
	return "BZ"[op&1]
}

func (x *x86) twoByte(op byte) (Kind, int64) {
	shape, kind := twoBytes[op], Plain
	switch op {
	case 0x38:
		x.size, shape = x.size+1, 'm'
	case 0x3a:
		x.size, shape = x.size+1, 'B'
	case 0x78:
		if x.operand16 || x.repeat == 0xf2 { // extrq and insertq have two immediates
			x.skipModRM()
			shape = 'w'
		}
	case 0x20, 0x21, 0x22, 0x23: // moves of control and debug registers ignore the mode in ModRM
		shape = 'b'
	case 0x1f:
		kind = Nop
	case 0x0b, 0xb9, 0xff:
		kind = Trap
	}
	return x.operands(shape, kind)
}

// vector decodes from the opcode of an instruction with a VEX, XOP or EVEX prefix.
func (x *x86) vector(opcodeMap byte) Kind {
	op, shape := x.next(), byte('m')
	switch opcodeMap {
	case 1:
		if op == 0x77 { // vzeroupper, vzeroall
			shape = '.'
		} else if twoBytes[op] == 'B' {
			shape = 'B'
		}
	case 2, 5, 6, 9:
	case 3, 8:
		shape = 'B'
	case 4: // APX's forms of old instructions
		if op == 0xf6 || op == 0xf7 {
			shape = testShape(op, x.peek()>>3&7)
		} else if op == 0x24 || op == 0x2c {
			shape = 'B'
		} else if oneByte[op] == 'B' || oneByte[op] == 'Z' {
			shape = oneByte[op]
		}
	case 7, 10:
		shape, x.operand16 = 'Z', false
	default:
		return Invalid
	}
	kind, _ := x.operands(shape, Plain)
	return kind
}

func (x *x86) operands(shape byte, kind Kind) (Kind, int64) {
	full := 4
	if x.operand16 && !x.operand64 {
		full = 2
	}
	switch shape {
	case '.':
	case 'm':
		x.skipModRM()
	case 'B':
		x.skipModRM()
		x.size++
	case 'Z':
		x.skipModRM()
		x.size += full
	case 'b':
		x.size++
	case 'w':
		x.size += 2
	case 'e':
		x.size += 3
	case 'z':
		x.size += full
	case 'v':
		if x.size += full; x.operand64 {
			x.size += 4
		}
	case 'o':
		if x.size += 4; !x.shortAddress {
			x.size += 4
		}
	case 'j':
		return max(kind, Branch), int64(int8(x.next()))
	case 'J':
		x.size += 4
		return max(kind, Branch), int64(int32(binary.LittleEndian.Uint32(x.code[x.size-4:])))
	default:
		return Invalid, 0
	}
	return kind, 0
}

func (x *x86) skipModRM() {
	if x.i386 && x.shortAddress {
		x.skipModRM16()
		return
	}
	modRM := x.next()
	mode, base := modRM>>6, modRM&7
	if mode != 3 && base == 4 {
		base = x.next() & 7
	}
	if mode == 1 {
		x.size++
	} else if mode == 2 || mode == 0 && base == 5 {
		x.size += 4
	}
}
