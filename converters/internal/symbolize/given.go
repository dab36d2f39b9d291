package symbolize

import (
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// This file has the work on a binary that no address leads to.

func isIdle(recording *symbolmap.Addresses) bool {
	_, err := pairing.Mappings(recording)
	return err != nil
}

// zeroGiven gives every function of the binary counts of zero.
func zeroGiven(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
	b, err := pairing.Only(ctx, env)
	if err != nil {
		return err
	}
	var part symbolmap.Map
	if err := convert(ctx, env, &symbolmap.Addresses{}, b, counts.BranchStacks, func() {}, &part.Samples); err != nil {
		return err
	}
	return m.Merge(&part)
}

// refine does to a sample profile what follows the counting of a recording.
func refine(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
	if m.Parts() != symbolmap.SamplesPart {
		return errors.New("it is no sample profile, so it cannot be refined")
	}
	b, err := pairing.Only(ctx, env)
	if err != nil {
		return err
	}
	p, err := program.Open(b.Binary, program.Options{Package: env.Options["dwp"]})
	if err != nil {
		return err
	}
	defer p.Close()
	samples := &m.Samples
	var probeFile *objfile.File
	if samples.Probes {
		probeFile = p.ProbeFile()
	}
	if samples.Contexts && env.Options.Flag("preinline") && env.Options.Flag("byte-sizes") {
		if err := wantNamed(p, samples); err != nil {
			return err
		}
	}
	c := &conversion{env: env, program: p, Recorded: &counts.Recorded{}}
	if err := c.load(ctx, probeFile); err != nil {
		return err
	}
	if samples.Contexts {
		if err := contexts.Refine(ctx, env, p, c.probes, samples); err != nil {
			return err
		}
	}
	return c.finish(ctx, samples)
}

// wantNamed marks the functions whose sizes the pre-inliner will ask for.
func wantNamed(p *program.Program, samples *symbolmap.Samples) error {
	named := map[string]bool{}
	for root := range samples.Roots() {
		named[root.Name()] = true
		for _, caller := range root.Callers {
			named[caller.Name] = true
		}
	}
	symbols, err := p.SymbolFile().Symbols()
	found := false
	for _, symbol := range symbols {
		if symbol.Function && (named[symbol.Name] || named[program.CanonicalName(symbol.Name)] || named[program.Stem(symbol.Name)]) {
			found = true
			p.Want(symbol.Address)
		}
	}
	if err == nil && !found {
		err = fmt.Errorf("no function of the profile is in %s, so the pre-inliner knows no size; give the unstripped binary, and a profile with names instead of MD5s", p.Code.Path)
	}
	return err
}
