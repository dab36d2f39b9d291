package perfcount

import (
	"slices"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Fill chooses the events to count and makes a map of them. It tallies every sample, and the ranges and
// branches that it drops. It returns the chosen events too, and uses up their counters.
func Fill(env *plugins.Env, processes *Processes, events []*Event) (*symbolmap.Map, []*Event, error) {
	chosen, err := choose(env, events)
	if err != nil {
		return nil, nil, err
	}
	m := &symbolmap.Map{}
	f := filler{env: env, dsos: &processes.dsos, addresses: &m.Addresses, moved: map[string]uint64{}}
	m.Addresses.SetPeriod(commonUnit(chosen))
	for _, e := range events {
		counted := slices.Contains(chosen, e)
		m.Addresses.AddEvent(e.describe(counted))
		if !counted {
			env.Tally("samples", "of other events", e.Samples)
			continue
		}
		for _, c := range e.Counters {
			f.add(c)
			*c = Counter{}
		}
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
	// targets has the regions of the counter at hand, by number.
	targets []target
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

func (f *filler) inBinary(p address) symbolmap.Address {
	t := &f.targets[p.region()]
	if t.binary == nil {
		return symbolmap.Address{}
	}
	return symbolmap.Address{Binary: t.binary, Offset: t.base + uint64(p&regionMask)}
}

func (f *filler) add(c *Counter) {
	f.targets = make([]target, 1, 1+len(c.regions))
	for _, r := range c.regions {
		var t target
		if !f.dsos.disproves(r.dso) {
			id, doubt := f.dsos.identify(r.dso)
			t = target{binary: f.addresses.Binary(id), base: r.base, doubt: doubt, moved: r.dso.moved}
		}
		f.targets = append(f.targets, t)
	}
	f.addHits(c)
	f.addBranches(c)
	f.addRanges(c)
	f.addPredictions(c)
	var stack symbolmap.Stack
	var key []byte
	c.stackIndex = nil
	for i, packed := range c.stacks {
		key = append(key[:0], packed.key...)
		f.unpackStack(key, &stack)
		f.addresses.AddStack(stack, packed.count)
		c.stacks[i] = packedStack{}
	}
}

func (f *filler) addHits(c *Counter) {
	for s, n := range c.hits.all {
		if at := f.inBinary(s.to); at.Binary != nil {
			at.Binary.AddHit(at.Offset, n)
		}
	}
	for region, samples := range c.samples {
		t := f.targets[region]
		if t.binary == nil {
			f.env.Tally("samples", "outside any mapping", samples)
			continue
		}
		f.env.Tally("samples", "counted", samples)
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
}

// branchOf returns the binary that a branch lands in, or nil.
func (f *filler) branchOf(s branchRecord) (*symbolmap.Binary, symbolmap.Branch) {
	from, to := f.inBinary(s.from), f.inBinary(s.to)
	if from.Binary != to.Binary {
		from.Offset = symbolmap.External
	}
	return to.Binary, symbolmap.Branch{From: from.Offset, To: to.Offset}
}

func (f *filler) addBranches(c *Counter) {
	for s, n := range c.records.all {
		if b, branch := f.branchOf(s); b != nil {
			b.AddBranch(branch, n)
		} else {
			f.unmappedBranches = symbolmap.Add(f.unmappedBranches, n)
		}
	}
	f.env.Tally("branches", "dropped: zero entry", c.zeroEntries)
	f.env.Tally("branches", "dropped: repeated entry", c.repeatedEntries)
	f.env.Tally("branches", "dropped: wrong path", c.wrongPathEntries)
}

func (f *filler) addRanges(c *Counter) {
	for s, n := range c.records.all {
		if s.start == noAddress {
			continue
		}
		switch first, last := f.inBinary(s.start), f.inBinary(s.from); {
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
}

// addPredictions adds the branches that were mispredicted or not taken.
func (f *filler) addPredictions(c *Counter) {
	for s, n := range c.notTaken.all {
		if from := f.inBinary(s.from); from.Binary != nil {
			from.Binary.AddNotTaken(from.Offset, n)
		}
	}
	for s, n := range c.mispredicted.all {
		if s.to != noAddress {
			if b, branch := f.branchOf(s); b != nil {
				b.AddMispredicted(branch, n)
			}
		} else if from := f.inBinary(s.from); from.Binary != nil {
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
