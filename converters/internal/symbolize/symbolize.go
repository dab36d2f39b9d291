// Package symbolize turns the addresses of a map into samples, by the rules of llvm-profgen.
package symbolize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Name is the name of the step.
const Name = "symbolize"

const trustOption = "trust-ranges"

// Plugin returns the step.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: Name,
		Doc:  "turns addresses into samples; it runs first by itself, so name it only to give options",
		Options: slices.Concat([]plugins.Option{
			{Name: "infer", Default: "true", Doc: "without branch stacks, estimate how often each block ran; else count each address as it is"},
			{Name: "probes", Default: "true", Doc: "count by pseudo probe if the binary has them; else by line"},
			{Name: "contexts", Default: "true", Doc: "keep calling contexts if samples have call stacks and branch stacks"},
			{Name: "zero-all", Doc: "give every function counts of zero, not only those that ran"},
			{Name: "sum-totals", Doc: "make each total the sum of the counts under it"},
			{Name: "symbol-list", Doc: "list all functions of the binary, so that the compiler takes those without samples for cold"},
			{Name: "dwp", Kind: plugins.Text, Doc: "the package of split debug information, if it is not BINARY.dwp"},
			{Name: "symbols", Default: "true", Doc: "with pseudo probes, take the functions that debug information lacks from the symbol table"},
			{Name: accessesOption, Kind: plugins.Text, Use: plugins.ReadsFile, Doc: "count vtables from this text of perf report -D, for a recording of data addresses"},
			{Name: accessesPIDOption, Kind: plugins.Integer, Doc: "count only this process of that text"},
			{Name: "refine", Doc: "without addresses, give a sample profile of the one binary what these options ask for"},
			{Name: trustOption, Doc: "count an unsymbolized range that cannot have run, if most others fit"},
			pairing.RenamedOption(),
		}, contexts.Options()),
		Transform: transform,
	}
}

func transform(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
	if m.Parts()&symbolmap.HeapAddressesPart != 0 {
		if err := symbolizeHeap(ctx, env, m); err != nil || m.Parts()&symbolmap.AddressesPart == 0 {
			return err
		}
	}
	if m.Parts()&symbolmap.AddressesPart == 0 {
		if env.Options.Flag("refine") {
			return refine(ctx, env, m)
		}
		env.Notef("there are no addresses, so %s does nothing", Name)
		return nil
	}
	recording := m.Addresses
	m.Addresses = symbolmap.Addresses{}
	if env.For.Family == "go" {
		return frames.AddGoEdges(ctx, env, &recording, &m.Samples)
	}
	if env.Options.Flag("zero-all") && len(env.Binaries) > 0 && isIdle(&recording) {
		return zeroGiven(ctx, env, m)
	}
	paired, err := pairing.Pair(ctx, env, &recording, pairing.Chosen)
	if err != nil {
		return err
	}
	kind := counts.KindOf(&recording)
	switch kind {
	case counts.AddressCounts:
		env.Notef("there are no branch stacks, so the profile is weaker than one from perf record -b")
	case counts.LoneBranches:
		env.Notef("each sample has only one branch, so the counts of blocks are estimated from the branches into and out of them")
	case counts.MixedBranches:
		env.Notef("some branch stacks have one entry, so their share of each block's count is estimated from the branches into and out of it")
	}
	paired.TallyUnpaired(env, kind)
	var failures []error
	var collisions pairing.Collisions
	for i, b := range paired.Binaries {
		// The recording is a sixth of the memory of a large conversion.
		gathered := func() {
			if i == len(paired.Binaries)-1 {
				recording = symbolmap.Addresses{}
				for _, mapping := range paired.Mappings {
					mapping.Recorded = nil
				}
			}
		}
		var part symbolmap.Map
		err := convert(ctx, env, &recording, b, kind, gathered, &part.Samples)
		if _, nothing := errors.AsType[nothingError](err); nothing {
			failures = append(failures, err)
			continue
		}
		if err != nil {
			return err
		}
		if len(paired.Binaries) > 1 {
			for root := range part.Samples.Roots() {
				if root.Total > 0 {
					collisions.Add(b, root.Name())
				}
			}
		}
		if err := m.Merge(&part); err != nil {
			return fmt.Errorf("the profile of %s does not mix with the rest: %w", b.Path, err)
		}
	}
	if len(failures) == len(paired.Binaries) {
		return failures[0]
	}
	for _, failure := range failures {
		env.Warnf("unused-binary", 1, "%v", failure)
	}
	return collisions.Warn(env)
}

// nothingError says why a binary adds nothing to the profile. It is fatal only if no other does.
type nothingError struct{ error }

// dropInitializers removes the functions that run static initializers. Every file has its own under one name,
// so their counts mean nothing together.
func dropInitializers(ctx context.Context, env *plugins.Env, samples *symbolmap.Samples) error {
	var lock sync.Mutex
	dropped := map[string]bool{}
	drop := func(s *symbolmap.Symbol) bool {
		name := s.Name()
		if len(name) < 2 || name[1] != '_' || !strings.HasPrefix(name, "__cxx_global_var_init") && !strings.HasPrefix(name, "__tls_init") {
			return false
		}
		lock.Lock()
		defer lock.Unlock()
		dropped[name] = true
		return true
	}
	kept := make([]*symbolmap.Symbol, 0, samples.Len())
	samples.Delete(func(root symbolmap.Root) bool {
		if drop(root.Symbol) {
			return true
		}
		kept = append(kept, root.Symbol)
		return false
	})
	err := parallel.For(ctx, env.Threads(), len(kept), func(_, i int) error {
		for s := range kept[i].Tree() {
			s.DeleteInlined(func(_ symbolmap.Position, callee *symbolmap.Symbol) bool { return drop(callee) })
		}
		return nil
	})
	if len(dropped) > 0 {
		env.Notef("left out %s, whose names are not unique", textio.Plural(len(dropped), "static initializer"))
	}
	return err
}

func sumTotals(s *symbolmap.Symbol) {
	s.Total = 0
	for _, n := range s.Counts() {
		s.Total = symbolmap.Add(s.Total, n)
	}
	for _, callee := range s.Inlined() {
		sumTotals(callee)
		s.Total = symbolmap.Add(s.Total, callee.Total)
	}
}
