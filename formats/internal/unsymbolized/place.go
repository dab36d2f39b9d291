package unsymbolized

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// placedCounts is the numbers to write, by the headings of their contexts. Without contexts, the one heading is empty.
type placedCounts map[string]*symbolmap.Binary

func (p placedCounts) add(heading string, base uint64, ranges []counts.Range, branches []counts.Branch) {
	if p[heading] == nil {
		p[heading] = new(symbolmap.Addresses).Binary(symbolmap.BinaryID{})
	}
	for _, r := range ranges {
		p[heading].AddRange(symbolmap.Range{First: r.First - base, Last: r.Last - base}, r.Count)
	}
	for _, b := range branches {
		branch := symbolmap.Branch{From: b.From - base, To: b.To - base}
		if b.From == counts.External {
			branch.From = symbolmap.External
		}
		p[heading].AddBranch(branch, b.Count)
	}
}

// place turns what was recorded of one binary into the numbers to write, by their headings. llvm-profgen
// checks ranges while it reads a recording and not when it reads this form, so they are checked here.
func place(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses) (placed placedCounts, base uint64, err error) {
	paired, err := pairing.Pair(ctx, env, recording, pairing.Chosen)
	switch {
	case len(env.Binaries) == 0 && errors.Is(err, plugins.ErrNoBinary):
		return nil, 0, plugins.Usagef("unsymbolized holds one binary; give it with --binary: %s; %w", listSampled(recording), err)
	case err != nil:
		return nil, 0, err
	case len(paired.Binaries) > 1:
		return nil, 0, plugins.Usagef("unsymbolized holds one binary, and both %s and %s have samples; give one with --binary", paired.Binaries[0].Path, paired.Binaries[1].Path)
	}
	kind, binary := counts.KindOf(recording), paired.Binaries[0]
	paired.TallyUnpaired(env, kind)
	p, err := program.Open(binary.Binary, program.Options{Package: env.Options["dwp"]})
	if err != nil {
		return nil, 0, err
	}
	defer p.Close()
	var recorded *counts.Recorded
	var groups []*contexts.Group
	err = parallel.Guard(func() error { recorded, groups, err = load(ctx, env, recording, binary, p, kind); return err })
	if err != nil {
		return nil, 0, err
	}
	recorded.Tallies.Hits.MarkWritten()
	recorded.Tallies.Ranges.MarkWritten()
	recorded.Tallies.Branches.MarkWritten()
	if recorded.Report(env); len(recorded.Hits)+len(recorded.Ranges)+len(recorded.Branches) == 0 {
		return nil, 0, fmt.Errorf("nothing was recorded in the code of %s itself; record a longer run", p.Code.Path)
	}
	placed, base = placedCounts{}, baseOf(env, binary.Binary)
	for _, group := range groups {
		heading, err := headingOf(group, base)
		if err != nil {
			return nil, 0, err
		}
		placed.add(heading, base, group.Ranges, group.Branches)
	}
	if groups == nil {
		for _, hit := range recorded.Hits {
			recorded.Ranges = append(recorded.Ranges, counts.Range{First: hit.Address, Last: hit.Address, Count: hit.Count})
		}
		placed.add("", base, recorded.Ranges, recorded.Branches)
	}
	switch kind {
	case counts.AddressCounts:
		env.Notef("there are no branch stacks, so each sample is written as a range of one instruction")
	case counts.LoneBranches:
		env.Notef("each sample has only one branch, so the ranges are estimated from the branches")
	}
	return placed, base, nil
}

// load returns groups only if contexts are wanted, and the recording has some.
func load(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses, b *pairing.Binary, p *program.Program, kind counts.Kind) (*counts.Recorded, []*contexts.Group, error) {
	recorded, err := b.Gather(p, kind)
	if err != nil {
		return nil, nil, err
	}
	ignoreStacks := env.Options.Flag(contexts.IgnoreStacksOption)
	withStacks := (ignoreStacks || env.Options.Flag("contexts")) && kind == counts.BranchStacks && recorded.WantStacks(recording) > 0
	withContexts := withStacks && !ignoreStacks
	byProbes := env.Options.Flag("probes") && p.ProbeFile() != nil
	p.NamesOnly = !withContexts || byProbes
	if err := p.Load(ctx, env); err != nil {
		return nil, nil, err
	}
	if withContexts && byProbes {
		p.AddSymbols()
	}
	if err := b.CheckFit(env, recorded); err != nil || !withStacks {
		return recorded, nil, err
	}
	if ignoreStacks {
		recorded.DropPrologues(recording)
		return recorded, nil, nil
	}
	groups, used, err := contexts.Unwind(ctx, env, p, byProbes, recorded.StackRuns(recording))
	if groups != nil {
		recorded.Tallies.Ranges.KeepOnly(used.Ranges)
		recorded.Tallies.Branches.KeepOnly(used.Branches)
	}
	return recorded, groups, err
}

func sampledIn(recording *symbolmap.Addresses) (sampled []*symbolmap.Binary) {
	for b := range recording.Binaries() {
		if samples, ranges, branches := b.Totals(); samples|ranges|branches != 0 {
			sampled = append(sampled, b)
		}
	}
	return sampled
}

func listSampled(recording *symbolmap.Addresses) string {
	var names []string
	for _, b := range sampledIn(recording) {
		names = append(names, cmp.Or(b.ID().Path, "one with no name"))
	}
	return textio.Some(names)
}
