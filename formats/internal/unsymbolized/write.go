package unsymbolized

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	sampled := sampledIn(&m.Addresses)
	if len(sampled) == 0 {
		return errors.New("there are no samples in any binary; record a longer run")
	}
	env.Warnf("stacks-dropped", uint64(m.Addresses.NumStacks()), "unsymbolized holds no call stacks, so they are left out; to keep them, write symbolmap")

	placed, external := sampled[0], symbolmap.External
	if hits, _, _ := placed.Totals(); len(env.Binaries) == 0 && len(sampled) == 1 && hits == 0 && placed.ID() == (symbolmap.BinaryID{Origin: originOf(env)}) {
		// It is in this form already, so no binary is needed.
		if counts.ReportWhole(env, placed, counts.BranchStacks, counts.Written); originOf(env) == symbolmap.AddressZero {
			external = externalAddress
		}
	} else {
		var base uint64
		var err error
		if placed, base, err = place(ctx, env, &m.Addresses); err != nil {
			return err
		}
		external = externalAddress - base
	}
	var ranges, branches, inward []entry
	for r, n := range placed.Ranges() {
		ranges = append(ranges, entry{r.First, r.Last, n})
	}
	for b, n := range placed.Branches() {
		if b.From == symbolmap.External {
			inward = append(inward, entry{external, b.To, n})
		} else {
			branches = append(branches, entry{b.From, b.To, n})
		}
	}
	if err := writeList(w, rangeSign, ranges); err != nil {
		return err
	}
	// llvm-profgen sorts by address, so those from outside come first.
	return writeList(w, branchSign, append(inward, branches...))
}

func writeList(w io.Writer, sign string, list []entry) error {
	if _, err := fmt.Fprintln(w, len(list)); err != nil {
		return err
	}
	var line []byte
	for _, e := range list {
		line = append(strconv.AppendUint(line[:0], e.from, 16), sign...)
		line = append(strconv.AppendUint(line, e.to, 16), ':')
		line = append(strconv.AppendUint(line, e.count, 10), '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
