package linkorder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/profile/callorder"
	"github.com/profconv/profconv/internal/recorded/flow"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// source is the call graph of a map, whatever its kind.
type source struct {
	graph *callorder.Graph
	// names has the symbols of each function.
	names [][]string
	// table is nil if there is no binary.
	table      *symtab.Table
	interposed map[string]bool
	// find returns the functions that a profile means by a name.
	find func(name string) []int
	// placed and unplaced are the weights of the profile's functions that were found, and were not.
	placed, unplaced uint64
}

func (s *source) isShared(name string) bool { return s.table != nil && len(s.table.Named(name)) > 1 }

func checkLinked(p *program.Program) error { return symtab.CheckLinked(p.Code, p.SymbolFile()) }

func readSource(ctx context.Context, env *plugins.Env, m *symbolmap.Map) (*source, error) {
	s, parts := &source{}, m.Parts()
	var p *program.Program
	switch {
	case mix.BothKinds(parts):
		return nil, errors.New("the counts of instrumented and of sampled profiles are on different scales; give one kind")
	case parts&symbolmap.AddressesPart != 0:
		profile, err := flow.Load(ctx, env, &m.Addresses, checkLinked)
		if err != nil {
			return nil, err
		}
		p, s.table, s.graph = profile.Program, profile.Table(), GraphOf(profile, nil)
	case len(env.Binaries) > 0:
		var err error
		if p, err = openGiven(ctx, env); err != nil {
			return nil, err
		}
		s.table = symtab.New(p.Symbols)
		s.graph = newGraph(s.table)
	default:
		return s, s.readUnchecked(env, m)
	}
	defer p.Close()
	var err error
	if s.interposed, err = symtab.Interposed(p.Code); err != nil {
		return nil, err
	}
	for _, f := range s.table.Functions {
		s.names = append(s.names, f.Names)
	}
	s.find = newMatcher(s.table).find
	s.addNamed(env, m)
	if err := s.addDirectCalls(ctx, env, p, &m.Counters); err != nil {
		return nil, err
	}
	if err := s.checkPlaced(env, p, parts); err != nil {
		return nil, err
	}
	return s, s.checkSections(ctx, env, p)
}

func openGiven(ctx context.Context, env *plugins.Env) (*program.Program, error) {
	given, err := pairing.Given(ctx, env)
	if err != nil {
		return nil, err
	}
	if len(given) == 0 {
		return nil, fmt.Errorf("%s holds no code; give the executable or library too, with another --binary", env.Binaries[0])
	}
	binary, err := flow.Only(given)
	if err != nil {
		return nil, err
	}
	if binary.Format != objfile.ELF {
		return nil, fmt.Errorf("%s is a %s file, and orders are checked only against ELF; leave out --binary to get the profile's own names", binary.Path, binary.Format)
	}
	p, err := program.Open(binary.Binary, program.Options{})
	if err != nil {
		return nil, err
	}
	if err := checkLinked(p); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (s *source) anyRan() bool {
	return slices.ContainsFunc(s.graph.Weights, func(n uint64) bool { return n > 0 })
}

func (s *source) checkPlaced(env *plugins.Env, p *program.Program, parts symbolmap.Parts) error {
	const advice = "give the program that was profiled, or a build of the same sources"
	if !s.anyRan() {
		return fmt.Errorf("no function that ran has a symbol in %s; %s", p.Code.Path, advice)
	}
	// Instrumentation counts small functions before they are inlined everywhere, so much of its weight has no symbol.
	if parts&symbolmap.SamplesPart != 0 && s.unplaced > s.placed {
		env.Warnf("binary-mismatch", 1, "%s of the profile is in functions that %s does not have; %s",
			textio.Percent(s.unplaced, symbolmap.Add(s.placed, s.unplaced)), p.Code.Path, advice)
	}
	return nil
}

// checkSections warns if much of the work is done in functions that the linker cannot move apart, which it does not say.
func (s *source) checkSections(ctx context.Context, env *plugins.Env, p *program.Program) error {
	shared, known, err := s.table.Unsectioned(ctx, env, p)
	if err != nil {
		return err
	}
	var stuck, all uint64
	for f, weight := range s.graph.Weights {
		if all = symbolmap.Add(all, weight); shared[f] {
			stuck = symbolmap.Add(stuck, weight)
		}
	}
	if !known {
		env.Notef("the order takes effect only on code that is compiled with -ffunction-sections, which %s does not show", p.Code.Path)
	} else if stuck > all/10 {
		env.Warnf("no-function-sections", 1, "functions of %s share sections, so the linker can move only whole files; compile with -ffunction-sections", p.Code.Path)
	}
	return nil
}
