package unsymbolized

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// place turns what was recorded of one binary into the numbers to write, which count from base. llvm-profgen
// checks ranges while it reads a recording and not when it reads this form, so they are checked here.
func place(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses) (placed *symbolmap.Binary, base uint64, err error) {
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
	p, err := program.Open(binary.Binary, program.Options{})
	if err != nil {
		return nil, 0, err
	}
	defer p.Close()
	p.NamesOnly = true
	var recorded *counts.Recorded
	if err := parallel.Guard(func() error { recorded, err = binary.Load(ctx, env, p, kind); return err }); err != nil {
		return nil, 0, err
	}
	recorded.Tallies.Hits.MarkWritten()
	recorded.Tallies.Ranges.MarkWritten()
	recorded.Tallies.Branches.MarkWritten()
	if recorded.Report(env); len(recorded.Hits)+len(recorded.Ranges)+len(recorded.Branches) == 0 {
		return nil, 0, fmt.Errorf("nothing was recorded in the code of %s itself; record a longer run", p.Code.Path)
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
	switch kind {
	case counts.AddressCounts:
		env.Notef("there are no branch stacks, so each sample is written as a range of one instruction")
	case counts.LoneBranches:
		env.Notef("each sample has only one branch, so the ranges are estimated from the branches")
	}
	return placed, base, nil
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
