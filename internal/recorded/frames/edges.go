package frames

import (
	"cmp"
	"context"
	"errors"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// ErrNoEdges is the error of a profile that is of no use to Go's compiler.
var ErrNoEdges = errors.New("the profile has no call edge, and Go uses nothing else; " +
	"record call stacks with perf record -g, or branch stacks with perf record -b, or use runtime/pprof")

// AddGoEdges adds to samples what Go's compiler takes from a recording: calls, weighed as in the runtime's profiles
// or by their counts in branch stacks. Nothing is estimated from lone instructions. Call it under parallel.Guard.
func AddGoEdges(ctx context.Context, env *plugins.Env, addresses *symbolmap.Addresses, samples *symbolmap.Samples) error {
	if !counts.KindOf(addresses).HasBranches() && addresses.NumStacks() == 0 {
		_, empty := pairing.Mappings(addresses)
		return cmp.Or(empty, ErrNoEdges)
	}
	recording, err := open(ctx, env, addresses, true)
	if err != nil {
		return err
	}
	defer recording.Close()
	sink := &edgeSink{samples: samples}
	if err := recording.Emit(ctx, sink); err != nil {
		return err
	}
	if samples.Len() == 0 {
		return ErrNoEdges
	}
	return sink.collisions.Warn(env)
}

// edgeSink keeps the two innermost locations of each stack, which are all that Go reads.
type edgeSink struct {
	samples    *symbolmap.Samples
	locations  [][]Frame
	collisions pairing.Collisions
}

func (s *edgeSink) Location(m *Mapping, _ uint64, frames ...Frame) int {
	if len(frames) > 0 {
		s.collisions.Add(m.Binary, frames[len(frames)-1].Name)
	}
	s.locations = append(s.locations, frames)
	return len(s.locations) - 1
}

func (s *edgeSink) AddSample(n uint64, stack []int) {
	leaf := s.locations[stack[0]]
	s.symbolAt(leaf, n).AddCount(leaf[0].Position(), n)
	if len(stack) > 1 {
		caller := s.locations[stack[1]]
		s.symbolAt(caller, 0).AddTarget(caller[0].Position(), leaf[len(leaf)-1].Name, n)
	}
}

// AddCall counts the line too, so that steps see the weight of the caller.
func (s *edgeSink) AddCall(n uint64, callee Function, caller int) {
	at := s.locations[caller]
	symbol := s.symbolAt(at, n)
	symbol.AddCount(at[0].Position(), n)
	symbol.AddTarget(at[0].Position(), callee.Name, n)
}

// symbolAt returns the innermost symbol of an inline stack, and adds to the totals on the way there.
func (s *edgeSink) symbolAt(frames []Frame, total uint64) *symbolmap.Symbol {
	symbol := s.samples.Root(frames[len(frames)-1].Name)
	for i := len(frames) - 1; ; i-- {
		if symbol.Total = symbolmap.Add(symbol.Total, total); i == 0 {
			return symbol
		}
		symbol = symbol.Inline(frames[i].Position(), frames[i-1].Name)
	}
}
