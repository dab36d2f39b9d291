package infer

import "github.com/profconv/profconv/internal/binary/insn"

// class tells what the samples at an instruction waited for. An interrupt is taken when the oldest instruction
// retires, so they measure the one that ran before.
type class uint8

const (
	// The first instruction of a block, or the one after a call.
	atEntry class = iota
	atReturn
	atFallThrough
	atTarget
	atFallThroughOrTarget
	atJoin
	// The next one, where some processors show a misprediction.
	afterTarget
	afterTargetsLoad
	afterFork
	afterForksLoad

	afterCopy
	afterComputing
	// afterDependentComputing needed the result of the instruction before it.
	afterDependentComputing
	// beforeBranch may be fused with the comparison before it.
	beforeBranch
	afterMultiplying
	afterCrawling
	afterPop
	afterPush
	afterLocalStore
	afterStore
	afterLocalLoad
	// afterRepeatedLoad has an address near one that was just used, and afterDependentLoad one that was just computed.
	afterRepeatedLoad
	afterLoad
	afterDependentLoad
	classes
)

// isCalm reports whether the samples of a class wait for neither memory, a division nor a misprediction.
func (k class) isCalm() bool { return k >= afterCopy && k <= afterRepeatedLoad && k != afterCrawling }

// classifier takes the instructions of a function in order.
type classifier struct {
	// used has the registers that have served in an address since they were written.
	used uint32
	// written has the registers that the last two instructions wrote.
	written [2]uint32
}

// next returns the class of the samples that follow an instruction.
func (c *classifier) next(op operation) class {
	result := [...]class{
		computes: afterComputing, copies: afterCopy, multiplies: afterMultiplying, crawls: afterCrawling,
		loads: afterLoad, stores: afterStore, pushes: afterPush, pops: afterPop,
	}[op.work]
	switch {
	case result == afterStore && op.address == 0:
		result = afterLocalStore
	case result == afterComputing && op.reads&c.written[0] != 0:
		result = afterDependentComputing
	case result != afterLoad:
	case op.address == 0:
		result = afterLocalLoad
	case op.address&(c.written[0]|c.written[1]) != 0:
		result = afterDependentLoad
	case op.address&^c.used == 0:
		result = afterRepeatedLoad
	}
	c.used, c.written = (c.used|op.address)&^op.writes, [2]uint32{op.writes, c.written[0]}
	return result
}

// classify gives each instruction its class, once the targets of jumps are known.
func classify(code []instruction, entry *instruction) {
	for i := range code {
		in := &code[i]
		if i == 0 || in == entry {
			in.class = atEntry
			continue
		}
		before := &code[i-1]
		load := before.causes >= afterLocalLoad
		switch in.class = before.causes; {
		case !before.goesOn() || before.kind == insn.Nop && before.class == atTarget && !before.targeted:
			in.class = atTarget
		case before.kind == insn.Branch:
			in.class = pick(in.targeted, atFallThroughOrTarget, atFallThrough)
		case in.targeted:
			in.class = atJoin
		case before.kind.IsCall():
			in.class = atReturn
		case in.class == afterCrawling || in.class == afterDependentLoad:
		case before.class == atEntry || before.class == atTarget || before.class == atFallThroughOrTarget:
			in.class = pick(load, afterTargetsLoad, afterTarget)
		case in.kind == insn.Branch && (in.class == afterComputing || in.class == afterDependentComputing):
			in.class = beforeBranch
		case before.class <= atJoin:
			in.class = pick(load, afterForksLoad, afterFork)
		}
		in.traits = traitsOf(code[:i+1])
	}
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
