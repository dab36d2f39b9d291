// Package insn finds the length of machine instructions and what they do to the flow of control.
//
// Each instruction set is one file that implements architecture, and one row in architectures.
package insn

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// Kind is what an instruction does to the flow of control.
type Kind uint8

// The kinds of instruction. Those from Jump on never go on to the next instruction without taking a branch.
const (
	Invalid Kind = iota
	Plain
	Nop
	// Trap never goes on to the next instruction. Data among the instructions has this kind too.
	Trap
	// Branch is conditional.
	Branch
	// ConditionalCall, which may be indirect, and ConditionalReturn exist only on 32-bit Arm.
	ConditionalCall
	ConditionalReturn
	IndirectJump
	Jump
	Call
	IndirectCall
	Return
)

// IsCall reports whether k is a call of any kind.
func (k Kind) IsCall() bool { return k == Call || k == IndirectCall || k == ConditionalCall }

// IsReturn reports whether k is a return of either kind.
func (k Kind) IsReturn() bool { return k == Return || k == ConditionalReturn }

// IsConditional reports whether k either takes a branch or goes on to the next instruction.
func (k Kind) IsConditional() bool { return Branch <= k && k <= ConditionalReturn }

// Instruction is a decoded instruction. An invalid one has the size to skip before trying again.
type Instruction struct {
	Size uint8
	Kind Kind
	// Distance leads from the first byte of a direct branch, jump or call to its target.
	Distance int64
}

// architecture is an instruction set.
type architecture interface {
	// decode returns the instruction at the start of code, which is not empty, and the carry for the next one.
	decode(code []byte, at place) (_ Instruction, carry uint32)
	// modeOf returns the mode that starts at a symbol, if the symbol tells.
	modeOf(symbol objfile.Symbol) (_ mode, tells bool)
}

var architectures = map[objfile.Arch]architecture{
	objfile.AMD64: amd64{}, objfile.I386: i386{},
	objfile.ARM64: arm64{}, objfile.ARM: arm{},
	objfile.RISCV64: riscv{}, objfile.RISCV32: riscv{narrow: true},
}

// mode says how bytes are to be read.
type mode uint8

const (
	codeMode mode = iota
	thumbMode
	dataMode
)

// oneMode is for the architectures whose symbols tell nothing.
type oneMode struct{}

func (oneMode) modeOf(objfile.Symbol) (mode, bool) { return codeMode, false }

// place is what an instruction's meaning depends on, beside its bytes.
type place struct {
	address uint64
	mode    mode
	// carry is what the instruction before has left, or zero.
	carry uint32
}

// Decodes reports whether an instruction set is decoded.
func Decodes(arch objfile.Arch) bool { return architectures[arch] != nil }

// Architectures lists the instruction sets that are decoded.
func Architectures() string {
	var names []string
	for _, arch := range slices.Sorted(maps.Keys(architectures)) {
		names = append(names, string(arch))
	}
	return strings.Join(names, ", ")
}

// Marks says where a binary changes between kinds of code, and data. Without marks, all is code of the usual kind.
type Marks []mark

type mark struct {
	address uint64
	mode    mode
}

// MarksOf takes the marks from the symbols of a binary's code.
func MarksOf(arch objfile.Arch, symbols []objfile.Symbol) Marks {
	var marks Marks
	set := architectures[arch]
	for _, symbol := range symbols {
		if mode, tells := set.modeOf(symbol); tells {
			marks = append(marks, mark{symbol.Address, mode})
		}
	}
	// Data that is empty shares its address with the code after it.
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.mode, b.mode)) })
	return slices.CompactFunc(marks, func(a, b mark) bool { return a.address == b.address })
}

// mappingSymbol returns the letter of a symbol such as $t or $d.1, with which Arm and RISC-V mark their code, or zero.
func mappingSymbol(symbol objfile.Symbol) byte {
	if symbol.Function || len(symbol.Name) < 2 || symbol.Name[0] != '$' {
		return 0
	}
	return symbol.Name[1]
}

// IsLabel reports whether a symbol only serves the assembler or the linker, and so starts no function.
func IsLabel(symbol objfile.Symbol) bool {
	return mappingSymbol(symbol) != 0 || !symbol.Function && strings.HasPrefix(symbol.Name, ".L")
}

// Sweep yields the instructions of code, which lies at an address, one after another. The instruction set must be decoded.
func Sweep(arch objfile.Arch, marks Marks, address uint64, code []byte) iter.Seq2[uint64, Instruction] {
	return func(yield func(uint64, Instruction) bool) {
		set, at := architectures[arch], place{address: address}
		var forms *[512]plainForm
		if arch == objfile.AMD64 {
			forms = plainForms()
		}
		next := sort.Search(len(marks), func(i int) bool { return marks[i].address > address })
		for rest := code; len(rest) > 0; next++ {
			stretch := rest
			if next > 0 {
				at.mode, at.carry = marks[next-1].mode, 0
			}
			if next < len(marks) {
				stretch = rest[:min(uint64(len(rest)), marks[next].address-at.address)]
			}
			for rest = rest[len(stretch):]; len(stretch) > 0; {
				var decoded Instruction
				done := false
				if forms != nil {
					decoded, done = decodePlain(forms, stretch)
				}
				switch {
				case done:
				case at.mode == dataMode:
					// llvm-profgen decodes data too, and so gives its lines a count of zero.
					decoded = Instruction{Size: uint8(min(len(stretch), 2)), Kind: Trap}
				default:
					decoded, at.carry = set.decode(stretch, at)
				}
				if !yield(at.address, decoded) {
					return
				}
				at.address, stretch = at.address+uint64(decoded.Size), stretch[decoded.Size:]
			}
		}
	}
}

// signed returns the number in the lowest bits of a word.
func signed(word uint32, bits int) int64 { return int64(int32(word<<(32-bits)) >> (32 - bits)) }

// returnIf classifies a jump to an address in a register or in memory.
func returnIf(returns bool) Kind {
	if returns {
		return Return
	}
	return IndirectJump
}

// passable lets a range pass a jump to the next instruction, which unoptimized code has and a trace may not show.
// llvm-profgen does so on Arm too.
func passable(decoded Instruction) Instruction {
	if decoded.Kind == Jump && decoded.Distance == int64(decoded.Size) {
		decoded.Kind = Branch
	}
	return decoded
}
