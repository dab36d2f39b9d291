package unsymbolized

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	sampled := sampledIn(&m.Addresses)
	if len(sampled) == 0 {
		return errors.New("there are no samples in any binary; record a longer run")
	}
	placed, external := placedCounts{"": sampled[0]}, symbolmap.External
	if hits, _, _ := sampled[0].Totals(); len(env.Binaries) == 0 && len(sampled) == 1 && hits == 0 && !fromFirstSegment(env) && sampled[0].ID() == (symbolmap.BinaryID{Origin: originOf(env)}) {
		// It is in this form already, so no binary is needed.
		if counts.ReportWhole(env, sampled[0], counts.BranchStacks, counts.Written); originOf(env) == symbolmap.AddressZero {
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
	if placed[""] != nil {
		if !env.Options.Flag(contexts.IgnoreStacksOption) {
			env.Warnf("stacks-dropped", uint64(m.Addresses.NumStacks()), "unsymbolized holds no call stacks, so they are left out; to keep them, write symbolmap")
		}
		return writeLists(w, "", placed[""], external)
	}
	inside := func(heading string) string { return heading[1 : len(heading)-1] }
	for _, heading := range slices.SortedFunc(maps.Keys(placed), func(a, b string) int { return strings.Compare(inside(a), inside(b)) }) {
		if _, err := fmt.Fprintln(w, heading); err != nil {
			return err
		}
		if err := writeLists(w, "  ", placed[heading], external); err != nil {
			return err
		}
	}
	return nil
}

func writeLists(w io.Writer, indent string, placed *symbolmap.Binary, external uint64) error {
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
	if err := writeList(w, indent, rangeSign, ranges); err != nil {
		return err
	}
	// llvm-profgen sorts by address, so those from outside come first.
	return writeList(w, indent, branchSign, append(inward, branches...))
}

func writeList(w io.Writer, indent, sign string, list []entry) error {
	if _, err := fmt.Fprintf(w, "%s%d\n", indent, len(list)); err != nil {
		return err
	}
	var line []byte
	for _, e := range list {
		line = append(strconv.AppendUint(append(line[:0], indent...), e.from, 16), sign...)
		line = append(strconv.AppendUint(line, e.to, 16), ':')
		line = append(strconv.AppendUint(line, e.count, 10), '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
