package infer

import (
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
)

type instruction struct {
	// target is where a direct call, jump or branch leads.
	address, target    uint64
	samples            float64
	block              int32
	kind               insn.Kind
	size               uint8
	targeted, endsPart bool
}

func (in *instruction) jumps() bool { return in.kind == insn.Branch || in.kind == insn.Jump }

func (in *instruction) goesOn() bool {
	return in.kind != insn.Jump && in.kind != insn.IndirectJump && in.kind != insn.Return && in.kind != insn.Trap && !in.endsPart
}

// builder recovers the graph of one function after another.
type builder struct {
	*graph
	code []instruction
	// tables has the table that each indirect jump seems to use, by the jump's address.
	tables map[uint64]*table
	// ends has the last instruction of each block.
	ends []*instruction
}

// build returns nil if no instruction starts at the entry. The hits are in order, and multiples of unit.
func (b *builder) build(p *Program, f Function, hits []counts.Hit, unit uint64) *graph {
	*b = builder{graph: &graph{address: f.Entry}, code: b.code[:0], ends: b.ends[:0]}
	var finder tableFinder
	for _, part := range f.Parts {
		b.decode(p, part, &finder)
	}
	entry := b.find(f.Entry)
	if entry == nil {
		return nil
	}
	for _, part := range f.Parts {
		b.addHits(part, hits, unit)
	}
	b.tables = finder.read(p.Data, b.find)
	entry.targeted = true
	b.markTargets()
	b.addBlocks()
	b.add(outside, top(entry.block), arrival)
	b.addJumps()
	b.addIndirectJumps()
	b.close()
	return b.graph
}

func (b *builder) decode(p *Program, part Part, finder *tableFinder) {
	for address, decoded := range insn.Sweep(p.Arch, p.Marks, part.Start, part.Code) {
		code, size := part.Code[address-part.Start:], int(decoded.Size)
		switch decoded.Kind {
		case insn.ConditionalReturn: // a branch out of the function
			decoded.Kind, decoded.Distance = insn.Branch, int64(counts.External-address)
		case insn.ConditionalCall: // its block does not tell how often it was made
			decoded.Kind = insn.Plain
		}
		b.code = append(b.code, instruction{
			address: address, target: address + uint64(decoded.Distance), kind: decoded.Kind, size: decoded.Size,
			endsPart: size == len(code),
		})
		if p.Arch == objfile.AMD64 {
			finder.see(address, code[:size], decoded.Kind)
		}
	}
}

// upTo returns the number of instructions that start at or before an address.
func (b *builder) upTo(address uint64) int {
	return sort.Search(len(b.code), func(i int) bool { return b.code[i].address > address })
}

// find returns the instruction that starts at an address, or nil.
func (b *builder) find(address uint64) *instruction {
	if i := b.upTo(address) - 1; i >= 0 && b.code[i].address == address {
		return &b.code[i]
	}
	return nil
}

func (b *builder) addHits(part Part, hits []counts.Hit, unit uint64) {
	hits = hits[sort.Search(len(hits), func(i int) bool { return hits[i].Address >= part.Start }):]
	for ; len(hits) > 0 && hits[0].Address-part.Start < uint64(len(part.Code)); hits = hits[1:] {
		b.code[b.upTo(hits[0].Address)-1].samples += float64(hits[0].Count / unit)
	}
}

func (b *builder) markTargets() {
	for i := range b.code {
		if in := &b.code[i]; in.jumps() {
			if target := b.find(in.target); target != nil {
				target.targeted = true
			}
		}
	}
}

// isPadding reports whether an instruction only aligns the next, given that the one before does not go on to it.
func (in *instruction) isPadding() bool {
	return (in.kind == insn.Nop || in.kind == insn.Trap) && in.samples == 0 && !in.targeted
}

func (b *builder) addBlocks() {
	for code, open := b.code, false; len(code) > 0; {
		if !open && code[0].isPadding() {
			code = code[1:]
			continue
		}
		n := 1
		for n < len(code) && !code[n].targeted && code[n-1].goesOn() && !code[n-1].jumps() {
			n++
		}
		b.addBlock(code[:n])
		code, open = code[n:], code[n-1].goesOn()
	}
	b.nodes, b.arcs = top(int32(len(b.blocks))), make([]arc, 0, 3*len(b.blocks))
	for i := range int32(len(b.blocks)) {
		b.add(top(i), bottom(i), body)
	}
}

// skid is about the number of instructions that a processor retires at once. A sample cannot tell them apart.
const skid = 4

func (b *builder) addBlock(code []instruction) {
	index, last := int32(len(b.blocks)), &code[len(code)-1]
	added := block{first: code[0].address, last: last.address, size: float64(len(code))}
	for some := range slices.Chunk(code, skid) {
		s := stretch{size: float64(len(some))}
		for i := range some {
			in := &some[i]
			in.block, s.samples = index, s.samples+in.samples
			if in.kind.IsCall() {
				b.addSite(in, index)
			}
		}
		if s.samples > 0 {
			added.stretches, added.samples, added.ran, b.ran = append(added.stretches, s), added.samples+s.samples, true, true
		}
	}
	b.blocks, b.ends = append(b.blocks, added), append(b.ends, last)
}

func (b *builder) addSite(in *instruction, arc int32) {
	b.sites = append(b.sites, site{caller: b.graph, address: in.address, target: in.target, next: in.address + uint64(in.size), indirect: in.kind == insn.IndirectCall, arcIndex: arc})
}

func (b *builder) addJumps() {
	for i, in := range b.ends {
		from, kind := bottom(int32(i)), sequel
		if in.jumps() && in.goesOn() {
			kind = fork
		}
		if in.goesOn() {
			b.add(from, top(int32(i+1)), kind)
			b.arcs[len(b.arcs)-1].falls = true
		}
		if in.kind == insn.Return {
			b.add(from, outside, sequel)
		}
		if !in.jumps() {
			continue
		}
		if target := b.find(in.target); target != nil {
			b.add(from, top(target.block), kind)
		} else {
			b.addSite(in, int32(len(b.arcs)))
			b.add(from, outside, kind)
		}
	}
}

// addIndirectJumps gives each table a node. The jumps without one share another, which leads out of the function
// and to every block that has no other way in.
func (b *builder) addIndirectJumps() {
	var unknown int32
	for i, in := range b.ends {
		if in.kind != insn.IndirectJump {
			continue
		}
		t := b.tables[in.address]
		if t == nil {
			if unknown == 0 {
				unknown = b.addNode()
			}
			b.add(bottom(int32(i)), unknown, sequel)
			continue
		}
		if t.node == 0 {
			t.node = b.addNode()
			for _, target := range t.targets {
				b.add(t.node, top(target.block), arrival)
			}
		}
		b.add(bottom(int32(i)), t.node, sequel)
	}
	if unknown == 0 {
		return
	}
	entered := make([]bool, b.nodes)
	for i := range b.arcs {
		entered[b.arcs[i].to] = true
	}
	b.add(unknown, outside, arrival)
	for i := range int32(len(b.blocks)) {
		if !entered[top(i)] {
			b.add(unknown, top(i), arrival)
		}
	}
}
