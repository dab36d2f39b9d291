package infer

import "github.com/profconv/profconv/internal/binary/insn"

// loop is a tight one: a run of blocks with so few instructions that a whole turn retires in a cycle or two.
// Which of them the samples name changes from run to run and from processor to processor.
type loop struct {
	first, end int32
	samples    float64
	// blur is the share of its samples whose place says nothing.
	blur float64
}

// tight is the most instructions in such a loop.
const tight = 16

// The blur of each kind of code. No code is estimated at much less than that share of what its samples suggest.
const (
	// A loop with one branch has no reason to stall.
	straightBlur = 1
	// One with more branches may mispredict them.
	forkedBlur = 0.35
	// One that loads from addresses that cannot be foreseen may wait for memory.
	waitingBlur = 0.015
	// The samples beside a loop show that it is often entered and left, and that takes time at certain places.
	exitWeight = 2
	// blockBlur is for the samples of any other block.
	blockBlur = 0.002
)

// findLoops finds the innermost tight loops that have samples and make no calls.
func (b *builder) findLoops() {
	var free int32
	for i := range b.code {
		last := &b.code[i]
		if !last.jumps() || last.target > last.address {
			continue
		}
		start := i
		for start > 0 && i-start+1 < tight && b.code[start].address > last.target {
			start--
		}
		if head := &b.code[start]; head.address == last.target && head.block >= free {
			l := loop{first: head.block, end: last.block + 1}
			if l.measure(b.code[start : i+1]) {
				l.blur = max(l.blur*l.samples/(l.samples+mul(exitWeight, b.samplesAround(l))), blockBlur)
				b.loops, free = append(b.loops, l), l.end
			}
		}
	}
}

// samplesAround returns the samples of the blocks before and after a loop.
func (g *graph) samplesAround(l loop) (sum float64) {
	if l.first > 0 {
		sum = g.blocks[l.first-1].samples
	}
	if int(l.end) < len(g.blocks) {
		sum += g.blocks[l.end].samples
	}
	return sum
}

// measure reports whether the code is that of a tight loop with samples.
func (l *loop) measure(code []instruction) bool {
	// An address that only steps forward is prefetched.
	var erratic uint32
	branches := 0
	for i := range code {
		in := &code[i]
		if in.kind.IsCall() || in.kind == insn.Return || in.kind == insn.IndirectJump {
			return false
		}
		if in.kind == insn.Branch {
			branches++
		}
		if l.samples += in.samples; in.op.work != computes || in.op.reads != in.op.writes {
			erratic |= in.op.writes
		}
	}
	l.blur = pick[float64](branches <= 1, straightBlur, forkedBlur)
	for i := range code {
		if in := &code[i]; in.op.work == crawls || in.op.address&erratic != 0 {
			l.blur = waitingBlur
		}
	}
	return l.samples > 0
}

// blur tells each block of a tight loop what part of the loop's samples the present flow gives it.
func (g *graph) blur() {
	for _, l := range g.loops {
		var expected float64
		for i := l.first; i < l.end; i++ {
			expected += mul(g.arcs[i].flow, g.blocks[i].price)
		}
		for i := l.first; i < l.end; i++ {
			g.blocks[i].blur, g.blocks[i].blurred = l.blur, l.samples*g.arcs[i].flow/expected
		}
	}
}
