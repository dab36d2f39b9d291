// Package flow gives the control flow that a recording shows in one binary, as code layout needs it: the same ranges,
// branches and fall-throughs from every kind of recording, and with no debug information.
package flow

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Profile is the flow in a binary. Use it under parallel.Guard.
type Profile struct {
	Program *program.Program
	// Table returns the binary's functions.
	Table func() *symtab.Table

	// Ranges are the code that ran.
	Ranges []counts.Range
	// FallThroughs lead from an instruction to the next where no range does, as from a call to its return address.
	FallThroughs []counts.Range
	// Branches are taken jumps, calls and returns. StubCalls are those into the PLT.
	Branches, StubCalls []counts.Branch
	// Mispredicted has the counts of those among the branches, if the recording tells.
	Mispredicted map[symbolmap.Branch]uint64
}

// Load pairs a recording with its one binary, lets check refuse that, and tallies the counts as written.
// The caller closes the profile's Program.
func Load(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses, check func(*program.Program) error) (*Profile, error) {
	paired, err := pairing.Pair(ctx, env, recording, pairing.Chosen)
	if err != nil {
		return nil, err
	}
	binary, err := Only(paired.Binaries)
	if err != nil {
		return nil, err
	}
	p, err := program.Open(binary.Binary, program.Options{})
	if err != nil {
		return nil, err
	}
	profile := &Profile{Program: p, Table: sync.OnceValue(func() *symtab.Table { return symtab.New(p.Symbols) })}
	if err = check(p); err == nil {
		paired.TallyUnpaired(env, counts.KindOf(recording))
		err = profile.fill(ctx, env, recording, binary)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return profile, nil
}

// Only returns the binary of a list that must have one, as a layout is that of one link.
func Only(binaries []*pairing.Binary) (*pairing.Binary, error) {
	if len(binaries) == 1 {
		return binaries[0], nil
	}
	var paths []string
	for _, b := range binaries {
		paths = append(paths, b.Path)
	}
	return nil, plugins.Usagef("a layout is for one binary, and there are %d: %s; give one with --binary, and the others in runs of their own", len(paths), textio.Some(paths))
}

func (f *Profile) fill(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses, binary *pairing.Binary) error {
	p, kind := f.Program, counts.KindOf(recording)
	recorded, err := binary.Gather(p, kind)
	if err != nil {
		return err
	}
	if !kind.HasBranches() {
		recorded.WantStacks(recording)
		if err := p.WantCallees(ctx, env.Threads()); err != nil {
			return err
		}
	}
	if err := p.DecodeWanted(ctx, env.Threads()); err != nil {
		return err
	}
	if kind == counts.LoneBranches {
		p.AddSymbols() // their ranges are derived function by function
	}
	for _, b := range recorded.Branches {
		if !p.Text.Contains(b.To) && p.Code.InCode(b.To) && p.Text.Kind(b.From) != insn.Invalid {
			f.StubCalls = append(f.StubCalls, b)
		}
	}
	err = binary.CheckFit(env, recorded)
	for _, tally := range []*counts.Tally{&recorded.Tallies.Hits, &recorded.Tallies.Ranges, &recorded.Tallies.Branches} {
		tally.MarkWritten()
	}
	if recorded.Report(env); err != nil {
		return err
	}
	if !kind.HasBranches() {
		env.Notef("there are no branch stacks, so the edges are estimated from where the samples fell")
		err = f.estimate(ctx, env.Threads(), recorded.Hits, recorded.Stacks(recording))
	} else {
		f.Ranges, f.Branches = recorded.Ranges, recorded.Branches
		err = f.complete(binary, kind)
	}
	if err == nil && len(f.Ranges) == 0 {
		return fmt.Errorf("nothing that was recorded is in a function of %s; record a longer run", p.Code.Path)
	}
	return err
}

// complete adds what the ranges and branches of a recording leave out.
func (f *Profile) complete(binary *pairing.Binary, kind counts.Kind) error {
	p, notTaken := f.Program, map[uint64]uint64{}
	f.Mispredicted = map[symbolmap.Branch]uint64{}
	for _, m := range binary.Mappings {
		addresser, err := p.Code.Addresser(m.ID.Origin, p.SymbolFile())
		if err != nil {
			return err
		}
		at := func(offset uint64) uint64 {
			if address, found := addresser.Address(offset); found && offset != symbolmap.External {
				return address
			}
			return counts.External
		}
		for b, n := range m.Recorded.Mispredicted() {
			key := symbolmap.Branch{From: at(b.From), To: at(b.To)}
			f.Mispredicted[key] = symbolmap.Add(f.Mispredicted[key], n)
		}
		for offset, n := range m.Recorded.NotTaken() {
			notTaken[at(offset)] = symbolmap.Add(notTaken[at(offset)], n)
		}
	}
	f.continueCalls()
	if kind == counts.LoneBranches {
		f.joinBlocks(notTaken)
	} else if !slices.ContainsFunc(f.Ranges, func(r counts.Range) bool { return r.First != r.Last }) {
		f.joinInstructions()
	}
	return nil
}

// joinInstructions serves callgrind, which counts each instruction by itself, and no returns.
func (f *Profile) joinInstructions() {
	text, ran := f.Program.Text, counts.Sum(f.Ranges)
	f.joinBlocks(nil)
	for _, r := range f.Ranges {
		next := r.Last + program.SizeOf(text.Shapes(r.Last, r.Last+1)[0])
		if n := min(r.Count, ran.From(next)[0].Count); n > 0 && text.Kind(r.Last).IsCall() && !f.startsFunction(next) {
			f.FallThroughs = append(f.FallThroughs, counts.Range{First: r.Last, Last: next, Count: n})
		}
	}
}

// continueCalls leads from each call to its return address as often as that was returned to.
// Where the call ends a block, nothing else shows the edge to the next.
func (f *Profile) continueCalls() {
	text := f.Program.Text
	for _, b := range f.Branches {
		if b.From != counts.External && text.Kind(b.From) != insn.Return {
			continue
		}
		// A function may end in a call that never returns, and a library may call the next one.
		if call, found := text.CallBefore(b.To); found && (b.From != counts.External || !f.startsFunction(b.To)) {
			f.FallThroughs = append(f.FallThroughs, counts.Range{First: call, Last: b.To, Count: b.Count})
		}
	}
}

func (f *Profile) startsFunction(address uint64) bool {
	return slices.ContainsFunc(f.Program.SymbolsAt(address), func(s objfile.Symbol) bool { return s.Function })
}

// joinBlocks serves ranges that are at most single blocks, as those of lone branches are. What does not branch out of one falls into the next.
func (f *Profile) joinBlocks(notTaken map[uint64]uint64) {
	text, taken := f.Program.Text, map[uint64]uint64{}
	for _, b := range f.Branches {
		taken[b.From] = symbolmap.Add(taken[b.From], b.Count)
	}
	add := func(last, n uint64) {
		if next := last + program.SizeOf(text.Shapes(last, last+1)[0]); n > 0 && text.Kind(next) != insn.Invalid && !f.startsFunction(next) {
			f.FallThroughs = append(f.FallThroughs, counts.Range{First: last, Last: next, Count: n})
		}
	}
	for _, r := range f.Ranges {
		switch kind := text.Kind(r.Last); {
		case kind == insn.Branch && len(notTaken) > 0:
			add(r.Last, notTaken[r.Last])
		case kind == insn.Branch || kind == insn.Plain || kind == insn.Nop:
			add(r.Last, r.Count-min(r.Count, taken[r.Last]))
		}
	}
}
