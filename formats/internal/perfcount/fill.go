package perfcount

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Fill chooses the events to count and makes a map of them. It tallies every sample, and the ranges and
// branches that it drops. It returns the chosen events too, and uses up their counters.
func Fill(ctx context.Context, env *plugins.Env, processes *Processes, events []*Event) (*symbolmap.Map, []*Event, error) {
	chosen, err := choose(env, events)
	if err != nil {
		return nil, nil, err
	}
	var counters []*Counter
	for _, e := range chosen {
		counters = append(counters, e.Counters...)
	}
	unit := commonUnit(chosen)
	m, err := mapOfStacks(ctx, env, &processes.dsos, counters)
	if err != nil {
		return nil, nil, err
	}
	f := filler{env: env, dsos: &processes.dsos, addresses: &m.Addresses, moved: map[string]uint64{}}
	m.Addresses.SetPeriod(unit)
	for _, e := range events {
		counted := slices.Contains(chosen, e)
		m.Addresses.AddEvent(e.describe(counted))
		if !counted {
			env.Tally("samples", "of other events", e.Samples)
		}
	}
	if err := f.add(ctx, counters); err != nil {
		return nil, nil, err
	}
	if m.Addresses.MeanPeriod() == 0 {
		m.Addresses.SetPeriod(0)
	}
	f.tallyDropped()
	noteMoves(env, f.moved)
	return m, chosen, nil
}

// WarnOfLost reports the records that the kernel had no room for, beside the samples that it kept.
func WarnOfLost(env *plugins.Env, lost, samples uint64) {
	env.Warnf("lost-records", lost, "the kernel lost %s, %s of the recording; record with a larger buffer (-m) or a longer period (-c)",
		textio.Plural(lost, "record"), textio.Percent(lost, symbolmap.Add(lost, samples)))
}

type filler struct {
	env       *plugins.Env
	dsos      *dsos
	addresses *symbolmap.Addresses
	// moved counts, by path, the samples in code that was copied to anonymous memory.
	moved map[string]uint64
	// These are the weights of what is dropped.
	unmappedBranches, unmapped, across, backwards uint64
}

type target struct {
	binary *symbolmap.Binary
	base   uint64
	doubt  doubt
	moved  bool
}

// targets has the regions of a counter, by number.
type targets []target

func (t targets) inBinary(p address) symbolmap.Address {
	in := &t[p.region()]
	if in.binary == nil {
		return symbolmap.Address{}
	}
	return symbolmap.Address{Binary: in.binary, Offset: in.base + uint64(p&regionMask)}
}

func (s *dsos) targetsOf(c *Counter, addresses *symbolmap.Addresses) targets {
	all := make(targets, 1, 1+len(c.regions))
	for _, r := range c.regions {
		var t target
		if !s.disproves(r.dso) {
			id, doubt := s.identify(r.dso)
			t = target{binary: addresses.Binary(id), base: r.base, doubt: doubt, moved: r.dso.moved}
		}
		all = append(all, t)
	}
	return all
}

func (f *filler) add(ctx context.Context, counters []*Counter) error {
	in := make([]targets, len(counters))
	for i, c := range counters {
		in[i] = f.dsos.targetsOf(c, f.addresses)
	}
	if err := f.addNear(ctx, counters, in); err != nil {
		return err
	}
	for i, c := range counters {
		for s, n := range c.hits.far.all {
			in[i].addHit(s.to, n)
		}
		for s, n := range c.records.far.all {
			f.addBranch(in[i], s, n)
			f.addRange(in[i], s.start, s.from, n)
		}
		f.tallySamples(c, in[i])
		in[i].addPredictions(c)
		*c = Counter{}
	}
	return nil
}

// addNear sorts the near slots of the counters side by side, and adds them in order.
func (f *filler) addNear(ctx context.Context, counters []*Counter, in []targets) error {
	hits, records := make([][]nearSlot, len(counters)), make([][]nearSlot, len(counters))
	err := parallel.For(ctx, f.env.Threads(), len(counters), func(_, i int) error {
		counters[i].flushMemo()
		hits[i], records[i] = counters[i].hits.sorted(), counters[i].records.sorted()
		return nil
	})
	if err != nil {
		return err
	}
	inOrder(hits, func(i int, s nearSlot) { in[i].addHit(s.record().to, uint64(s.count)) })
	inOrder(records, func(i int, s nearSlot) { f.addBranch(in[i], s.record(), uint64(s.count)) })
	err = parallel.For(ctx, f.env.Threads(), len(counters), func(_, i int) error {
		records[i] = toRanges(records[i])
		return nil
	})
	if err != nil {
		return err
	}
	inOrder(records, func(i int, s nearSlot) {
		ends := s.record()
		f.addRange(in[i], ends.from, ends.to, uint64(s.count))
	})
	return nil
}

func (t targets) addHit(ip address, n uint64) {
	if at := t.inBinary(ip); at.Binary != nil {
		at.Binary.AddHit(at.Offset, n)
	}
}

func (f *filler) tallySamples(c *Counter, in targets) {
	var outside, counted uint64
	for region, samples := range c.samples {
		t := in[region]
		if t.binary == nil {
			outside = symbolmap.Add(outside, samples)
			continue
		}
		counted = symbolmap.Add(counted, samples)
		if t.moved {
			f.moved[t.binary.ID().Path] = symbolmap.Add(f.moved[t.binary.ID().Path], samples)
		}
		switch t.doubt {
		case deleted:
			f.env.Warnf("deleted-binary", samples, "%s was deleted while it ran and has no build id, so only its name pairs it with a binary; "+
				"make sure to give the build that ran, or record with --buildid-mmap", t.binary.ID().Path)
		case replaced:
			f.env.Warnf("replaced-binary", samples, "several files had one path, and the recording does not say which build %s was, so its samples are kept apart; "+
				"record with --buildid-mmap", t.binary.ID().Path)
		}
	}
	f.env.Tally("samples", "outside any mapping", outside)
	f.env.Tally("samples", "counted", counted)
	f.env.Tally("branches", "dropped: zero entry", c.zeroEntries)
	f.env.Tally("branches", "dropped: repeated entry", c.repeatedEntries)
	f.env.Tally("branches", "dropped: wrong path", c.wrongPathEntries)
}

// branchOf returns the binary that a branch lands in, or nil.
func (t targets) branchOf(s branchRecord) (*symbolmap.Binary, symbolmap.Branch) {
	from, to := t.inBinary(s.from), t.inBinary(s.to)
	if from.Binary != to.Binary {
		from.Offset = symbolmap.External
	}
	return to.Binary, symbolmap.Branch{From: from.Offset, To: to.Offset}
}

func (f *filler) addBranch(in targets, s branchRecord, n uint64) {
	if b, branch := in.branchOf(s); b != nil {
		b.AddBranch(branch, n)
	} else {
		f.unmappedBranches = symbolmap.Add(f.unmappedBranches, n)
	}
}

func (f *filler) addRange(in targets, start, end address, n uint64) {
	if start == noAddress {
		return
	}
	switch first, last := in.inBinary(start), in.inBinary(end); {
	case first.Binary == nil || last.Binary == nil:
		f.unmapped = symbolmap.Add(f.unmapped, n)
	case first.Binary != last.Binary:
		f.across = symbolmap.Add(f.across, n)
	case first.Offset > last.Offset:
		f.backwards = symbolmap.Add(f.backwards, n)
	default:
		first.Binary.AddRange(symbolmap.Range{First: first.Offset, Last: last.Offset}, n)
	}
}

// addPredictions adds the branches that were mispredicted or not taken.
func (t targets) addPredictions(c *Counter) {
	for s, n := range c.notTaken.all {
		if from := t.inBinary(s.from); from.Binary != nil {
			from.Binary.AddNotTaken(from.Offset, n)
		}
	}
	for s, n := range c.mispredicted.all {
		if s.to != noAddress {
			if b, branch := t.branchOf(s); b != nil {
				b.AddMispredicted(branch, n)
			}
		} else if from := t.inBinary(s.from); from.Binary != nil {
			from.Binary.AddMispredicted(symbolmap.Branch{From: from.Offset, To: symbolmap.FallThrough}, n)
		}
	}
}

func (f *filler) tallyDropped() {
	tally := func(unit, outcome string, weight uint64) {
		f.env.Tally(unit, outcome, counts.InSamples(f.addresses, weight))
	}
	tally("branches", "dropped: outside any mapping", f.unmappedBranches)
	tally("ranges", "dropped: outside any mapping", f.unmapped)
	tally("ranges", "dropped: ends in two binaries", f.across)
	tally("ranges", "dropped: backwards", f.backwards)
}
