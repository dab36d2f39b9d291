package outline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
)

// text decodes a file's code. It finds no instructions in a debug file, or in an instruction set that is not decoded.
type text struct {
	file     *objfile.File
	marks    insn.Marks
	sections map[*objfile.Section][]byte
	code     []*objfile.Section
}

func newText(file *objfile.File, symbols []objfile.Symbol) (*text, error) {
	t := &text{file: file, sections: map[*objfile.Section][]byte{}}
	if insn.Decodes(file.Arch) {
		t.marks = insn.MarksOf(file.Arch, symbols)
	}
	for _, s := range file.Sections {
		if s.Executable && !file.Relocatable {
			data, err := s.Data()
			if err != nil {
				return nil, err
			}
			t.code, t.sections[s] = append(t.code, s), data
		}
	}
	return t, nil
}

func (t *text) sectionAt(address uint64) *objfile.Section {
	for _, s := range t.code {
		if address-s.Address < s.Size {
			return s
		}
	}
	return nil
}

// isStub reports whether a call of an address goes on to a library.
func (t *text) isStub(address uint64) bool {
	s := t.sectionAt(address)
	return s != nil && (strings.Contains(s.Name, "plt") || strings.Contains(s.Name, "stubs"))
}

type instruction struct {
	address, target uint64
	bytes           []byte
	kind            insn.Kind
	// block numbers the basic blocks of the decoded code, in order.
	block int32
}

func (i *instruction) isIndirect() bool {
	return i.kind == insn.IndirectCall || i.kind == insn.IndirectJump
}

// instructions decodes the code from start to end into the storage of list. Blocks are numbered from firstBlock.
func (t *text) instructions(list []instruction, start, end uint64, firstBlock int32) []instruction {
	list = list[:0]
	s := t.sectionAt(start)
	if s == nil || !insn.Decodes(t.file.Arch) || start-s.Address >= uint64(len(t.sections[s])) {
		return list
	}
	code := t.sections[s][start-s.Address:]
	for address, decoded := range insn.Sweep(t.file.Arch, t.marks, start, code) {
		if address >= end {
			break
		}
		rest := code[address-start:]
		i := instruction{address: address, bytes: rest[:min(int(decoded.Size), len(rest))], kind: decoded.Kind}
		if i.kind == insn.Branch || i.kind == insn.Jump || i.kind == insn.Call {
			i.target = i.address + uint64(decoded.Distance)
		}
		list = append(list, i)
	}
	// Until the last loop, block is 1 where one starts.
	for n, i := range list {
		if i.kind >= insn.Trap && !i.kind.IsCall() && n+1 < len(list) {
			list[n+1].block = 1
		}
		if i.target >= start && i.target < end {
			if target, found := indexAt(list, i.target); found {
				list[target].block = 1
			}
		}
	}
	for n := range list {
		firstBlock += list[n].block
		list[n].block = firstBlock
	}
	return list
}

func indexAt(list []instruction, address uint64) (int, bool) {
	return slices.BinarySearchFunc(list, address, func(i instruction, address uint64) int { return cmp.Compare(i.address, address) })
}

func (t *text) look(i *instruction) (l Look) {
	bit := func(trait uint32) uint64 {
		if trait == 0 {
			return 0
		}
		return 1 << (trait * 0x9e3779b1 >> 26)
	}
	switch i.kind {
	case insn.Plain:
		operation, operand := insn.Traits(t.file.Arch, i.bytes)
		return Look{Operations: bit(operation), Operands: bit(operand)}
	case insn.Invalid, insn.Nop, insn.Jump: // the layout decides about those
		return l
	}
	return Look{Operations: bit(uint32(i.kind))}
}

// addBlocks adds those of some code, which is numbered on from the blocks that the body has.
func (b *Body) addBlocks(list []instruction) {
	if len(list) == 0 {
		return
	}
	first, reached := list[0].block, map[int32]bool{}
	b.Blocks = list[len(list)-1].block + 1
	for n, i := range list {
		if n+1 < len(list) && list[n+1].block == i.block {
			continue
		}
		edge := func(to int, found bool) {
			e := Edge{i.block, Outside}
			if found {
				e.To = list[to].block
			}
			if b.Edges = append(b.Edges, e); found {
				reached[e.To] = true
			}
		}
		if i.kind == insn.Nop && n > 0 && isPadding(list[:n+1]) {
			reached[i.block] = true
			continue
		}
		if i.kind == insn.Branch || i.kind == insn.Jump {
			edge(indexAt(list, i.target))
		}
		if i.kind != insn.Jump {
			edge(n+1, n+1 < len(list) && (i.kind < insn.Trap || i.kind == insn.Branch || i.kind.IsCall()))
		}
	}
	for block := first; block < b.Blocks; block++ {
		if block == first || !reached[block] {
			b.Edges = append(b.Edges, Edge{Outside, block})
		}
	}
}

// isPadding reports whether the last block of some code does nothing, and follows one that does not fall through.
func isPadding(list []instruction) bool {
	for _, i := range slices.Backward(list) {
		if i.block != list[len(list)-1].block {
			return i.kind == insn.Jump || i.kind == insn.IndirectJump || i.kind == insn.Return || i.kind == insn.Trap
		}
		if i.kind != insn.Nop {
			break
		}
	}
	return false
}
