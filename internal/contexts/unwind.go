package contexts

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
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
	steps     []step
	stepIndex map[stepKey]int32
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
		children: map[stackEdge]int32{}, steps: []step{{stepKey: stepKey{from: external, to: external}}}, stepIndex: map[stepKey]int32{},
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
}

const batchSize = 256

// unwindAll lets two goroutines take turns to fill a batch and to unwind it, in order. They prepare side by side.
func (u *unwinder) unwindAll(ctx context.Context, env *plugins.Env, stacks iter.Seq[counts.Stack]) error {
	next, stop := iter.Pull(stacks)
	defer stop()
	var filling sync.Mutex
	var latest chan struct{} // closed when the batch that was filled last is unwound
	turn := func(b *batch) (more bool) {
		var earlier chan struct{}
		unwound := make(chan struct{})
		defer close(unwound)
		func() {
			filling.Lock()
			defer filling.Unlock()
			more = b.fill(next)
			earlier, latest = latest, unwound
		}()
		for i := range b.samples {
			u.prepare(&b.samples[i])
		}
		if earlier != nil {
			<-earlier
		}
		for _, s := range b.samples {
			u.count(s)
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
	env.Tally(unit, "skidded, so only their branches count", u.withSkid)
	env.Tally(unit, "with no branch in the binary", u.elsewhere)
	env.Tally(unit, "dropped: in a prologue or epilogue", u.unsettled)
	if u.truncated > u.unwound/10 {
		env.Warnf("truncated-stacks", u.truncated, "many call stacks in %s break off at an address that follows no call; build with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", u.program.Code.Path)
	}
	return nil
}

// fill reports whether there may be more samples.
func (b *batch) fill(next func() (counts.Stack, bool)) bool {
	*b = batch{b.samples[:0], b.frames[:0], b.jumps[:0]}
	for range batchSize {
		s, more := next()
		if !more {
			return false
		}
		frames, jumps := len(b.frames), len(b.jumps)
		b.frames, b.jumps = append(b.frames, s.Frames...), append(b.jumps, s.Jumps...)
		s.Frames, s.Jumps = b.frames[frames:], b.jumps[jumps:]
		b.samples = append(b.samples, sample{Stack: s})
	}
	return true
}

func (u *unwinder) count(s sample) {
	switch {
	case len(s.Frames) == 0 || len(s.Jumps) == 0:
		u.elsewhere = symbolmap.Add(u.elsewhere, s.Count)
	case counts.InPrologueOrEpilogue(u.program, s.Frames[0]):
		u.unsettled = symbolmap.Add(u.unsettled, s.Count)
	case s.skidded:
		s.Frames = s.Frames[:1]
		u.unwind(s.Stack)
		u.withSkid = symbolmap.Add(u.withSkid, s.Count)
	default:
		u.unwind(s.Stack)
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

// prepare keeps what concerns this program, with calls in place of return addresses.
func (u *unwinder) prepare(s *sample) {
	frames, jumps := s.Frames[:0], s.Jumps[:0]
	for i, frame := range s.Frames {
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
	for _, jump := range s.Jumps {
		if from, to := u.internal(jump.From), u.internal(jump.To); from != external || to != external {
			jumps = append(jumps, counts.Branch{From: from, To: to})
		}
	}
	s.Frames, s.Jumps = frames, jumps
	s.skidded = u.skidded(s.Stack)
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
