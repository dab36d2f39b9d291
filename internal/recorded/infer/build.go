package infer

import (
	"sort"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
)

type instruction struct {
	// target is where a direct call, jump or branch leads. For an indirect one it is the global that holds the target, or zero.
	address, target          uint64
	samples                  float64
	block                    int32
	kind                     insn.Kind
	size                     uint8
	targeted, endsPart, cold bool
	// linked says that it was indirect, and the global offset table gave its target.
	linked bool
	// class is that of its own samples, and causes what it would make that of the next instruction.
	class, causes class
	traits        traits
	op            operation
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
	*b = builder{graph: &graph{name: f.Name, address: f.Entry}, code: b.code[:0], ends: b.ends[:0]}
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
	b.tables = finder.read(p.data, b.find)
	entry.targeted = true
	b.markTargets()
	classify(b.code, entry)
	b.addBlocks()
	b.add(outside, top(entry.block), arrival)
	b.findLoops()
	b.addJumps()
	b.addIndirectJumps()
	return b.graph
}

func (b *builder) decode(p *Program, part Part, finder *tableFinder) {
	describe, cold := describerFor(p.arch), b.address-part.Start >= uint64(len(part.Code))
	var classes classifier
	for address, decoded := range insn.Sweep(p.arch, p.marks, part.Start, part.Code) {
		code, size := part.Code[address-part.Start:], int(decoded.Size)
		switch decoded.Kind {
		case insn.ConditionalReturn: // a branch out of the function
			decoded.Kind, decoded.Distance = insn.Branch, int64(counts.External-address)
		case insn.ConditionalCall: // its block does not tell how often it was made
			decoded.Kind = insn.Plain
		}
		op := describe(code[:size])
		b.code = append(b.code, instruction{
			address: address, target: address + uint64(decoded.Distance), kind: decoded.Kind, size: decoded.Size,
			endsPart: size == len(code), cold: cold, op: op, causes: classes.next(op),
		})
		if in := &b.code[len(b.code)-1]; in.kind == insn.IndirectCall || in.kind == insn.IndirectJump {
			p.resolve(in, code[:size])
		}
		if p.arch == objfile.AMD64 {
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
	slots := make([]slot, len(b.code))
	for code, open, aside := b.code, false, false; len(code) > 0; {
		if !open && code[0].isPadding() {
			code = code[1:]
			continue
		}
		n := 1
		for n < len(code) && !code[n].targeted && code[n-1].goesOn() && !code[n-1].jumps() {
			n++
		}
		b.addBlock(code, slots[:n], aside)
		code, slots, open, aside = code[n:], slots[n:], code[n-1].goesOn(), aside || code[n-1].kind == insn.Return && !code[n-1].cold
	}
	b.nodes, b.arcs = top(int32(len(b.blocks))), make([]arc, 0, 3*len(b.blocks))
	for i := range int32(len(b.blocks)) {
		b.add(top(i), bottom(i), body)
	}
}

// addBlock makes a block of as many instructions at the start of code as there are slots.
func (b *builder) addBlock(code []instruction, slots []slot, aside bool) {
	index, last := int32(len(b.blocks)), &code[len(slots)-1]
	added := block{first: code[0].address, last: last.address, slots: slots, cold: last.cold, aside: aside}
	var call *site
	for i := range slots {
		in := &code[i]
		in.block, slots[i] = index, slot{float32(in.samples), in.class, in.traits}
		if added.samples += in.samples; call != nil && in.samples > 0 {
			call.returned = true
		}
		if in.kind.IsCall() {
			call = b.addSite(in, index)
			call.last = in.endsPart || code[i+1].kind == insn.Trap
		}
	}
	added.ran = added.samples > 0
	b.ran, b.samples = b.ran || added.ran, b.samples+added.samples
	b.blocks, b.ends = append(b.blocks, added), append(b.ends, last)
}

func (b *builder) addSite(in *instruction, arc int32) *site {
	b.sites = append(b.sites, site{caller: b.graph, address: in.address, target: in.target, next: in.address + uint64(in.size), indirect: in.kind == insn.IndirectCall, linked: in.linked, arcIndex: arc})
	return &b.sites[len(b.sites)-1]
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
			b.returns = true
		}
		if in.endsPart && (in.kind == insn.Plain || in.kind == insn.Branch) { // assembly may run on into the next function
			b.returns = true
		}
		if !in.jumps() {
			continue
		}
		if target := b.find(in.target); target != nil {
			b.add(from, top(target.block), kind)
		} else {
			b.addSite(in, int32(len(b.arcs)))
			b.add(from, outside, kind)
			b.returns = true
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
	b.returns = true
	for i := range int32(len(b.blocks)) {
		if !entered[top(i)] {
			b.add(unknown, top(i), arrival)
		}
	}
}
