// Profconv-bolt is a plugin that writes a recording in the pre-aggregated format of BOLT, the binary optimizer.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/serve"
	"github.com/profconv/profconv/symbolmap"
)

func main() {
	serve.Main(plugins.Plugin{
		Name:       "bolt",
		Doc:        "BOLT's pre-aggregated profile, for perf2bolt --pa",
		Write:      write,
		Holds:      symbolmap.AddressesPart,
		Symbolizes: true,
		Extensions: []string{".bolt"},
	})
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	if len(env.Binaries) != 1 {
		return plugins.Usagef("BOLT optimizes one binary at a time; give exactly one with --binary")
	}
	out := &output{w: w, env: env, hasBranches: hasBranches(&m.Addresses)}
	if !out.hasBranches {
		env.Notef("the recording has no branches, so perf2bolt also needs --ba")
		fmt.Fprintln(w, "E samples")
	}
	for b := range m.Addresses.Binaries() {
		id := b.ID()
		found, err := env.FindBinary(ctx, plugins.BinaryQuery{BuildID: id.BuildID, Path: id.Path, NeedsCode: true})
		if errors.Is(err, plugins.ErrNoBinary) || err == nil && found.Path != env.Binaries[0] {
			out.leaveOut(b)
			continue
		}
		if err != nil {
			return err
		}
		out.address = func(offset uint64) (uint64, bool) { return found.Address(id.Origin, offset) }
		out.binary(b)
	}
	if out.lines == 0 {
		return fmt.Errorf("nothing was recorded in %s; give the binary that ran, which profconv show lists", env.Binaries[0])
	}
	return nil
}

func hasBranches(addresses *symbolmap.Addresses) bool {
	for b := range addresses.Binaries() {
		if _, ranges, branches := b.Totals(); ranges > 0 || branches > 0 {
			return true
		}
	}
	return false
}

// output writes branches and ranges if the recording has any, else samples: BOLT takes only one kind.
// It can ignore errors of w, which keeps the first and fails the run with it.
type output struct {
	w           io.Writer
	env         *plugins.Env
	hasBranches bool
	address     func(offset uint64) (uint64, bool)
	lines       int
}

func (o *output) leaveOut(b *symbolmap.Binary) {
	const outcome = "dropped: in another binary"
	hits, ranges, branches := b.Totals()
	if !o.hasBranches {
		o.env.Tally("hits", outcome, hits)
	}
	o.env.Tally("ranges", outcome, ranges)
	o.env.Tally("branches", outcome, branches)
}

func (o *output) binary(b *symbolmap.Binary) {
	if !o.hasBranches {
		hits := table{output: o}
		for offset, n := range b.Hits() {
			hits.row("S %x %d\n", n, offset)
		}
		hits.tally("hits")
		return
	}
	ranges, branches := table{output: o}, table{output: o}
	for r, n := range b.Ranges() {
		ranges.row("F %x %x %d\n", n, r.First, r.Last)
	}
	// The last number is that of mispredictions, which profconv does not keep.
	for branch, n := range b.Branches() {
		if branch.From == symbolmap.External {
			branches.row("B X:0 %x %d 0\n", n, branch.To)
		} else {
			branches.row("B %x %x %d 0\n", n, branch.From, branch.To)
		}
	}
	ranges.tally("ranges")
	branches.tally("branches")
}

// table is the rows of one kind.
type table struct {
	*output
	written, dropped uint64
}

func (t *table) row(format string, n uint64, offsets ...uint64) {
	var fields []any
	for _, offset := range offsets {
		address, inCode := t.address(offset)
		if !inCode {
			t.dropped = symbolmap.Add(t.dropped, n)
			return
		}
		fields = append(fields, address)
	}
	fmt.Fprintf(t.w, format, append(fields, n)...)
	t.written = symbolmap.Add(t.written, n)
	t.lines++
}

func (t *table) tally(unit string) {
	t.env.Tally(unit, "written", t.written)
	t.env.Tally(unit, "dropped: outside the code", t.dropped)
}
