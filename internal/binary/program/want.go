package program

import (
	"context"
	"math/bits"
	"slices"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/parallel"
)

// Want asks for the function at an address to be loaded. Addresses that lie close together cost least.
func (p *Program) Want(address uint64) {
	if i, found := p.Text.findAnother(address, &p.Text.recent); found {
		p.Text.chunks[i].wanted = true
	}
}

// findAnother returns the chunk at an address, unless there is none or it is the recent one.
func (t *Text) findAnother(address uint64, recent *dwarf.Range) (int, bool) {
	if address-recent.Start < recent.End-recent.Start || !t.Contains(address) {
		return 0, false
	}
	i := t.starts.last(address)
	if recent.Start, recent.End = t.starts.starts[i], t.sectionAt(address).end; i+1 < len(t.chunks) {
		recent.End = min(recent.End, t.starts.starts[i+1])
	}
	return i, true
}

// Wishes are [Program.Want] for one of several goroutines.
type Wishes struct {
	text   *Text
	recent dwarf.Range
	wanted []uint64 // a bit for each chunk
}

// NewWishes returns none.
func (p *Program) NewWishes() *Wishes {
	return &Wishes{text: p.Text, wanted: make([]uint64, len(p.Text.chunks)/64+1)}
}

// Want returns its address.
func (w *Wishes) Want(address uint64) uint64 {
	if i, found := w.text.findAnother(address, &w.recent); found {
		w.wanted[i/64] |= 1 << (i % 64)
	}
	return address
}

// Grant passes the wishes on to the program.
func (w *Wishes) Grant() {
	for i, word := range w.wanted {
		for ; word != 0; word &= word - 1 {
			w.text.chunks[64*i+bits.TrailingZeros64(word)].wanted = true
		}
	}
}

// WantAll asks for every function to be loaded.
func (p *Program) WantAll() {
	for i := range p.Text.chunks {
		p.Text.chunks[i].wanted = true
	}
}

// WantCallees extends the wish to the functions that the wanted code calls or jumps to directly.
func (p *Program) WantCallees(ctx context.Context, threads int) error {
	batches := p.undecoded()
	targets := make([][]uint64, len(batches))
	err := parallel.For(ctx, threads, len(batches), func(_, i int) error {
		p.decode(batches[i])
		for _, c := range batches[i] {
			for offset, shape := range p.Text.Shapes(c.start, c.end) {
				if kind := KindOf(shape); kind == insn.Call || kind == insn.Jump {
					targets[i] = append(targets[i], p.Text.Target(c.start+uint64(offset)))
				}
			}
		}
		return nil
	})
	for _, target := range slices.Concat(targets...) {
		p.Want(target)
	}
	return err
}

// wantNamesakes extends the wish to f.cold, f.constprop.0 and static functions f of other files, which all count into f.
func (p *Program) wantNamesakes() {
	stems := map[string]bool{}
	for _, c := range p.Text.chunks {
		for _, symbol := range c.symbols {
			if c.wanted {
				stems[Stem(symbol.Name)] = true
			}
		}
	}
	for i := range p.Text.chunks {
		c := &p.Text.chunks[i]
		for _, symbol := range c.symbols {
			c.wanted = c.wanted || stems[Stem(symbol.Name)]
		}
	}
}
