// Package insn finds the length of machine instructions and what they do to the flow of control.
package insn

import "github.com/profconv/profconv/internal/binary/objfile"

// Kind is what an instruction does to the flow of control.
type Kind uint8

// The kinds of instruction.
const (
	Invalid Kind = iota
	Plain
	Nop
	// Trap never goes on to the next instruction.
	Trap
	// Branch is conditional.
	Branch
	IndirectJump
	Jump
	Call
	IndirectCall
	Return
)

// IsCall reports whether k is a call of either kind.
func (k Kind) IsCall() bool { return k == Call || k == IndirectCall }

// Instruction is a decoded instruction. An invalid one has the size to skip before trying again.
type Instruction struct {
	Size uint8
	Kind Kind
	// Distance leads from the first byte of a Branch, Jump or Call to its target.
	Distance int64
}

// Decoder decodes the instruction at the start of code, which is not empty.
type Decoder func(code []byte) Instruction

// For returns the decoder of an instruction set, or nil.
func For(arch objfile.Arch) Decoder {
	switch arch {
	case objfile.AMD64:
		return decodeAMD64
	case objfile.ARM64:
		return decodeARM64
	}
	return nil
}
