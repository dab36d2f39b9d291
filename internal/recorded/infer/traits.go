package infer

import (
	"math/bits"

	"github.com/profconv/profconv/internal/binary/insn"
)

// traits are what else bears on the samples at an instruction, whatever its class. Each multiplies the typical cost.
type traits uint8

const (
	// fusible is a branch, which often retires as one with the instruction before it.
	fusible traits = 1 << iota
	// fed needs the result of the instruction before it.
	fed

	// These describe the instruction before it, whose time the samples show. A probing load writes no register.
	indexed
	probing
	selecting
	vectorial

	// These describe the one before that. Time passes over a copy, and what follows a stall has run during it.
	pastCopy
	pastStall
)

// traitFactors are in the order of the traits.
var traitFactors = [8]float64{0.17, 1.4, 2.1, 0.64, 3.2, 2.6, 2.1, 0.28}

// factorOf has the product for each set of traits.
var factorOf = multiplyFactors()

func multiplyFactors() (products [256]float64) {
	products[0] = 1
	for set := 1; set < len(products); set++ {
		products[set] = products[set&(set-1)] * traitFactors[bits.TrailingZeros(uint(set))]
	}
	return products
}

// traitsOf describes the last instruction of code, which has been classified.
func traitsOf(code []instruction) (t traits) {
	in := &code[len(code)-1]
	if in.class <= atJoin {
		return 0
	}
	before := &code[len(code)-2]
	add := func(trait traits, holds bool) { t |= pick(holds, trait, 0) }
	add(fusible, in.kind == insn.Branch)
	add(fed, in.op.needs(before.op))
	add(indexed, before.op.work == loads && bits.OnesCount32(before.op.address) > 1)
	add(probing, before.op.work == loads && before.op.writes == 0 && !before.op.vector)
	add(selecting, before.op.selects)
	add(vectorial, before.op.vector)
	if before.class > atJoin {
		earlier := code[len(code)-3].op
		add(pastCopy, earlier.work == copies)
		add(pastStall, earlier.work == crawls || earlier.work == multiplies || earlier.work == loads && before.op.needs(earlier))
	}
	return t
}

func (op operation) needs(other operation) bool { return (op.reads|op.address)&other.writes != 0 }
