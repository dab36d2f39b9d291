package program

import (
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
)

// Linux rewrites its code when it boots or loads a module, so what ran is not quite what the file holds. Calls for ftrace,
// jump labels, static calls and alternatives become no-ops, and a call of a retpoline becomes a shorter, indirect one.

// MayBecomeNop reports whether a kernel can have made a no-op of the call or jump at an address. It never does so with a tail call or a return thunk.
func (p *Program) MayBecomeNop(address uint64) bool {
	kind := p.Text.Kind(address)
	if kind != insn.Jump {
		return kind.IsCall()
	}
	target := p.Text.Target(address)
	return !slices.ContainsFunc(p.SymbolsAt(target), isFunction) && p.Code.ImportAt(target) == ""
}

// CallsFtrace reports whether the instruction at an address is one of the calls that no running kernel keeps.
func (p *Program) CallsFtrace(address uint64) bool {
	if p.Text.Kind(address) != insn.Call {
		return false
	}
	isHook := func(name string) bool { return name == "__fentry__" || name == "mcount" || name == "_mcount" }
	target := p.Text.Target(address)
	return isHook(p.Code.ImportAt(target)) || slices.ContainsFunc(p.SymbolsAt(target), func(s objfile.Symbol) bool { return isHook(s.Name) })
}

// SetNop makes a no-op of the instruction at an address. No other goroutine may use the text meanwhile.
func (t *Text) SetNop(address uint64) {
	shape := &t.Shapes(address, address+1)[0]
	*shape = uint8(insn.Nop)<<4 | uint8(SizeOf(*shape))
}

// PatchAround returns the call, jump or no-op that an address lies inside of, after its first byte.
// A kernel may have put several shorter instructions there.
func (t *Text) PatchAround(address uint64) (start, end uint64, found bool) {
	if t.Kind(address) != insn.Invalid {
		return 0, 0, false
	}
	start, _ = t.Previous(address)
	if t.Kind(start) < insn.Nop {
		return 0, 0, false
	}
	end = start + SizeOf(t.Shapes(start, start+1)[0])
	return start, end, address < end
}
