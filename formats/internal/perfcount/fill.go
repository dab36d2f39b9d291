package perfcount

import (
	"slices"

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
	f := filler{env: env, images: &processes.images, addresses: &m.Addresses}
	for _, e := range events {
		counted := slices.Contains(chosen, e)
		m.Addresses.AddEvent(symbolmap.Event{Name: e.Name, Samples: e.Samples, Branches: e.hasBranches(), Counted: counted && e.Samples > 0})
		if !counted {
			env.Tally("samples", "of other events", e.Samples)
			continue
		}
		for _, c := range e.Counters {
			f.add(c)
			*c = Counter{}
		}
	}
	return m, chosen, nil
}

// WarnOfLost reports the records that the kernel had no room for, beside the samples that it kept.
func WarnOfLost(env *plugins.Env, lost, samples uint64) {
	env.Warnf("lost-records", lost, "the kernel lost %s, %s of the recording; record with a larger buffer (-m) or a longer period (-c)",
		textio.Plural(lost, "record"), textio.Percent(lost, symbolmap.Add(lost, samples)))
}

type filler struct {
	env       *plugins.Env
	images    *images
	addresses *symbolmap.Addresses
	// targets has the regions of the counter at hand, by number.
	targets []target
}

type target struct {
	binary *symbolmap.Binary
	base   uint64
	doubt  doubt
	hits   uint64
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
		if !f.images.disproves(r.image) {
			id, doubt := f.images.identify(r.image)
			t = target{binary: f.addresses.Binary(id), base: r.base, doubt: doubt}
		}
		f.targets = append(f.targets, t)
	}
	f.addHits(c)
	f.addBranches(c)
	f.addRanges(c)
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
		t := &f.targets[s.to.region()]
		if t.hits = symbolmap.Add(t.hits, n); t.binary != nil {
			t.binary.AddHit(f.inBinary(s.to).Offset, n)
		}
	}
	for _, t := range f.targets {
		if t.binary == nil {
			f.env.Tally("samples", "outside any mapping", t.hits)
			continue
		}
		f.env.Tally("samples", "counted", t.hits)
		switch t.doubt {
		case deleted:
			f.env.Warnf("deleted-binary", t.hits, "%s was deleted while it ran and has no build id, so only its name pairs it with a binary; "+
				"make sure to give the build that ran, or record with --buildid-mmap", t.binary.ID().Path)
		case replaced:
			f.env.Warnf("replaced-binary", t.hits, "several files had one path, and the recording does not say which build %s was, so its samples are kept apart; "+
				"record with --buildid-mmap", t.binary.ID().Path)
		}
	}
}

func (f *filler) addBranches(c *Counter) {
	var unmapped uint64
	for s, n := range c.records.all {
		from, to := f.inBinary(s.from), f.inBinary(s.to)
		if to.Binary == nil {
			unmapped = symbolmap.Add(unmapped, n)
			continue
		}
		if from.Binary != to.Binary {
			from.Offset = symbolmap.External
		}
		to.Binary.AddBranch(symbolmap.Branch{From: from.Offset, To: to.Offset}, n)
	}
	f.env.Tally("branches", "dropped: outside any mapping", unmapped)
	f.env.Tally("branches", "dropped: zero entry", c.zeroEntries)
	f.env.Tally("branches", "dropped: repeated entry", c.repeatedEntries)
	f.env.Tally("branches", "dropped: wrong path", c.wrongPathEntries)
}

func (f *filler) addRanges(c *Counter) {
	var unmapped, across, backwards uint64
	for s, n := range c.records.all {
		if s.start == noAddress {
			continue
		}
		switch first, last := f.inBinary(s.start), f.inBinary(s.from); {
		case first.Binary == nil || last.Binary == nil:
			unmapped = symbolmap.Add(unmapped, n)
		case first.Binary != last.Binary:
			across = symbolmap.Add(across, n)
		case first.Offset > last.Offset:
			backwards = symbolmap.Add(backwards, n)
		default:
			first.Binary.AddRange(symbolmap.Range{First: first.Offset, Last: last.Offset}, n)
		}
	}
	f.env.Tally("ranges", "dropped: outside any mapping", unmapped)
	f.env.Tally("ranges", "dropped: ends in two binaries", across)
	f.env.Tally("ranges", "dropped: backwards", backwards)
}
