// Package bolt writes the pre-aggregated profile of BOLT, the binary optimizer.
// BOLT reads it in bolt/lib/Profile/DataAggregator.cpp.
package bolt

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/flow"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "bolt", Doc: "BOLT's pre-aggregated profile, for llvm-bolt --pa",
		Write: write, Holds: symbolmap.AddressesPart, Symbolizes: true, Extensions: []string{".pa"},
	}
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	profile, err := flow.Load(ctx, env, &m.Addresses, func(p *program.Program) error { return check(env, p) })
	if err != nil {
		return err
	}
	defer profile.Program.Close()
	e := encoder{w: w, shift: excessBits(profile), mispredicted: profile.Mispredicted}
	if e.shift > 0 {
		env.Warnf("counts-scaled", 1, "the counts exceed BOLT's 63 bits, so all are divided by %d", uint64(1)<<e.shift)
	}
	e.branches(profile.Branches)
	e.branches(profile.StubCalls)
	e.ranges(profile.Ranges)
	e.ranges(profile.FallThroughs)
	return e.flush()
}

func check(env *plugins.Env, p *program.Program) error {
	path := p.Code.Path
	hasRelocations := func(f *objfile.File) bool {
		return slices.ContainsFunc(f.Sections, func(s *objfile.Section) bool {
			return strings.HasPrefix(s.Name, ".rela.text") || strings.HasPrefix(s.Name, ".crel.text")
		})
	}
	switch rewritten := symtab.Rewritten(p.Code); {
	case p.Code.PointerSize < 8:
		return fmt.Errorf("%s has 32-bit code, which BOLT does not rewrite; write symbol-order instead", path)
	case rewritten && !p.Code.Has(".note.bolt_bat"):
		return fmt.Errorf("%s has been rewritten by BOLT, which cannot take it again; record the binary from before llvm-bolt, or rewrite that with --enable-bat", path)
	case rewritten:
		env.Notef("%s has been rewritten by BOLT, so the profile fits only it; perf2bolt --pa with that binary translates it for the original", path)
	case !hasRelocations(p.Code) && !hasRelocations(p.Debug) && p.SymbolFile().Has(".symtab"):
		env.Warnf("no-relocations", 1, "%s has no relocations, so BOLT can move blocks but no functions; link with -Wl,--emit-relocs and record again", path)
	}
	return symtab.CheckUnstripped(p.Code, p.SymbolFile())
}

// excessBits says how far counts must be shifted for BOLT to add them up in signed numbers.
func excessBits(profile *flow.Profile) int {
	var high, low uint64
	add := func(n uint64) {
		var carry uint64
		low, carry = bits.Add64(low, n, 0)
		high += carry
	}
	for _, b := range profile.Branches {
		add(b.Count)
	}
	for _, b := range profile.StubCalls {
		add(b.Count)
	}
	for _, r := range profile.Ranges {
		add(r.Count)
	}
	for _, r := range profile.FallThroughs {
		add(r.Count)
	}
	return bits.Len64(high<<2 | low>>62)
}

type encoder struct {
	w            io.Writer
	err          error
	text         []byte
	shift        int
	mispredicted map[symbolmap.Branch]uint64
}

func (e *encoder) branches(branches []counts.Branch) {
	for _, b := range branches {
		// A branch comes once for each name that the binary was recorded under.
		key := symbolmap.Branch{From: b.From, To: b.To}
		missed := min(e.mispredicted[key], b.Count)
		if missed > 0 {
			e.mispredicted[key] -= missed
		}
		e.start('B', b.From, b.To, b.Count)
		e.text = strconv.AppendUint(append(e.text, ' '), missed>>e.shift, 10)
		e.end()
	}
}

func (e *encoder) ranges(ranges []counts.Range) {
	for _, r := range ranges {
		e.start('F', r.First, r.Last, r.Count)
		e.end()
	}
}

func (e *encoder) start(kind byte, from, to, count uint64) {
	if e.text = append(e.text, kind, ' '); from == counts.External {
		e.text = append(e.text, "X:0"...) // BOLT ignores the file's name, so the address must be in none of its functions
	} else {
		e.text = strconv.AppendUint(e.text, from, 16)
	}
	e.text = strconv.AppendUint(append(e.text, ' '), to, 16)
	e.text = strconv.AppendUint(append(e.text, ' '), max(count>>e.shift, 1), 10)
}

func (e *encoder) end() {
	if e.text = append(e.text, '\n'); len(e.text) >= 256<<10 {
		e.err = e.flush()
	}
}

func (e *encoder) flush() error {
	if e.err == nil {
		_, e.err = e.w.Write(e.text)
	}
	e.text = e.text[:0]
	return e.err
}
