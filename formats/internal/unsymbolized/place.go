package unsymbolized

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/program"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// place turns what was recorded of the given binary into the numbers to write. llvm-profgen checks
// ranges while it reads a recording and not when it reads this form, so they are checked here.
func place(ctx context.Context, env *plugins.Env, sampled []*symbolmap.Binary, t *tallies) (*placer, error) {
	found, recorded, err := findBinary(ctx, env, sampled, t)
	if err != nil {
		return nil, err
	}
	p, err := program.Open(found, program.Options{})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	placed := &placer{program: p, tallies: t, counts: new(symbolmap.Addresses).Binary(symbolmap.BinaryID{}), hitsOnly: true}
	if originOf(env) == symbolmap.CodePage {
		placed.base = p.Code.CodePage()
	}
	if err := parallel.Guard(func() error { return placed.addAll(ctx, env, recorded) }); err != nil {
		return nil, fmt.Errorf("%s: %w", found.Path, err)
	}
	if placed.hitsOnly {
		env.Notef("there are no branch stacks, so each sample is written as a range of one instruction")
	}
	return placed, t.checkFit(found.Path)
}

// findBinary returns the one binary that was given and sampled, and the names that it was recorded under.
func findBinary(ctx context.Context, env *plugins.Env, sampled []*symbolmap.Binary, t *tallies) (chosen plugins.Binary, recorded []*symbolmap.Binary, err error) {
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
			t.addWhole(b, elsewhere)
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

type placer struct {
	program *program.Program
	*tallies
	// base is the address that offsets count from.
	base     uint64
	hitsOnly bool
	counts   *symbolmap.Binary
}

func (p *placer) addAll(ctx context.Context, env *plugins.Env, recorded []*symbolmap.Binary) error {
	addressers := make([]func(uint64) uint64, len(recorded))
	for i, b := range recorded {
		addresser, err := p.program.Code.Addresser(b.ID().Origin, p.program.SymbolFile())
		if err != nil {
			return err
		}
		addressers[i] = func(offset uint64) uint64 {
			if address, ok := addresser(offset); ok {
				return address
			}
			return externalAddress
		}
		p.want(b, addressers[i])
	}
	if err := p.program.Load(ctx, env); err != nil {
		return err
	}
	for i, b := range recorded {
		p.add(b, addressers[i])
	}
	return nil
}

func (p *placer) want(b *symbolmap.Binary, address func(uint64) uint64) {
	for offset := range b.Hits() {
		p.program.Want(address(offset))
	}
	for r := range b.Ranges() {
		p.program.Want(address(r.First))
		p.program.Want(address(r.Last))
		p.hitsOnly = false
	}
	for branch := range b.Branches() {
		p.program.Want(address(branch.From))
		p.program.Want(address(branch.To))
	}
}

func (p *placer) add(b *symbolmap.Binary, address func(uint64) uint64) {
	if p.hitsOnly {
		for offset, n := range b.Hits() {
			if at := address(offset); p.hits.add(p.fateAt(at), n) {
				p.counts.AddRange(symbolmap.Range{First: at - p.base, Last: at - p.base}, n)
			}
		}
	}
	for r, n := range b.Ranges() {
		if first, last := address(r.First), address(r.Last); p.ranges.add(p.fateOfRange(first, last), n) {
			p.counts.AddRange(symbolmap.Range{First: first - p.base, Last: last - p.base}, n)
		}
	}
	for branch, n := range b.Branches() {
		from, to := address(branch.From), address(branch.To)
		placed := symbolmap.Branch{From: from - p.base, To: to - p.base}
		if p.fateAt(from) != written {
			placed.From = symbolmap.External
		}
		if p.branches.add(p.fateAt(to), n) {
			p.counts.AddBranch(placed, n)
		}
	}
}

func (p *placer) fateAt(address uint64) fate {
	switch text := p.program.Text; {
	case text.Kind(address) != insn.Invalid:
		return written
	case !text.Contains(address) && p.program.Code.InCode(address):
		return inStub
	}
	return offInstruction
}

func (p *placer) fateOfRange(first, last uint64) fate {
	switch f := p.fateAt(first); {
	case f != written:
		return f
	case p.fateAt(last) != written:
		return offInstruction
	case first > last || !p.program.Text.FallsThrough(first, last):
		return impossible
	}
	return written
}
