package insn

import (
	"encoding/binary"
	"math/bits"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// arm is 32-bit Arm with Thumb. Its carry is the number of instructions that an it still makes conditional.
type arm struct{}

const (
	armSP, armLR = 13, 14
	armAlways    = 14
)

func (arm) modeOf(symbol objfile.Symbol) (mode, bool) {
	switch letter := mappingSymbol(symbol); {
	case letter == 'd':
		return dataMode, true
	case letter == 't' || symbol.Thumb:
		return thumbMode, true
	default:
		return codeMode, letter == 'a' || symbol.Function
	}
}

func (arm) decode(code []byte, at place) (decoded Instruction, carry uint32) {
	order := binary.LittleEndian
	switch {
	case at.mode == thumbMode && len(code) >= 2 && code[1] < 0xe8:
		half := uint32(order.Uint16(code))
		if mask := half & 15; half>>8 == 0xbf && mask != 0 && half>>4&15 != armAlways { // it
			return Instruction{2, Plain, 0}, uint32(4 - bits.TrailingZeros32(mask))
		}
		decoded.Size = 2
		decoded.Kind, decoded.Distance = shortThumb(half)
	case len(code) < 4:
		return Instruction{Size: uint8(len(code))}, 0
	case at.mode == thumbMode:
		decoded.Size = 4
		decoded.Kind, decoded.Distance = wideThumb(uint32(order.Uint16(code))<<16|uint32(order.Uint16(code[2:])), at.address)
	default:
		word := order.Uint32(code)
		decoded.Size = 4
		if decoded.Kind, decoded.Distance = wordARM(word); word>>28 < armAlways {
			decoded.Kind = conditionally(decoded.Kind)
		}
	}
	if at.carry > 0 {
		decoded.Kind, carry = conditionally(decoded.Kind), at.carry-1
	}
	return passable(decoded), carry
}

// conditionally leaves an indirect jump as it is, since ranges may pass those anyway.
func conditionally(kind Kind) Kind {
	switch kind {
	case Jump:
		return Branch
	case Call, IndirectCall:
		return ConditionalCall
	case Return:
		return ConditionalReturn
	case Trap:
		return Plain
	}
	return kind
}

// wordARM passes over the condition. Distances count from two instructions ahead.
func wordARM(word uint32) (Kind, int64) {
	distance := 8 + 4*signed(word, 24)
	switch {
	case word&0xfe000000 == 0xfa000000: // blx
		return Call, distance + int64(word>>23&2)
	case word>>28 == 15:
	case word&0x0f000000 == 0x0a000000: // b
		return Jump, distance
	case word&0x0f000000 == 0x0b000000: // bl
		return Call, distance
	case word&0x0ffffff0 == 0x012fff30: // blx
		return IndirectCall, 0
	case word&0x0ffffff0 == 0x012fff10, word&0x0feffff0 == 0x01a0f000: // bx, mov pc
		return returnIf(word&15 == armLR), 0
	case word&0x0ff000f0 == 0x07f000f0, word&0x0ff000f0 == 0x01200070: // udf, bkpt
		return Trap, 0
	case word&0x0e108000 == 0x08108000, word&0x0c50f000 == 0x0410f000 && word&0x02000010 != 0x02000010: // ldm and ldr with pc
		return returnIf(word>>16&15 == armSP), 0
	case word&0x0c00f000 == 0x0000f000 && word&0x01800000 != 0x01000000 && word&0x02000090 != 0x00000090: // arithmetic on pc
		return IndirectJump, 0
	case word == 0xe320f000, word == 0xe1a00000:
		return Nop, 0
	}
	return Plain, 0
}

func shortThumb(half uint32) (Kind, int64) {
	switch {
	case half>>8 == 0xde, half>>8 == 0xbe: // udf, bkpt
		return Trap, 0
	case half>>8 == 0xdf: // svc
	case half>>12 == 0xd: // b<cond>
		return Branch, 4 + 2*signed(half, 8)
	case half&0xf800 == 0xe000: // b
		return Jump, 4 + 2*signed(half, 11)
	case half&0xf500 == 0xb100: // cbz, cbnz
		return Branch, 4 + int64(half>>3&0x40|half>>2&0x3e)
	case half&0xff87 == 0x4780: // blx
		return IndirectCall, 0
	case half&0xff80 == 0x4700, half&0xff87 == 0x4687: // bx, mov pc
		return returnIf(half>>3&15 == armLR), 0
	case half&0xff87 == 0x4487: // add pc
		return IndirectJump, 0
	case half>>8 == 0xbd: // pop with pc
		return Return, 0
	case half == 0xbf00, half == 0x46c0:
		return Nop, 0
	}
	return Plain, 0
}

// wideThumb takes the first half in the upper bits of word.
func wideThumb(word uint32, address uint64) (Kind, int64) {
	sign, j1, j2, low := word>>26&1, word>>13&1, word>>11&1, word&0x7ff
	far := 4 + 2*signed(sign<<23|(j1^sign^1)<<22|(j2^sign^1)<<21|word>>16&0x3ff<<11|low, 24)
	switch form := word & 0xf800d000; {
	case form == 0xf0009000: // b.w
		return Jump, far
	case form == 0xf000d000: // bl
		return Call, far
	case form == 0xf000c000: // blx, whose target is aligned
		return Call, far - int64(address&2)
	case form == 0xf0008000 && word>>22&15 < armAlways: // b<cond>.w
		return Branch, 4 + 2*signed(sign<<19|j2<<18|j1<<17|word>>16&0x3f<<11|low, 20)
	case word&0xffd08000 == 0xe8908000, word&0xffd08000 == 0xe9108000, word&0xff70f000 == 0xf850f000: // ldm and ldr with pc
		return returnIf(word>>16&15 == armSP), 0
	case word&0xfff0ffe0 == 0xe8d0f000: // tbb, tbh
		return IndirectJump, 0
	case word&0xffffff00 == 0xf3de8f00: // subs pc, lr
		return Return, 0
	case word&0xfff0f000 == 0xf7f0a000: // udf.w
		return Trap, 0
	case word == 0xf3af8000:
		return Nop, 0
	}
	return Plain, 0
}
