package pairing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Interrupts and gaps in the hardware's records spoil a few ranges in a hundred; another build spoils most.
const (
	suspectShare  = 0.1
	hopelessShare = 0.5
)

// ErrMisfit is matched by the error of a binary whose code cannot be what was recorded.
var ErrMisfit = errors.New("it is probably not the build that ran")

// Gather turns the offsets of all the binary's mappings into addresses of p, which is the binary opened, and marks their code as wanted.
func (b *Binary) Gather(p *program.Program, kind counts.Kind) (*counts.Recorded, error) {
	var recorded []*symbolmap.Binary
	for _, m := range b.Mappings {
		recorded = append(recorded, m.Recorded)
	}
	r, err := counts.Gather(p, recorded, kind)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Path, err)
	}
	return r, nil
}

// CheckFit drops what cannot have happened in the loaded program, and tallies everything in r.
// It warns, or fails, if so much is dropped that the program is probably another build.
func (b *Binary) CheckFit(env *plugins.Env, r *counts.Recorded) error {
	r.Validate()
	tally, unit := r.Deciding()
	bad, total := symbolmap.Add(tally.Misfits(), r.KeptMisfits), tally.Total()-tally[counts.Elsewhere]
	misfit := fmt.Errorf("%s of the %s in %s do not fit its code, so %w; give the binary that was recorded, or record again",
		textio.Percent(bad, total), unit, b.Path, ErrMisfit)
	if float64(bad) > hopelessShare*float64(total) {
		return misfit
	}
	if float64(bad) > suspectShare*float64(total) {
		env.Warnf("binary-mismatch", 1, "%v", misfit)
	}
	return nil
}

// Load gathers the binary's counts, loads the sampled code of p, and checks the fit. Call it under parallel.Guard.
// Whoever settles what becomes of the counts then calls their Report.
func (b *Binary) Load(ctx context.Context, env *plugins.Env, p *program.Program, kind counts.Kind) (*counts.Recorded, error) {
	r, err := b.Gather(p, kind)
	if err != nil {
		return nil, err
	}
	if err := p.Load(ctx, env); err != nil {
		return nil, err
	}
	return r, b.CheckFit(env, r)
}

// CheckCode is the check of [Binary.Load] for a caller that takes the offsets themselves, and so needs no debug information.
func (b *Binary) CheckCode(ctx context.Context, env *plugins.Env, p *program.Program, kind counts.Kind) error {
	r, err := b.Gather(p, kind)
	if err != nil {
		return err
	}
	if err := p.DecodeWanted(ctx, env.Threads()); err != nil {
		return err
	}
	// A profile of allocations or of waiting is taken in the last byte of a call, and is sound for viewing.
	for i, sample := range r.Hits {
		if call, found := p.Text.CallBefore(sample.Address + 1); found {
			r.Hits[i].Address = call
		}
	}
	return b.CheckFit(env, r)
}

// Proven reports whether a build id ties the binary to each of its mappings.
func (b *Binary) Proven() bool {
	return !slices.ContainsFunc(b.Mappings, func(m *Mapping) bool { return m.ID.BuildID == "" || m.byName })
}
