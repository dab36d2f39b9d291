package insn

import (
	"encoding/binary"
	"strings"
	"sync"
)

// plainForm is an opcode of one byte, or of two from 256 on, that means the same whatever its operands and its REX prefix are.
type plainForm struct {
	// kind is Invalid for any other.
	kind Kind
	// modRM is all ones if one follows.
	modRM, immediate uint8
	// distanceShift is 32 less the bits of the distance.
	distanceShift uint8
}

// plainForms are learned from the full decoder.
var plainForms = sync.OnceValue(func() *[512]plainForm {
	var forms [512]plainForm
	for i, shape := range []byte(oneByte + twoBytes) {
		// These depend on what is around them. The moves of control registers have a ModRM that is none.
		if !strings.ContainsRune(".mBZbzwjJ", rune(shape)) || i == 0x90 || i == 0xff || i >= 0x120 && i <= 0x123 {
			continue
		}
		const registers = 0xc0
		code := [32]byte{0x0f, byte(i), registers}
		decoded := decodeX86(code[1-i/256:], false)
		form := plainForm{kind: decoded.Kind, immediate: decoded.Size - uint8(1+i/256), distanceShift: 32}
		switch shape {
		case 'm', 'B', 'Z':
			form.modRM, form.immediate = 0xff, form.immediate-1
		case 'j', 'J':
			form.distanceShift -= 8 * form.immediate
		}
		forms[i] = form
	}
	return &forms
})

// modRMSizes count the ModRM and what follows it, but for the displacement that only a SIB asks for.
const modRMSizes = "\x01\x01\x01\x01\x02\x05\x01\x01" + "\x02\x02\x02\x02\x03\x02\x02\x02" + "\x05\x05\x05\x05\x06\x05\x05\x05" + "\x01\x01\x01\x01\x01\x01\x01\x01"

// decodePlain takes nine instructions in ten of x86-64, with no branch that the processor could mispredict: see BenchmarkDecode.
func decodePlain(forms *[512]plainForm, code []byte) (_ Instruction, done bool) {
	if len(code) < maxSizeX86 {
		return Instruction{}, false
	}
	word := binary.LittleEndian.Uint64(code)
	rex := oneIf(word&0xf0 == 0x40)
	word >>= 8 * rex & 63
	escape := oneIf(uint8(word) == 0x0f)
	word >>= 8 * escape & 63
	form := &forms[(uint(escape)<<8|uint(uint8(word)))%512]
	modRM := uint8(word >> 8)
	operands := modRMSizes[(modRM>>3&0x18|modRM&7)%32] + 4*oneIf(word&0x07c700 == 0x050400)
	size := rex + escape + 1 + operands&form.modRM + form.immediate
	distance := int64(int32(word>>8<<(form.distanceShift&63))>>(form.distanceShift&31)) + int64(size)
	return Instruction{size, form.kind, distance & -int64(oneIf(form.distanceShift < 32))}, form.kind != Invalid
}

func oneIf(condition bool) (one uint8) {
	if condition {
		one = 1
	}
	return one
}
