package page

import (
	"fmt"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// trees returns one for each way to weigh the profiles, the most telling first.
func (b *builder) trees() (trees []*tree) {
	var parts symbolmap.Parts
	withStacks := 0
	for i, s := range b.sides {
		if parts |= s.Map.Parts(); s.stacks != nil {
			withStacks++
		} else if s.noStacks != "" {
			b.notice(b.about(i, "The call stacks of the inputs are left out: "+s.anonymous(s.noStacks)+"."))
		}
	}
	if withStacks > 0 && withStacks < len(b.sides) {
		b.notice("Only one of the profiles has call stacks, so they are left out.")
	}
	add := func(wanted bool, k kind, series int, fill func(*tree, int)) {
		if wanted {
			trees = append(trees, newTree(k, series))
			for side := range b.sides {
				fill(trees[len(trees)-1], side)
			}
		}
	}
	add(withStacks == len(b.sides), stacksKind, len(b.sides), b.addStacks)
	add(parts&symbolmap.SamplesPart != 0 || parts == 0, samplesKind, len(b.sides), b.addSamples)
	add(parts&symbolmap.CountersPart != 0, countersKind, len(b.sides), b.addCounters)
	add(parts&symbolmap.HeapPart != 0, heapKind, 4-len(b.sides), b.addHeap)
	return trees
}

func (b *builder) addSamples(t *tree, side int) {
	inline := t.node
	if p := b.sides[side].summary.SampleProfile; p != nil && !b.isDiff() {
		inline, t.nodes = t.add, slices.Grow(t.nodes, b.sides[side].Map.Samples.Len()+p.Inlined)
	}
	var fill func(n int32, s *symbolmap.Symbol)
	fill = func(n int32, s *symbolmap.Symbol) {
		node := &t.nodes[n]
		if node.self[side] = symbolmap.Add(node.self[side], layout.Self(s)); node.counts[side] == nil {
			node.counts[side] = s
		} else { // a hash and the name that it stands for
			node.counts[side] = sumOf(node.counts[side], s)
		}
		for target := range s.Targets() {
			addTo(t.calls, edgeKey{node.function, b.function(target.Name)}, side, target.Count)
		}
		for at, callee := range s.Inlined() {
			fill(inline(nodeKey{n, b.function(callee.Name()), at, true}), callee)
		}
	}
	for root := range b.sides[side].Map.Samples.Roots() {
		var key nodeKey
		for _, caller := range root.Callers {
			key.function = b.function(caller.Name)
			key = nodeKey{parent: t.node(key), site: caller.At}
		}
		key.function = b.function(root.Name())
		n := t.node(key)
		addTo(t.outlined, key.function, side, root.Total)
		addTo(t.heads, key.function, side, root.Head)
		if root.Checksum != 0 && len(root.Callers) == 0 {
			t.nodes[n].about = fmt.Sprint("checksum ", root.Checksum)
		}
		if root.Head != 0 && len(root.Callers) > 0 && !b.isDiff() {
			t.nodes[n].about = "head " + textio.Number(root.Head)
		}
		fill(n, root.Symbol)
	}
}

// sumOf adds the counts and targets of two symbols, and nothing that is inlined in them.
func sumOf(symbols ...*symbolmap.Symbol) *symbolmap.Symbol {
	sum := &symbolmap.Symbol{}
	for _, s := range symbols {
		sum.Checksum = s.Checksum
		for at, n := range s.Counts() {
			sum.AddCount(at, n)
		}
		for target := range s.Targets() {
			sum.AddTarget(target.At, target.Name, target.Count)
		}
	}
	return sum
}

// In a tree of call stacks, a position is a line from the start of the function, so that those of two builds meet.
// One in another file has that file's number plus 1 as its discriminator.
const noLine = math.MaxUint32

func (b *builder) stackPosition(f frames.Frame, function int32, side int) symbolmap.Position {
	switch declared := b.all[function].declared[side]; {
	case f.Line <= 0 || f.Line > math.MaxInt32 || f.File == "":
		return symbolmap.Position{Discriminator: noLine}
	case declared != nil && declared.File == f.File:
		return symbolmap.Position{Offset: uint32(int(f.Line) - declared.Start)}
	}
	return symbolmap.Position{Offset: uint32(f.Line), Discriminator: uint32(b.file(f.File)) + 1}
}

func (b *builder) addStacks(t *tree, side int) {
	for _, stacks := range b.sides[side].stacks {
		b.addSampledStacks(t, side, stacks)
	}
}

func (b *builder) addSampledStacks(t *tree, side int, stacks *history.Stacks) {
	type level struct {
		function int32
		at       symbolmap.Position
	}
	locations := make([][]level, len(stacks.Locations))
	for i, inlined := range stacks.Locations {
		for _, f := range slices.Backward(inlined) {
			id := b.function(f.Name)
			locations[i] = append(locations[i], level{id, b.stackPosition(f, id, side)})
		}
	}
	for _, sample := range stacks.Samples {
		var key nodeKey
		for _, location := range slices.Backward(sample.Stack) {
			for depth, l := range locations[location] {
				key.function, key.inlined = l.function, depth > 0
				key = nodeKey{parent: t.node(key), site: l.at}
			}
		}
		if key.parent > 0 {
			t.count(key.parent, side, key.site, sample.Count)
		}
	}
}

// addCounters makes a position of each counter. One of a value site has the kind plus 1 as its discriminator.
func (b *builder) addCounters(t *tree, side int) {
	c := &b.sides[side].Map.Counters
	targets := c.NamesByGUID()
	for f := range c.Functions() {
		if b.isDiff() && c.Kind&symbolmap.ContextSensitive != 0 && instrprof.AfterInlining(f) != b.options.AfterInlining {
			continue
		}
		id := b.function(f.Name)
		n := t.node(nodeKey{function: id, site: symbolmap.Position{Offset: uint32(f.Hash >> 32), Discriminator: uint32(f.Hash)}})
		about := fmt.Sprintf("hash %#x", f.Hash)
		if len(f.Bitmap) > 0 {
			about += fmt.Sprintf(", bitmap %x", f.Bitmap)
		}
		if mark := names.Pseudo(f.Pseudo); mark != "" {
			t.nodes[n].about = about + ", marked " + mark
			continue
		}
		counts := &symbolmap.Symbol{}
		counts.Grow(len(f.Counts), 0, 0)
		for i, count := range f.Counts {
			counts.AddCount(symbolmap.Position{Offset: uint32(i)}, count)
		}
		for kind := range symbolmap.ValueKinds {
			for i, site := range f.Sites[kind] {
				at := symbolmap.Position{Offset: uint32(i), Discriminator: uint32(kind) + 1}
				counts.AddCount(at, 0)
				for _, value := range site {
					name := names.Value(kind, value.Value, targets)
					counts.AddCount(at, value.Count)
					if counts.AddTarget(at, name, value.Count); kind == symbolmap.CallTargets {
						addTo(t.calls, edgeKey{id, b.function(name)}, side, value.Count)
					}
				}
			}
		}
		node := &t.nodes[n]
		if node.counts[side] != nil {
			counts = sumOf(node.counts[side], counts)
		}
		node.about, node.counts[side], node.self[side] = about, counts, symbolmap.Add(node.self[side], f.Total())
	}
}

// addHeap has columns for discriminators.
func (b *builder) addHeap(t *tree, side int) {
	h := &b.sides[side].Map.Heap
	functions := make([]int32, h.NumFrames())
	for id := range functions {
		functions[id] = b.function(h.Name(h.Frame(symbolmap.FrameID(id)).Function))
	}
	// The stacks of call sites are not those of allocations, and get no node.
	used := make([]bool, 1+h.NumStacks())
	for c := range memprof.Contexts(h) {
		for stack := c.Stack; stack != 0 && !used[stack]; stack, _ = h.Pop(stack) {
			used[stack] = true
		}
	}
	tops := make([]nodeKey, len(used))
	for stack := 1; stack < len(used); stack++ {
		if used[stack] {
			callers, id := h.Pop(symbolmap.StackID(stack))
			key, f := tops[callers], h.Frame(id)
			key.function, key.inlined = functions[id], f.Inlined
			tops[stack] = nodeKey{parent: t.node(key), site: symbolmap.Position{Offset: f.Offset, Discriminator: f.Column}}
		}
	}
	for c := range memprof.Contexts(h) {
		top := tops[c.Stack]
		size, _ := c.Stats.Get(symbolmap.TotalSize)
		if t.count(top.parent, side, top.site, size); b.isDiff() {
			continue
		}
		switch inspect.HotnessOf(c.Stats) {
		case memprof.Cold:
			t.nodes[top.parent].self.add(weights{1: size})
		case memprof.Hot:
			t.nodes[top.parent].self.add(weights{2: size})
		}
	}
}
