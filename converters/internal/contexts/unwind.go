package contexts

import (
	"context"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/counts"
	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/program"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const external = counts.External

// unwinder counts ranges and branches by the call stack under which they ran.
type unwinder struct {
	program *program.Program
	text    *program.Text
	// allBranches keeps returns too, which only make a context by lines exist.
	allBranches bool

	// stacks is a tree of call stacks. The first is the empty one.
	stacks   []stack
	children map[stackEdge]int32
	// steps starts with one that matches no jump.
	steps     []step
	stepIndex map[stepKey]int32
	used      Used

	// path is the stacks of the last sample, from the outermost.
	path   []int32
	frames []uint64
	jumps  []counts.Branch
}

// stack is a call on top of another stack, with what happened in the function that it called.
type stack struct {
	stackEdge
	ranges   []counts.Range
	branches []counts.Branch
}

type stackEdge struct {
	under int64
	call  uint64
}

func newUnwinder(p *program.Program, allBranches bool) *unwinder {
	return &unwinder{
		program: p, text: p.Text, allBranches: allBranches, stacks: []stack{{stackEdge: stackEdge{call: external}}},
		children: map[stackEdge]int32{}, steps: []step{{stepKey: stepKey{from: external, to: external}}}, stepIndex: map[stepKey]int32{},
	}
}

func (u *unwinder) unwindAll(ctx context.Context, env *plugins.Env, stacks iter.Seq[counts.Stack]) error {
	var unwound, unsettled, elsewhere, truncated uint64
	for sample := range stacks {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		whole := u.prepare(sample)
		switch {
		case len(u.frames) == 0 || len(u.jumps) == 0:
			elsewhere = symbolmap.Add(elsewhere, sample.Count)
		case u.inPrologueOrEpilogue(u.frames[0]):
			unsettled = symbolmap.Add(unsettled, sample.Count)
		default:
			u.unwind(sample.Count)
			if unwound = symbolmap.Add(unwound, sample.Count); !whole {
				truncated = symbolmap.Add(truncated, sample.Count)
			}
		}
	}
	u.fileSteps()
	const unit = "call stacks"
	env.Tally(unit, "unwound", unwound)
	env.Tally(unit, "with no branch in the binary", elsewhere)
	env.Tally(unit, "dropped: in a prologue or epilogue", unsettled)
	if truncated > unwound/10 {
		env.Warnf("truncated-stacks", truncated, "many call stacks in %s break off at an address that follows no call; build with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", u.program.Code.Path)
	}
	return nil
}

func (u *unwinder) internal(address uint64) uint64 {
	if u.text.Kind(address) == insn.Invalid {
		return external
	}
	return address
}

// prepare keeps what concerns this program in u.frames and u.jumps, with calls in place of return addresses.
// It reports whether the call stack was whole.
func (u *unwinder) prepare(sample counts.Stack) (whole bool) {
	u.frames, u.jumps, whole = u.frames[:0], u.jumps[:0], true
	for i, frame := range sample.Frames {
		if i == 0 {
			frame = u.internal(frame)
		} else if call, found := u.text.CallBefore(frame); found {
			frame = call
		} else if frame = u.internal(frame); frame != external {
			whole = false
			break
		}
		if i == 0 || frame != external || u.frames[len(u.frames)-1] != external {
			u.frames = append(u.frames, frame)
		}
	}
	if last := len(u.frames) - 1; last > 0 && u.frames[last] == external {
		u.frames = u.frames[:last]
	}
	for _, jump := range sample.Jumps {
		if from, to := u.internal(jump.From), u.internal(jump.To); from != external || to != external {
			u.jumps = append(u.jumps, counts.Branch{From: from, To: to})
		}
	}
	return whole
}

// inPrologueOrEpilogue reports whether the frame pointer may still, or again, be the caller's.
func (u *unwinder) inPrologueOrEpilogue(address uint64) bool {
	if address == external {
		return false
	}
	if part := u.program.PartAt(address); part != nil {
		if previous, _ := u.text.Previous(address); address == part.Start || previous == part.Start {
			return true
		}
	}
	next := address + program.SizeOf(u.text.Shapes(address, address+1)[0])
	return u.text.Kind(address) == insn.Return || u.text.Kind(next) == insn.Return
}

func (u *unwinder) push(under int32, call uint64) int32 {
	edge := stackEdge{int64(under), call}
	index, found := u.children[edge]
	if !found {
		index = int32(len(u.stacks))
		u.stacks, u.children[edge] = append(u.stacks, stack{stackEdge: edge}), index
	}
	return index
}

// busy yields the stacks under which something was counted, each with its calls from the outermost.
// The calls start after the last frame of another binary, through which no compiler can inline. Their slice is reused.
func (u *unwinder) busy() iter.Seq2[[]uint64, *stack] {
	return func(yield func([]uint64, *stack) bool) {
		var calls []uint64
		for i := range u.stacks {
			s := &u.stacks[i]
			if len(s.ranges)+len(s.branches) == 0 {
				continue
			}
			calls = calls[:0]
			for edge := s.stackEdge; edge.call != external; edge = u.stacks[edge.under].stackEdge {
				calls = append(calls, edge.call)
			}
			slices.Reverse(calls)
			if !yield(calls, s) {
				return
			}
		}
	}
}
