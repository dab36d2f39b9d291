package contexts

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/counts"
	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/parallel"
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
	path []int32
	// These count samples by their fate.
	unwound, truncated, unsettled, elsewhere uint64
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

// batch is samples that are ready to unwind. Each takes its slices from frames and jumps.
type batch struct {
	samples []counts.Stack
	frames  []uint64
	jumps   []counts.Branch
}

const batchSize = 256

// unwindAll lets one goroutine prepare a batch while another unwinds the one before. Each takes the second
// lock before it gives up the first, which keeps the batches in order.
func (u *unwinder) unwindAll(ctx context.Context, env *plugins.Env, stacks iter.Seq[counts.Stack]) error {
	next, stop := iter.Pull(stacks)
	defer stop()
	var preparing, unwinding sync.Mutex
	turn := func(b *batch) (more bool) {
		func() {
			preparing.Lock()
			defer preparing.Unlock()
			more = u.fill(b, next)
			unwinding.Lock()
		}()
		defer unwinding.Unlock()
		for _, sample := range b.samples {
			u.unwind(sample)
		}
		return more
	}
	err := parallel.For(ctx, env.Threads(), 2, func(_, _ int) error {
		for b := (batch{}); ctx.Err() == nil && turn(&b); {
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return err
	}
	u.fileSteps()
	const unit = "call stacks"
	env.Tally(unit, "unwound", u.unwound)
	env.Tally(unit, "with no branch in the binary", u.elsewhere)
	env.Tally(unit, "dropped: in a prologue or epilogue", u.unsettled)
	if u.truncated > u.unwound/10 {
		env.Warnf("truncated-stacks", u.truncated, "many call stacks in %s break off at an address that follows no call; build with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", u.program.Code.Path)
	}
	return nil
}

// fill reports whether there may be more samples.
func (u *unwinder) fill(b *batch, next func() (counts.Stack, bool)) bool {
	*b = batch{b.samples[:0], b.frames[:0], b.jumps[:0]}
	for range batchSize {
		recorded, more := next()
		if !more {
			return false
		}
		switch sample, whole := u.prepare(b, recorded); {
		case len(sample.Frames) == 0 || len(sample.Jumps) == 0:
			u.elsewhere = symbolmap.Add(u.elsewhere, sample.Count)
		case u.inPrologueOrEpilogue(sample.Frames[0]):
			u.unsettled = symbolmap.Add(u.unsettled, sample.Count)
		default:
			b.samples = append(b.samples, sample)
			if u.unwound = symbolmap.Add(u.unwound, sample.Count); !whole {
				u.truncated = symbolmap.Add(u.truncated, sample.Count)
			}
		}
	}
	return true
}

func (u *unwinder) internal(address uint64) uint64 {
	if u.text.Kind(address) == insn.Invalid {
		return external
	}
	return address
}

// prepare keeps what concerns this program, with calls in place of return addresses.
// It reports whether the call stack was whole.
func (u *unwinder) prepare(b *batch, recorded counts.Stack) (_ counts.Stack, whole bool) {
	firstFrame, firstJump, whole := len(b.frames), len(b.jumps), true
	for i, frame := range recorded.Frames {
		if i == 0 {
			frame = u.internal(frame)
		} else if call, found := u.text.CallBefore(frame); found {
			frame = call
		} else if frame = u.internal(frame); frame != external {
			whole = false
			break
		}
		if i == 0 || frame != external || b.frames[len(b.frames)-1] != external {
			b.frames = append(b.frames, frame)
		}
	}
	if last := len(b.frames) - 1; last > firstFrame && b.frames[last] == external {
		b.frames = b.frames[:last]
	}
	for _, jump := range recorded.Jumps {
		if from, to := u.internal(jump.From), u.internal(jump.To); from != external || to != external {
			b.jumps = append(b.jumps, counts.Branch{From: from, To: to})
		}
	}
	return counts.Stack{Frames: b.frames[firstFrame:], Jumps: b.jumps[firstJump:], Count: recorded.Count}, whole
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
