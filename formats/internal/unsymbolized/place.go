package unsymbolized

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// place turns what was recorded of the given binary into the numbers to write, which count from base. llvm-profgen
// checks ranges while it reads a recording and not when it reads this form, so they are checked here.
func place(ctx context.Context, env *plugins.Env, sampled []*symbolmap.Binary, withBranches bool) (placed *symbolmap.Binary, base uint64, err error) {
	found, binaries, err := findBinary(ctx, env, sampled, withBranches)
	if err != nil {
		return nil, 0, err
	}
	p, err := program.Open(found, program.Options{})
	if err != nil {
		return nil, 0, err
	}
	defer p.Close()
	var recorded *counts.Recorded
	if err := parallel.Guard(func() error { recorded, err = sift(ctx, env, p, binaries, withBranches); return err }); err != nil {
		return nil, 0, err
	}
	if originOf(env) == symbolmap.CodePage {
		base = p.Code.CodePage()
	}
	placed = new(symbolmap.Addresses).Binary(symbolmap.BinaryID{})
	for _, hit := range recorded.Hits {
		placed.AddRange(symbolmap.Range{First: hit.Address - base, Last: hit.Address - base}, hit.Count)
	}
	for _, r := range recorded.Ranges {
		placed.AddRange(symbolmap.Range{First: r.First - base, Last: r.Last - base}, r.Count)
	}
	for _, b := range recorded.Branches {
		branch := symbolmap.Branch{From: b.From - base, To: b.To - base}
		if b.From == counts.External {
			branch.From = symbolmap.External
		}
		placed.AddBranch(branch, b.Count)
	}
	if !withBranches {
		env.Notef("there are no branch stacks, so each sample is written as a range of one instruction")
	}
	return placed, base, nil
}

func sift(ctx context.Context, env *plugins.Env, p *program.Program, binaries []*symbolmap.Binary, withBranches bool) (*counts.Recorded, error) {
	r, err := counts.Gather(p, binaries, withBranches)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Code.Path, err)
	}
	p.NamesOnly = true
	if err := p.Load(ctx, env); err != nil {
		return nil, err
	}
	if err = r.Sift(env); err == nil && len(r.Hits)+len(r.Ranges)+len(r.Branches) == 0 {
		err = fmt.Errorf("nothing was recorded in the code of %s itself; record a longer run", p.Code.Path)
	}
	r.Tallies.Hits.MarkWritten()
	r.Tallies.Ranges.MarkWritten()
	r.Tallies.Branches.MarkWritten()
	r.Report(env)
	return r, err
}

// findBinary returns the one binary that was given and sampled, and the names that it was recorded under.
func findBinary(ctx context.Context, env *plugins.Env, sampled []*symbolmap.Binary, withBranches bool) (chosen plugins.Binary, recorded []*symbolmap.Binary, err error) {
	var names []string
	for _, b := range sampled {
		names = append(names, fmt.Sprintf("%s (build id %s)", cmp.Or(b.ID().Path, "one with no name"), cmp.Or(b.ID().BuildID, "not recorded")))
	}
	if len(env.Binaries) == 0 {
		return chosen, nil, plugins.Usagef("unsymbolized holds one binary; give it with --binary: %s", textio.Some(names))
	}
	for _, b := range sampled {
		found, err := env.FindBinary(ctx, plugins.BinaryQuery{BuildID: b.ID().BuildID, Path: b.ID().Path, NeedsCode: true})
		switch {
		case err != nil && !errors.Is(err, plugins.ErrNoBinary):
			return chosen, nil, err
		case err != nil || !slices.Contains(env.Binaries, found.Path):
			counts.ReportWhole(env, b, withBranches, counts.Elsewhere)
		case recorded != nil && found.Path != chosen.Path:
			return chosen, nil, plugins.Usagef("unsymbolized holds one binary, and both %s and %s have samples; give one with --binary", chosen.Path, found.Path)
		default:
			chosen, recorded = found, append(recorded, b)
		}
	}
	if recorded == nil {
		return chosen, nil, fmt.Errorf("no sample is in %s; give --binary the very build that was sampled: %s", textio.Some(env.Binaries), textio.Some(names))
	}
	return chosen, recorded, nil
}
