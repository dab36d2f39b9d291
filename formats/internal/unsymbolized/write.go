package unsymbolized

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	var sampled []*symbolmap.Binary
	for b := range m.Addresses.Binaries() {
		if hits, ranges, branches := b.Totals(); hits|ranges|branches != 0 {
			sampled = append(sampled, b)
		}
	}
	if len(sampled) == 0 {
		return errors.New("there are no samples in any binary; record a longer run")
	}
	env.Warnf("stacks-dropped", uint64(m.Addresses.NumStacks()), "unsymbolized holds no call stacks, so they are left out; to keep them, write symbolmap")

	var t tallies
	defer t.report(env)
	counts, external := sampled[0], symbolmap.External
	if hits, _, _ := counts.Totals(); len(env.Binaries) == 0 && len(sampled) == 1 && hits == 0 && counts.ID() == (symbolmap.BinaryID{Origin: originOf(env)}) {
		// It is in this form already, so no binary is needed.
		if t.addWhole(counts, written); originOf(env) == symbolmap.AddressZero {
			external = externalAddress
		}
	} else {
		placed, err := place(ctx, env, sampled, &t)
		if err != nil {
			return err
		}
		counts, external = placed.counts, externalAddress-placed.base
	}
	var ranges, branches, inward []entry
	for r, n := range counts.Ranges() {
		ranges = append(ranges, entry{r.First, r.Last, n})
	}
	for b, n := range counts.Branches() {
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

// fate is what becomes of a hit, a range or a branch.
type fate uint8

const (
	written fate = iota
	elsewhere
	inStub
	offInstruction
	impossible
	fates
)

var outcomes = [fates]string{"written", "in other binaries", "in library stubs", "dropped: not at an instruction", "dropped: passing a call, jump or return"}

type tally [fates]uint64

// add counts a fate, and reports whether the item is kept.
func (t *tally) add(f fate, n uint64) bool {
	t[f] = symbolmap.Add(t[f], n)
	return f == written
}

// tallies follows hits only where there are no branch stacks.
type tallies struct{ hits, ranges, branches tally }

func (t *tallies) addWhole(b *symbolmap.Binary, f fate) {
	hits, ranges, branches := b.Totals()
	t.ranges.add(f, ranges)
	t.branches.add(f, branches)
	if ranges|branches == 0 {
		t.hits.add(f, hits)
	}
}

func (t *tallies) report(env *plugins.Env) {
	for f, outcome := range outcomes {
		env.Tally("ranges", outcome, t.ranges[f])
		env.Tally("branches", outcome, t.branches[f])
		if t.ranges == (tally{}) && t.branches == (tally{}) {
			env.Tally("counted samples", outcome, t.hits[f])
		}
	}
}

// checkFit refuses a binary that most of the counts do not fit.
func (t *tallies) checkFit(path string) error {
	kept := symbolmap.Add(t.hits[written], t.ranges[written])
	var bad uint64
	for _, n := range []uint64{t.hits[offInstruction], t.ranges[offInstruction], t.ranges[impossible]} {
		bad = symbolmap.Add(bad, n)
	}
	if bad > kept || kept|t.branches[written] == 0 {
		return fmt.Errorf("only %s of what was recorded in %s fits its code; give the binary that was recorded, or record again",
			textio.Percent(kept, symbolmap.Add(kept, bad)), path)
	}
	return nil
}
