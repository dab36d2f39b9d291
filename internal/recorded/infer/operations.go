package infer

import (
	"encoding/binary"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// work is what an instruction does, as far as that decides its time.
type work uint8

const (
	computes work = iota
	copies
	multiplies
	// crawls stands for divisions, atomic operations, string operations and system calls.
	crawls
	loads
	stores
	pushes
	pops
)

// operation describes an instruction. It may be wrong about rare ones, which costs only a little accuracy.
type operation struct {
	work work
	// selects says that it is a conditional move, and vector that it works on vectors or floating-point numbers.
	selects, vector bool
	// These are sets of general registers. The address is empty on the stack and for globals.
	address, reads, writes uint32
}

func describerFor(arch objfile.Arch) func(code []byte) operation {
	switch arch {
	case objfile.AMD64:
		return describeAMD64
	case objfile.ARM64:
		return describeARM64
	}
	return func([]byte) operation { return operation{} }
}

// What each opcode does, in rows of sixteen. R is the register in ModRM, and M its register or memory:
//
//	r  computes R     m  computes M     c  only reads     l  computes R from the address of M
//	R  copies to R    M  copies to M    i  sets the register in the opcode
//	*  multiplies     !  crawls         <  pushes         >  pops       g  see describeAMD64
//	p  is a prefix    .  has no ModRM   n  does nothing
const (
	oneByteWork = "" +
		"mmrr....mmrr...." + "mmrr....mmrr...." + "mmrr..p.mmrr..p." + "mmrr..p.cccc..p." +
		"pppppppppppppppp" + "<<<<<<<<>>>>>>>>" + "...Rpppp<*<*...." + "................" +
		"gg.gcc!!MMRR.l.." + "n..............." + "....!!!!..!!!!!!" + "iiiiiiiiiiiiiiii" +
		"mm....MM.>......" + "mmmm....cccccccc" + "................" + "!.pp..gg......mg"
	twoBytesWork = "" +
		".!...!.......c.." + "cMcMcccMccccccnn" + "........cM*M**cc" + ".!......c.c....." +
		"rrrrrrrrrrrrrrrr" + "r!**cccc******!*" + "cccccccccccccccc" + "ccccccc.....ccMM" +
		"................" + "MMMMMMMMMMMMMMMM" + "..!cmm.....mmm!*" + "!!.m..RR*.cm**RR" +
		"!!cMcrc!........" + "ccccc*Mrcccccccc" + "cccc***Mcccccccc" + "cccc***ccccccccc"
)

func describeAMD64(instruction []byte) operation {
	var code [24]byte // with room to read past the end
	copy(code[:15], instruction)
	at, rex := 0, byte(0)
	for ; oneByteWork[code[at]] == 'p'; at++ {
		if code[at]&0xf0 == 0x40 {
			rex = code[at]
		}
	}
	opcode, shape := code[at], oneByteWork[code[at]]
	switch opcode {
	case 0x0f:
		at++
		if shape = twoBytesWork[code[at]]; code[at] == 0x38 || code[at] == 0x3a {
			at++
		}
	case 0xc5: // VEX and EVEX
		at += 2
		shape = twoBytesWork[code[at]]
	case 0xc4, 0x62:
		inverted := code[at+1]
		if at += 3; opcode == 0x62 {
			at++
		}
		if rex, shape = ^inverted>>5, 'c'; inverted&7 == 1 {
			shape = twoBytesWork[code[at]]
		}
	}
	modRM, sib := code[at+1], code[at+2]
	register, other := uint32(1)<<(rex&4<<1|modRM>>3&7), uint32(1)<<(rex&1<<3|modRM&7)
	if opcode == 0xc0 || opcode == 0xc1 || opcode&0xfc == 0xd0 || shape == 'g' { // ModRM extends the opcode
		register = 0
	}
	if shape == 'g' {
		group := "mmmmmmmc"
		if opcode == 0xff {
			group = "mmcccc<c"
		} else if opcode >= 0xf6 {
			group = "ccmm**!!"
		}
		shape = group[modRM>>3&7]
	}
	escaped := opcode == 0x0f || opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62
	const vectorRows uint16 = 1<<0x2 | 1<<0x5 | 1<<0x6 | 1<<0x7 | 1<<0xd | 1<<0xe | 1<<0xf
	row := code[at] >> 4
	op := operation{selects: opcode == 0x0f && row == 4, vector: escaped && (vectorRows>>row&1 != 0 || code[at]&0xf8 == 0x10)}
	switch shape {
	case '.':
		return op
	case 'n':
		return operation{work: copies}
	case '!':
		return operation{work: crawls}
	case '<':
		return operation{work: pushes}
	case '>':
		return operation{work: pops, writes: 1 << (rex&1<<3 | opcode&7)}
	case 'i':
		return operation{work: copies, writes: 1 << (rex&1<<3 | opcode&7)}
	case 'l':
		return operation{reads: addressAMD64(rex, modRM, sib), writes: register}
	case 'r':
		op.writes = register
	case 'R':
		op.work, op.writes = copies, register
	case '*':
		op.work, op.writes = multiplies, register
	case 'm':
		op.writes = other
	case 'M':
		op.work, op.writes = copies, other
	}
	if modRM>>6 == 3 {
		op.reads = register | other
		return op
	}
	if op.work = loads; shape == 'M' {
		op.work = stores
	}
	if shape == 'm' || shape == 'M' {
		op.writes = 0
	}
	const stackPointer = 1 << 4
	op.address = addressAMD64(rex, modRM, sib) &^ stackPointer
	return op
}

// addressAMD64 returns the registers of an address. Where there is no index, the stack pointer stands for it.
func addressAMD64(rex, modRM, sib byte) (registers uint32) {
	base := modRM & 7
	if base == 4 {
		base, registers = sib&7, 1<<(rex&2<<2|sib>>3&7)
	}
	if base != 5 || modRM>>6 != 0 {
		registers |= 1 << (rex&1<<3 | base)
	}
	return registers
}

func describeARM64(code []byte) operation {
	if len(code) < 4 {
		return operation{}
	}
	word := binary.LittleEndian.Uint32(code)
	const stack = 1<<31 | 1<<29
	target, base, index := uint32(1)<<(word&31), uint32(1)<<(word>>5&31), uint32(1)<<(word>>16&31)
	switch {
	case word&0x3f000000 == 0x08000000, word&0x3b200c00 == 0x38200000: // exclusive, ordered and atomic accesses
		return operation{work: crawls, writes: target}
	case word&0x0a000000 == 0x08000000:
		if word&0x3b200c00 == 0x38200800 { // with an offset in a register
			base |= index
		}
		if word&0x3b000000 == 0x18000000 { // a literal
			return operation{work: loads, writes: target}
		}
		if word&(1<<22) != 0 || word&0x3c800000 == 0x38800000 { // the latter extends the sign
			return operation{work: loads, address: base &^ stack, writes: target}
		}
		return operation{work: stores, address: base &^ stack}
	case word&0x7fe0f800 == 0x1ac00800, word&0xff20fc00 == 0x1e201800, word&0xffe0001f == 0xd4000001: // div, fdiv, svc
		return operation{work: crawls, writes: target}
	case word&0x1f000000 == 0x1b000000, word&0x5e000000 == 0x1e000000: // madd and its kin; floating point
		return operation{work: multiplies, writes: target}
	case word&0x1f800000 == 0x12800000, word&0x7fe0ffe0 == 0x2a0003e0: // mov
		return operation{work: copies, writes: target}
	case word&0x1c000000 == 0x14000000: // branches and hints
		return operation{work: copies}
	}
	if word&0x0e000000 != 0x0a000000 { // it has a constant in the place of a second register
		index = 0
	}
	return operation{reads: base | index, writes: target}
}
