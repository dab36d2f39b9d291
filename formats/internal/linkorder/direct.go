package linkorder

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/profile/callorder"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// addDirectCalls finds in the code the calls that instrumentation does not count. Each is taken to make an equal
// share of the callee's hottest count, and no more than the caller's.
func (s *source) addDirectCalls(ctx context.Context, env *plugins.Env, p *program.Program, counters *symbolmap.Counters) error {
	if counters.Len() == 0 {
		return nil
	}
	env.Notef("instrumentation counts no direct calls, so those are estimated from the code and the counts of their functions")
	functions := s.table.Functions
	hottest, sites := make([]uint64, len(functions)), make([]uint64, len(functions))
	for counted := range counters.Functions() {
		for _, f := range s.findInstrumented(counted.Name) {
			if counted.Total() > 0 {
				hottest[f] = max(hottest[f], slices.Max(counted.Counts))
				p.Want(functions[f].Start)
			}
		}
	}
	if err := p.DecodeWanted(ctx, env.Threads()); err != nil {
		return err
	}
	var calls []callorder.Call
	for from, f := range functions {
		if hottest[from] == 0 {
			continue
		}
		for offset, shape := range p.Text.Shapes(f.Start, f.End) {
			if kind := program.KindOf(shape); kind == insn.Call || kind == insn.Jump {
				if to, found := s.table.At(p.Text.Target(f.Start + uint64(offset))); found && to != from && hottest[to] > 0 {
					calls = append(calls, callorder.Call{From: from, To: to})
					sites[to]++
				}
			}
		}
	}
	for _, call := range calls {
		s.graph.AddCall(call.From, call.To, max(min(hottest[call.From], hottest[call.To]/sites[call.To]), 1))
	}
	return nil
}
