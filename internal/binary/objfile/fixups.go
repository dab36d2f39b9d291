package objfile

import "debug/elf"

// fixupsOf returns the relocations of a machine that debug information, jump tables and branches use.
// Those of i386 and 32-bit Arm find their addends in place. The offsets of thread-local variables are of no use to us.
func fixupsOf(machine elf.Machine) map[uint32]fixup {
	switch machine {
	case elf.EM_X86_64:
		return numbered(map[elf.R_X86_64]fixup{
			elf.R_X86_64_64: {8, set}, elf.R_X86_64_32: {4, set}, elf.R_X86_64_32S: {4, set},
			elf.R_X86_64_PC64: {8, setDistance}, elf.R_X86_64_PC32: {4, setDistance}, elf.R_X86_64_PLT32: {4, setDistance},
			elf.R_X86_64_DTPOFF64: {}, elf.R_X86_64_DTPOFF32: {},
		})
	case elf.EM_AARCH64:
		return numbered(map[elf.R_AARCH64]fixup{
			elf.R_AARCH64_ABS64: {8, set}, elf.R_AARCH64_ABS32: {4, set},
			elf.R_AARCH64_PREL64: {8, setDistance}, elf.R_AARCH64_PREL32: {4, setDistance},
			elf.R_AARCH64_CALL26: branch(4, field{2, 26, 0}), elf.R_AARCH64_JUMP26: branch(4, field{2, 26, 0}),
			elf.R_AARCH64_CONDBR19: branch(4, field{2, 19, 5}), elf.R_AARCH64_TSTBR14: branch(4, field{2, 14, 5}),
			elf.R_AARCH64_TLS_DTPREL64: {},
		})
	case elf.EM_386:
		return numbered(map[elf.R_386]fixup{
			elf.R_386_32: {4, add}, elf.R_386_PC32: {4, addDistance}, elf.R_386_PLT32: {4, addDistance}, elf.R_386_TLS_LDO_32: {},
		})
	case elf.EM_ARM:
		return numbered(map[elf.R_ARM]fixup{
			elf.R_ARM_ABS32: {4, add}, elf.R_ARM_REL32: {4, addDistance}, elf.R_ARM_TLS_LDO32: {},
			elf.R_ARM_CALL: {4, armBranch}, elf.R_ARM_JUMP24: {4, armBranch},
			elf.R_ARM_THM_PC22: {4, thumbBranch}, elf.R_ARM_THM_JUMP24: {4, thumbBranch},
		})
	case elf.EM_RISCV:
		const setLEB128, subtractLEB128 = 60, 61
		return numbered(map[elf.R_RISCV]fixup{
			elf.R_RISCV_64: {8, set}, elf.R_RISCV_32: {4, set}, elf.R_RISCV_32_PCREL: {4, setDistance},
			elf.R_RISCV_SET32: {4, set}, elf.R_RISCV_SET16: {2, set}, elf.R_RISCV_SET8: {1, set}, setLEB128: {leb128, set},
			elf.R_RISCV_ADD64: {8, add}, elf.R_RISCV_ADD32: {4, add}, elf.R_RISCV_ADD16: {2, add}, elf.R_RISCV_ADD8: {1, add},
			elf.R_RISCV_SUB64: {8, subtract}, elf.R_RISCV_SUB32: {4, subtract}, elf.R_RISCV_SUB16: {2, subtract}, elf.R_RISCV_SUB8: {1, subtract},
			subtractLEB128: {leb128, subtract}, elf.R_RISCV_TLS_DTPREL64: {}, elf.R_RISCV_TLS_DTPREL32: {},
			elf.R_RISCV_CALL: {8, riscvCall}, elf.R_RISCV_CALL_PLT: {8, riscvCall},
			elf.R_RISCV_JAL:        branch(4, field{20, 1, 31}, field{1, 10, 21}, field{11, 1, 20}, field{12, 8, 12}),
			elf.R_RISCV_BRANCH:     branch(4, field{12, 1, 31}, field{5, 6, 25}, field{1, 4, 8}, field{11, 1, 7}),
			elf.R_RISCV_RVC_BRANCH: branch(2, field{8, 1, 12}, field{3, 2, 10}, field{6, 2, 5}, field{1, 2, 3}, field{5, 1, 2}),
			elf.R_RISCV_RVC_JUMP: branch(2, field{11, 1, 12}, field{4, 1, 11}, field{8, 2, 9}, field{10, 1, 8},
				field{6, 1, 7}, field{7, 1, 6}, field{1, 3, 3}, field{5, 1, 2}),
		})
	}
	return nil
}

func numbered[Type ~int](fixups map[Type]fixup) map[uint32]fixup {
	byNumber := map[uint32]fixup{}
	for kind, f := range fixups {
		byNumber[uint32(kind)] = f
	}
	return byNumber
}

func set(_, value, _ uint64) uint64               { return value }
func add(old, value, _ uint64) uint64             { return old + value }
func subtract(old, value, _ uint64) uint64        { return old - value }
func setDistance(_, value, place uint64) uint64   { return value - place }
func addDistance(old, value, place uint64) uint64 { return old + value - place }

// field is so many bits of a number, from a position in it, at a position in an instruction.
type field struct{ from, width, to int }

func insert(instruction, number uint64, fields ...field) uint64 {
	for _, f := range fields {
		mask := uint64(1)<<f.width - 1
		instruction = instruction&^(mask<<f.to) | number>>f.from&mask<<f.to
	}
	return instruction
}

func branch(size int, distance ...field) fixup {
	return fixup{size, func(old, value, place uint64) uint64 { return insert(old, value-place, distance...) }}
}

func armBranch(old, value, place uint64) uint64 {
	return insert(old, old<<2+value-place, field{2, 24, 0})
}

func thumbBranch(old, value, place uint64) uint64 {
	// The two bits below the sign are stored inverted unless it is set.
	flip := func(distance uint64) uint64 { return distance ^ (^distance>>24&1)*(3<<22) }
	fields := []field{{24, 1, 10}, {23, 1, 29}, {22, 1, 27}, {12, 10, 0}, {1, 11, 16}}
	var addend uint64
	for _, f := range fields {
		addend = insert(addend, old, field{f.to, f.width, f.from})
	}
	return insert(old, flip(flip(addend)+value-place), fields...)
}

// riscvCall fills in auipc and jalr. The second adds its part with a sign.
func riscvCall(old, value, place uint64) uint64 {
	return insert(insert(old, value-place+0x800, field{12, 20, 12}), value-place, field{0, 12, 32 + 20})
}
