// Package linkorder writes the two files by which lld orders functions. It reads them in lld/ELF/Driver.cpp.
package linkorder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/profconv/profconv/internal/profile/partition"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const holds = symbolmap.AddressesPart | symbolmap.SamplesPart | symbolmap.CountersPart

// Symbols returns the format of --symbol-ordering-file.
func Symbols() plugins.Plugin {
	return plugins.Plugin{
		Name: "symbol-order", Doc: "the functions that ran, in order, for lld --symbol-ordering-file",
		Options: []plugins.Option{
			{Name: "traces", Default: "true", Doc: "if the profile has temporal traces, put their functions first, in the order for a quick start"},
		},
		Write: writeSymbols, Holds: holds, Symbolizes: true,
	}
}

// Calls returns the format of --call-graph-ordering-file.
func Calls() plugins.Plugin {
	return plugins.Plugin{
		Name: "call-graph-order", Doc: "the weighted call graph, for lld --call-graph-ordering-file",
		Options: []plugins.Option{{Name: "all", Doc: "also list the calls from and to the functions that do the last 1% of the work"}},
		Write:   writeCalls, Holds: holds, Symbolizes: true,
	}
}

func hasTraces(m *symbolmap.Map) bool {
	for range m.Counters.Traces() {
		return true
	}
	return false
}

func writeSymbols(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	s, err := readSource(ctx, env, m)
	if err != nil {
		return err
	}
	var order []int
	if hasTraces(m) && env.Options.Flag("traces") {
		traced, nameless, err := partition.Order(ctx, env.Threads(), &m.Counters)
		if err != nil {
			return err
		}
		env.Warnf("names-unknown", uint64(nameless), "the profile has no names for %s of its traces; use the profile from before it was filtered", textio.Plural(nameless, "function"))
		for _, name := range traced {
			order = append(order, s.findInstrumented(name)...)
		}
		env.Notef("the functions of the temporal traces come first, ordered for start-up")
	}
	list := NewList(env, s.interposed)
	for _, f := range append(order, s.graph.Order()...) {
		list.Add(s.names[f]...)
	}
	return list.Write(w)
}

func writeCalls(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	s, err := readSource(ctx, env, m)
	if err != nil {
		return err
	}
	if hasTraces(m) {
		env.Warnf("traces-dropped", 1, "a call graph cannot hold the temporal traces; write symbol-order for a quick start")
	}
	names := s.uniqueNames(env)
	calls, placed := s.graph.Calls(), make([]bool, len(names))
	var total uint64
	for _, call := range calls {
		total = symbolmap.Add(total, call.Count>>8)
	}
	shift := max(bits.Len64(total)+8-63, 0) // lld's sums wrap
	lines := 0
	line := func(from, to int, count uint64) {
		if err == nil && names[from] != "" && names[to] != "" {
			_, err = fmt.Fprintf(w, "%s %s %d\n", names[from], names[to], max(count>>shift, 1))
			placed[from], placed[to], lines = true, true, lines+1
		}
	}
	// lld knows only the counts of calls, and would draw lukewarm functions in among the hot ones.
	hot, leftOut := s.graph.Hot(), 0
	for _, call := range calls {
		if hot[call.From] && hot[call.To] || env.Options.Flag("all") {
			line(call.From, call.To, call.Count)
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		env.Notef("left out %s of functions that are not hot, so that those come last; call-graph-order:all keeps them", textio.Plural(leftOut, "edge"))
	}
	// lld leaves a function without an edge among the cold ones, and keeps the order of those whose only edge is a loop.
	for _, f := range s.graph.Order() {
		if !placed[f] {
			line(f, f, 1)
		}
	}
	if lines == 0 {
		return errNothingListed
	}
	env.Notef("the graph has %s", textio.Plural(lines, "edge"))
	return err
}

// uniqueNames returns one name for each function that ran, and nothing for the others.
func (s *source) uniqueNames(env *plugins.Env) []string {
	names := make([]string, len(s.names))
	var shared, unlistable []string
	for f, aliases := range s.names {
		if s.graph.Weights[f] == 0 {
			continue
		}
		unique := slices.IndexFunc(aliases, func(name string) bool { return Listable(name) && !s.isShared(name) })
		switch first := slices.IndexFunc(aliases, Listable); {
		case unique >= 0:
			names[f] = aliases[unique]
		case first >= 0:
			names[f], shared = aliases[first], append(shared, aliases[first])
		default:
			unlistable = append(unlistable, aliases[0])
		}
	}
	warnUnlistable(env, unlistable)
	slices.Sort(shared)
	shared = slices.Compact(shared)
	env.Warnf("same-name", uint64(len(shared)), "several static functions have the name %s, and lld moves only the last; build with -funique-internal-linkage-names, or write symbol-order", textio.Some(shared))
	return names
}

var errNothingListed = errors.New("no function that ran has a name that a linker's list can hold; rename those with spaces, and those that a library has too")
