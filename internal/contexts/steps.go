package contexts

import (
	"hash/maphash"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// step is the undoing of one jump under one stack. Samples repeat the same steps, so each is worked out once.
type step struct {
	stepKey
	count uint64
	// after is the stack when the jump is undone.
	after int32
	// followers are the steps that came next most recently, which spares most lookups.
	followers [2]int32
	kind      insn.Kind
	hasRange  bool
}

type stepKey struct {
	stack    int64
	from, to uint64
	// until is where the code after the jump ran to, if there is a newer jump.
	until uint64
}

const (
	// lost stands for the stack after a gap in the jumps. What is older has no context.
	lost = -1
	// newest is the until of the newest jump.
	newest = external - 1
)

// unwind undoes the jumps, newest first.
func (u *unwinder) unwind(sample *counts.Stack) {
	calls, shared := sample.Frames[1:], 0
	// Samples come in order, so many share their outer calls with the one before.
	for shared < min(len(calls), len(u.path)) && u.stacks[u.path[shared]].call == calls[len(calls)-1-shared] {
		shared++
	}
	var current int32
	if u.path = u.path[:shared]; shared > 0 {
		current = u.path[shared-1]
	}
	for _, call := range slices.Backward(calls[:len(calls)-shared]) {
		current = u.push(current, call)
		u.path = append(u.path, current)
	}
	previous, until := int32(0), newest
	for _, jump := range sample.Jumps {
		key, followers := stepKey{int64(current), jump.From, jump.To, until}, u.steps[previous].followers
		next := followers[0]
		if u.steps[next].stepKey != key {
			if next = followers[1]; u.steps[next].stepKey != key {
				next = u.findStep(key)
			}
			u.steps[previous].followers = [2]int32{next, followers[0]}
		}
		s := &u.steps[next]
		s.count = symbolmap.Add(s.count, sample.Count)
		previous, current, until = next, s.after, jump.From
	}
}

var stepSeed = maphash.MakeSeed()

func (u *unwinder) findStep(key stepKey) int32 {
	hash := maphash.Comparable(stepSeed, key)
	index, found := u.stepIndex[hash]
	if !found || u.steps[index].stepKey != key {
		index = int32(len(u.steps))
		u.steps, u.stepIndex[hash] = list.Append(u.steps, u.newStep(key)), index
	}
	return index
}

func (u *unwinder) newStep(key stepKey) step {
	s := step{stepKey: key, after: int32(key.stack), kind: u.text.Kind(key.from)}
	switch {
	case key.until == newest, key.to == external && key.until == external:
	case key.to == external || key.until == external || !u.text.FallsThrough(key.to, key.until):
		s.after = lost
	default:
		s.hasRange = true
	}
	call, returns := u.text.CallBefore(key.to)
	if key.from == external {
		if s.kind = insn.Call; returns {
			s.kind = insn.Return
		}
	}
	switch {
	case s.after == lost:
	case s.kind.IsCall():
		// A sample in a prologue lacks its caller's frame, and then there is nothing to pop.
		if top := u.stacks[s.after].stackEdge; top.call == key.from {
			s.after = int32(top.under)
		}
	case s.kind.IsReturn() && returns:
		s.after = u.push(s.after, call)
	case s.kind.IsReturn():
		s.after = u.push(s.after, external)
	}
	return s
}

// fileSteps gives each stack its ranges and branches, which may repeat.
func (u *unwinder) fileSteps() {
	for i := 1; i < len(u.steps); i++ {
		s := &u.steps[i]
		if s.hasRange {
			u.used.Ranges = symbolmap.Add(u.used.Ranges, s.count)
			under := &u.stacks[max(s.stack, 0)]
			under.ranges = append(under.ranges, counts.Range{First: s.to, Last: s.until, Count: s.count})
		}
		if s.to == external {
			continue
		}
		u.used.Branches = symbolmap.Add(u.used.Branches, s.count)
		if u.allBranches || !s.kind.IsReturn() {
			under := &u.stacks[max(s.after, 0)]
			if s.from == external {
				under = &u.stacks[0]
			}
			under.branches = append(under.branches, counts.Branch{From: s.from, To: s.to, Count: s.count})
		}
	}
	u.steps, u.stepIndex = nil, nil
}
