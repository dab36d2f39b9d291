package insn

import (
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
)

func TestTraitsLeaveOutRegisters(t *testing.T) {
	for _, c := range []struct {
		arch               objfile.Arch
		a, b               string
		operation, operand bool
	}{
		{objfile.AMD64, "\x48\x83\xc0\x07", "\x49\x83\xc1\x07", true, true},   // add $7 to %rax and to %r9
		{objfile.AMD64, "\x48\x83\xc0\x07", "\x48\x83\xc0\x08", true, false},  // add $7 and $8
		{objfile.AMD64, "\x48\x83\xc0\x07", "\x48\x83\xe8\x07", false, false}, // add and sub
		{objfile.AMD64, "\x48\x8b\x47\x10", "\x48\x8b\x4e\x10", true, true},   // load from 16(%rdi) and 16(%rsi)
		{objfile.ARM64, "\x00\x1c\x00\x91", "\x41\x1c\x00\x91", true, true},   // add x0, x0, 7 and x1, x2, 7
		{objfile.ARM64, "\x00\x1c\x00\x91", "\x00\x20\x00\x91", true, false},
	} {
		a, aOperand := Traits(c.arch, []byte(c.a))
		b, bOperand := Traits(c.arch, []byte(c.b))
		if a == 0 || a == b != c.operation || aOperand == bOperand != c.operand {
			t.Errorf("%x and %x have the traits %x, %x and %x, %x", c.a, c.b, a, aOperand, b, bOperand)
		}
	}
}
