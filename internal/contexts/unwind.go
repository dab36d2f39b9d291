package contexts

import (
	"context"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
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
	steps []step
	// stepIndex finds a step by its hash. Of two with one hash, the later is merely made many times.
	stepIndex map[uint64]int32
	used      Used

	// path is the stacks of the last sample, from the outermost.
	path []int32
	// These count samples by their fate.
	unwound, truncated, unsettled, elsewhere, withSkid uint64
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
		children: map[stackEdge]int32{}, steps: []step{{stepKey: stepKey{from: external, to: external}}}, stepIndex: map[uint64]int32{},
	}
}

// batch is samples on their way to be unwound. Each takes its slices from frames and jumps.
type batch struct {
	samples []sample
	frames  []uint64
	jumps   []counts.Branch
}

type sample struct {
	counts.Stack
	// broken says that the call stack breaks off.
	broken bool
	// skidded says that it is not that of the newest branch.
	skidded bool
	// unsettled says that it was taken in a prologue or an epilogue.
	unsettled bool
}

// unwindAll prepares the runs side by side, and unwinds them in order.
func (u *unwinder) unwindAll(ctx context.Context, env *plugins.Env, runs []iter.Seq[counts.Stack]) error {
	batches := make([]batch, min(env.Threads(), 4))
	err := parallel.InTurn(ctx, len(batches), len(runs), func(worker, run int) error {
		b := batch{batches[worker].samples[:0], batches[worker].frames[:0], batches[worker].jumps[:0]}
		for s := range runs[run] {
			u.prepare(&s, &b)
		}
		batches[worker] = b
		return nil
	}, func(worker, _ int) error {
		for i := range batches[worker].samples {
			u.count(&batches[worker].samples[i])
		}
		return nil
	})
	if err != nil {
		return err
	}
	u.fileSteps()
	const unit = "call stacks"
	env.Tally(unit, "unwound", u.unwound)
	env.Tally(unit, "skidded, so only their branches count", u.withSkid)
	env.Tally(unit, "with no branch in the binary", u.elsewhere)
	env.Tally(unit, "dropped: in a prologue or epilogue", u.unsettled)
	if u.truncated > u.unwound/10 {
		env.Warnf("truncated-stacks", u.truncated, "many call stacks in %s break off at an address that follows no call; build with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", u.program.Code.Path)
	}
	return nil
}

func (u *unwinder) count(s *sample) {
	switch {
	case len(s.Frames) == 0 || len(s.Jumps) == 0:
		u.elsewhere = symbolmap.Add(u.elsewhere, s.Count)
	case s.unsettled:
		u.unsettled = symbolmap.Add(u.unsettled, s.Count)
	case s.skidded:
		s.Frames = s.Frames[:1]
		u.unwind(&s.Stack)
		u.withSkid = symbolmap.Add(u.withSkid, s.Count)
	default:
		u.unwind(&s.Stack)
		if u.unwound = symbolmap.Add(u.unwound, s.Count); s.broken {
			u.truncated = symbolmap.Add(u.truncated, s.Count)
		}
	}
}

func (u *unwinder) internal(address uint64) uint64 {
	if u.text.Kind(address) == insn.Invalid {
		return external
	}
	return address
}

// prepare adds to a batch what concerns this program, with calls in place of return addresses.
func (u *unwinder) prepare(recorded *counts.Stack, b *batch) {
	b.samples, b.frames, b.jumps = append(b.samples, sample{}), list.Grow(b.frames, len(recorded.Frames)), list.Grow(b.jumps, len(recorded.Jumps))
	s, frames, jumps := &b.samples[len(b.samples)-1], b.frames[len(b.frames):], b.jumps[len(b.jumps):]
	for i, frame := range recorded.Frames {
		if i == 0 {
			frame = u.internal(frame)
		} else if call, found := u.text.CallBefore(frame); found {
			frame = call
		} else if frame = u.internal(frame); frame != external {
			s.broken = true
			break
		}
		if i == 0 || frame != external || frames[len(frames)-1] != external {
			frames = append(frames, frame)
		}
	}
	if last := len(frames) - 1; last > 0 && frames[last] == external {
		frames = frames[:last]
	}
	start, shapes := u.text.Largest()
	for i := range recorded.Jumps {
		from, to := recorded.Jumps[i].From, recorded.Jumps[i].To
		if from-start >= uint64(len(shapes)) || to-start >= uint64(len(shapes)) || shapes[from-start] == 0 || shapes[to-start] == 0 {
			if from, to = u.internal(from), u.internal(to); from == external && to == external {
				continue
			}
		}
		jumps = append(jumps, counts.Branch{From: from, To: to})
	}
	b.frames, b.jumps = b.frames[:len(b.frames)+len(frames)], b.jumps[:len(b.jumps)+len(jumps)]
	s.Frames, s.Jumps, s.Count = frames, jumps, recorded.Count
	s.skidded, s.unsettled = u.skidded(s.Stack), len(frames) > 0 && counts.InPrologueOrEpilogue(u.program, frames[0])
}

func (u *unwinder) push(under int32, call uint64) int32 {
	edge := stackEdge{int64(under), call}
	index, found := u.children[edge]
	if !found {
		index = int32(len(u.stacks))
		u.stacks, u.children[edge] = list.Append(u.stacks, stack{stackEdge: edge}), index
	}
	return index
}

// busy yields those of some stacks under which something was counted, each with its calls from the outermost.
// The calls start after the last frame of another binary, through which no compiler can inline. Their slice is reused.
func (u *unwinder) busy(start, end int) iter.Seq2[[]uint64, *stack] {
	return func(yield func([]uint64, *stack) bool) {
		var calls []uint64
		for i := start; i < end; i++ {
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
