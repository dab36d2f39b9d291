package unsymbolized

import (
	"cmp"
	"context"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Newer versions of simpleperf and AutoFDO write file offsets, and older ones count from the first loaded address.
// Nothing in the text says which.
const (
	originOption = "origin"
	anyOrigin    = "auto"
	fileOrigin   = "file"
	loadOrigin   = "load"
)

// placement turns a number of the text into an offset from an origin, by adding base.
type placement struct {
	origin symbolmap.Origin
	base   uint64
}

var fileOffsets = placement{origin: symbolmap.FileStart}

// originChooser decides once for each binary, by its first block.
type originChooser struct {
	env    *plugins.Env
	chosen map[symbolmap.BinaryID]placement
}

func (c *originChooser) choose(ctx context.Context, b *block) (place placement, err error) {
	place, known := c.chosen[b.id]
	if !known {
		place, err = c.decide(ctx, b)
		c.chosen[b.id] = place
	}
	return place, err
}

func (c *originChooser) decide(ctx context.Context, b *block) (placement, error) {
	wanted := cmp.Or(c.env.Options[originOption], anyOrigin)
	mapping := &pairing.Mapping{ID: b.id, Weight: 1}
	if _, err := pairing.Find(ctx, c.env, []*pairing.Mapping{mapping}); err != nil {
		return fileOffsets, err
	}
	found := mapping.Binary
	if found == nil || found.Layout == nil || len(found.Layout.Segments) == 0 {
		switch {
		case wanted == fileOrigin:
		case len(c.env.Binaries) > 0: // it is not one that the user wants
		case wanted == loadOrigin:
			return fileOffsets, plugins.Usagef("origin=load needs the binary to count from; give it with --binary")
		default:
			c.env.Notef("without the binary, the numbers are taken for file offsets, which is a guess: an older simpleperf counts from the first loaded address")
		}
		return fileOffsets, nil
	}
	inFile := inFileOf(found.Path)
	loaded, differ := placement{symbolmap.AddressZero, found.Layout.Segments[0].Address}, inFile != fileOffsets
	for _, s := range found.Layout.Segments {
		differ = differ || s.Executable && s.Address-loaded.base != s.Offset
	}
	if !differ || wanted == fileOrigin {
		return inFile, nil
	}
	if wanted == loadOrigin {
		return loaded, nil
	}
	p, err := program.Open(found.Binary, program.Options{})
	if err != nil {
		return fileOffsets, nil // whoever needs its code says why it cannot be read
	}
	defer p.Close()
	var fits [2]int
	for i, place := range []placement{inFile, loaded} {
		address := func(number uint64) uint64 {
			address, _ := found.Address(place.origin, place.base+number)
			return address
		}
		if fits[i], err = b.fit(ctx, c.env, p, address); err != nil {
			return fileOffsets, err
		}
	}
	const guess = "the numbers for %s are taken %s, which is a guess: so %d entries fit its code, and otherwise %d"
	if fits[1] > fits[0] {
		c.env.Notef(guess, found.Path, "to count from its first loaded address (origin=load)", fits[1], fits[0])
		return loaded, nil
	}
	c.env.Notef(guess, found.Path, "for file offsets (origin=file)", fits[0], fits[1])
	if fits[0] == fits[1] && fits[0] > 0 {
		c.env.Warnf("ambiguous-origin", 1, "the counts fit %s equally well as file offsets and from its first loaded address; %v", found.Path,
			plugins.Remedy{Setting: "autofdo-text:origin", Text: "say which with --from autofdo-text:origin=file or origin=load"})
	}
	return inFile, nil
}

// inFileOf places true offsets in a file. Those that perf records in a kernel module count from its code.
func inFileOf(path string) placement {
	f, err := objfile.Open(path)
	if err != nil {
		return fileOffsets // whoever needs its code says why
	}
	defer f.Close()
	return placement{symbolmap.FileStart, -f.TextOffset}
}

// fit counts the entries that can have happened, if the numbers stand for these addresses.
func (b *block) fit(ctx context.Context, env *plugins.Env, p *program.Program, address func(uint64) uint64) (n int, err error) {
	for _, list := range [][]entry{b.ranges, b.addresses, b.branches} {
		for _, e := range list {
			p.Want(address(e.from))
		}
	}
	if err := p.DecodeWanted(ctx, env.Threads()); err != nil {
		return 0, err
	}
	count := func(fits bool) {
		if fits {
			n++
		}
	}
	for _, e := range b.ranges {
		first, last := address(e.from), address(e.to)
		count(p.Text.Kind(first) != insn.Invalid && p.Text.Kind(last) >= insn.Branch && p.Text.FallsThrough(first, last))
	}
	for _, e := range b.addresses {
		count(p.Text.Kind(address(e.from)) != insn.Invalid && p.Text.Kind(address(e.from)) != insn.Trap)
	}
	for _, e := range b.branches {
		from := address(e.from)
		kind := p.Text.Kind(from)
		direct := kind == insn.Branch || kind == insn.Jump
		count(kind >= insn.Branch && (!direct || e.to == 0 || p.Text.Target(from) == address(e.to)))
	}
	return n, nil
}
