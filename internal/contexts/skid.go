package contexts

import (
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// skidded reports whether the call stack of a prepared sample is of another moment than its branches. The hardware freezes
// those when the counter overflows, and the kernel walks the stack when the interrupt arrives. Skid within one call does no harm.
func (u *unwinder) skidded(s counts.Stack) bool {
	if len(s.Frames) < 2 || len(s.Jumps) == 0 {
		return false
	}
	if leaf, target := s.Frames[0], s.Jumps[0].To; leaf != target && u.functionAt(leaf) != u.functionAt(target) {
		return true
	}
	// The newest call that has not returned must be the innermost one of the stack.
	returned := 0
	for _, jump := range s.Jumps {
		switch kind := u.text.Kind(jump.From); {
		case kind == insn.Invalid, jump.To == external:
			return false
		case kind.IsReturn():
			returned++
		case !kind.IsCall():
		case returned > 0:
			returned--
		default:
			return jump.From != s.Frames[1] && u.entersInstead(s.Frames[1], jump)
		}
	}
	return false
}

// entersInstead reports whether a call on the stack claims to have entered the function that a recorded call did.
// If it enters the recorded caller, the stack only lacks a frame, as that of a function without a frame pointer.
func (u *unwinder) entersInstead(call uint64, recorded counts.Branch) bool {
	caller := u.functionAt(recorded.From)
	return u.text.Kind(call) == insn.Call && u.text.Target(call) == recorded.To && caller != u.functionAt(recorded.To)
}

// functionAt returns nil outside the program, and for code without debug information.
func (u *unwinder) functionAt(address uint64) *program.Function {
	if part := u.program.RangeAt(address); part != nil {
		return part.Function
	}
	return nil
}
