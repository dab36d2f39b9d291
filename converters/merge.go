package converters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// read returns the merge of the inputs that stay.
func (r *run) read(ctx context.Context) (*symbolmap.Map, error) {
	var all pool
	sources, err := r.readAll(ctx, &all)
	if err != nil {
		return nil, err
	}
	if err := r.checkRecordingsStay(sources, all.Groups); err != nil {
		return nil, err
	}
	if r.OutputEach != "" {
		if err := r.keepOnlyRecordings(&all); err != nil {
			return nil, err
		}
	}
	if len(all.Groups) == 0 {
		if r.AllowEmpty && (r.AllowAllDamaged || !r.log.warnings.Has("damaged-input")) {
			return &symbolmap.Map{}, nil
		}
		return nil, r.noData()
	}
	if err := r.agreeOnEvent(ctx, &all); err != nil {
		return nil, err
	}
	if err := cmp.Or(context.Cause(ctx), r.symbolizeRecordings(ctx, &all)); err != nil {
		return nil, err
	}
	kept, err := r.keepMajority(all.Groups)
	if err != nil {
		return nil, err
	}
	r.inputs = kept.Members
	r.account(kept)
	if kept.Map.Parts() == 0 && !r.AllowEmpty {
		return nil, r.noData()
	}
	return kept.Map, r.finalize(kept.Map, r.sourceOf(0))
}

func (r *run) readAll(ctx context.Context, into *pool) ([]source, error) {
	if r.task != nil {
		indexes := make([]int, len(r.files))
		for i := range indexes {
			indexes[i] = i
		}
		return r.loadShards(ctx, r.task.Shards, indexes, into)
	}
	sources, err := r.identifyInputs(ctx)
	if err != nil {
		return nil, err
	}
	return sources, r.readSources(ctx, sources, r.SkipDamaged, into)
}

func (r *run) keepMajority(groups []*group) (*group, error) {
	kept, misfits := mix.Majority(groups, mix.Rule{Skipping: r.SkipDamaged, OneKind: r.SkipDamaged && r.consumed() == 0 && !r.writesBothKinds()})
	for _, misfit := range misfits {
		for _, m := range misfit.Members {
			if err := r.env(nil, "").Unmixed(m.Data.input, misfit.With.Data.input, misfit.Cause); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// agreeOnEvent reads recordings again where each has chosen another of the events that they have in common.
// If none serves, the groups stay as they are, and do not mix.
func (r *run) agreeOnEvent(ctx context.Context, all *pool) error {
	movable := func(g *group) bool {
		return !slices.ContainsFunc(g.Members, func(m member) bool { return m.Data.once || m.Data.reader.eventOption() == "" })
	}
	for _, common := range mix.CommonEvents(all.Groups, movable) {
		moves := func(g *group) bool {
			name, _ := mix.CountedEvent(g.Map)
			return slices.Contains(common.Groups, g) && !mix.SameEvent(name, common.Event)
		}
		var sources []source
		for _, g := range all.Groups {
			if !moves(g) {
				continue
			}
			for _, m := range g.Members {
				sources = append(sources, m.Data.source)
			}
		}
		// A group lists the events of all its members, so one of them may still lack this one.
		var again pool
		if read, err := r.readAgain(ctx, sources, common.Event, &again); err != nil {
			return err
		} else if !read {
			continue
		}
		all.Take(moves)
		for _, g := range again.Groups {
			all.Add(g.Map, g.Members...)
		}
		r.env(nil, "").Notef("the recordings have most samples of different events, so %s is counted in all that hold it; the reader's option event=NAME chooses another", common.Event)
		break
	}
	return nil
}

// readAgain reports whether all the sources hold an event.
func (r *run) readAgain(ctx context.Context, sources []source, event string, into *pool) (bool, error) {
	if r.task != nil {
		return r.loadAgain(ctx, sources, event, into)
	}
	return r.readSources(ctx, withEvent(sources, event), false, into) == nil, nil
}

func withEvent(sources []source, event string) []source {
	readers := map[*choice]*choice{}
	for i, s := range sources {
		if readers[s.reader] == nil {
			values := maps.Clone(s.reader.values)
			values[s.reader.eventOption()] = event
			readers[s.reader] = &choice{s.reader.Plugin, values}
		}
		sources[i].reader = readers[s.reader]
	}
	return sources
}

// symbolizeRecordings puts recordings on a par with the sample profiles among the inputs. Only then can it be said
// what they weigh, and whether they count lines or probes.
func (r *run) symbolizeRecordings(ctx context.Context, all *pool) error {
	isRecording := func(g *group) bool { return g.Map.Parts() == symbolmap.AddressesPart }
	isProfile := func(g *group) bool { return g.Map.Parts()&symbolmap.SamplesPart != 0 }
	if !r.EqualWeight && !r.SkipDamaged || !slices.ContainsFunc(all.Groups, isRecording) || !slices.ContainsFunc(all.Groups, isProfile) {
		return nil
	}
	writer, err := r.chooseWriter(symbolmap.SamplesPart | symbolmap.AddressesPart)
	if err != nil {
		return err
	}
	steps, err := r.withSymbolizer(writer, symbolmap.AddressesPart)
	if err != nil {
		return err
	}
	if len(steps) == 0 || steps[0].Name != symbolize.Name {
		if r.EqualWeight {
			r.env(nil, "").Warnf("unequal-weight", 1, "recordings stay addresses here, whose counts are in another unit than those of the sample profiles; convert the recordings to profiles first")
		}
		return nil
	}
	recordings, err := r.keepMajority(all.Take(isRecording))
	if err != nil {
		return err
	}
	m, first, share := recordings.Map, recordings.Members[0].Data, shareOf(recordings)
	first.faded += share.Restore(m)
	name := describe(recordings.Members)
	if err := r.finalize(m, name); err != nil {
		return err
	}
	r.chooseVersions(m, steps[0])
	call := readCall{stage: symbolize.Name, log: &r.log}
	env := r.env(steps[0].values, call.stage)
	env.Report, env.For = call.report, r.compilerOf(writer)
	if err := steps[0].Transform(ctx, env, m); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, member := range recordings.Members {
		member.Data.share = weight.Share{}
	}
	first.messages, first.share = append(first.messages, call.held...), share.Reweigh(m)
	all.Add(m, recordings.Members...)
	r.symbolized = true
	return nil
}

func shareOf(g *group) (share weight.Share) {
	for _, m := range g.Members {
		share = share.Add(m.Data.share)
	}
	return share
}

// account ends the weighing of the inputs that stay, and puts them and their messages in the result.
func (r *run) account(kept *group) {
	share := shareOf(kept)
	overflows := share.HeapOverflows(kept.Map)
	r.env(nil, "").Warnf("unequal-weight", overflows, "the totals of %s are too large for --equal-weight, so their means come out too low; give weights with --weighted-input instead",
		textio.Plural(overflows, "allocation context"))
	faded := share.Restore(kept.Map)
	for _, m := range kept.Members {
		format := m.Data.reader.Name
		at := slices.IndexFunc(r.log.Read, func(read Reading) bool { return read.Format == format })
		if at < 0 {
			at, r.log.Read = len(r.log.Read), append(r.log.Read, Reading{Format: format, Compilers: m.Data.reader.Compilers})
		}
		read := &r.log.Read[at]
		read.Inputs, faded = append(read.Inputs, m.Name), faded+m.Data.faded
		for _, message := range m.Data.messages {
			if message.Kind != plugins.VersionMessage {
				r.log.record("", message)
			} else if i, found := slices.BinarySearch(read.Versions, message.Count); !found {
				read.Versions = slices.Insert(read.Versions, i, message.Count)
			}
		}
		m.Data.messages = nil
	}
	r.log.sortNotes()
	if share.Largest > 0 {
		r.env(nil, "").Notef("every input is scaled to a total of %s, that of the largest", textio.Number(share.Largest))
	}
	if faded > 0 {
		r.env(nil, "").Notef("dropped %s that a weight under 1 brings to zero", textio.Plural(faded, "function"))
	}
}

func (r *run) noData() error {
	switch skipped := r.log.result().Skipped; {
	case slices.ContainsFunc(r.inputs, func(m member) bool { return m.Data.parts != 0 }):
		return fmt.Errorf("%s: the weights bring every count to zero; give larger ones", r.sourceOf(0))
	case len(r.inputs) > 0:
		return fmt.Errorf("%s: there is no profile data in it; check that the program ran and that it was profiled", r.sourceOf(0))
	case len(skipped) == 1:
		return fmt.Errorf("%s: %s, and there is no other input; profile the program again", skipped[0].Input, skipped[0].Reason)
	}
	return errors.New("no input holds any data; check the paths, and that the profiled program ended normally")
}

// sourceOf names the inputs that held any of the parts, or else all.
func (r *run) sourceOf(parts symbolmap.Parts) string {
	if some := slices.DeleteFunc(slices.Clone(r.inputs), func(m member) bool { return m.Data.parts&parts == 0 }); len(some) > 0 {
		return describe(some)
	}
	return describe(r.inputs)
}

func describe(inputs []member) string {
	switch len(inputs) {
	case 0:
		return "the input"
	case 1:
		return inputs[0].Name
	}
	return fmt.Sprintf("%s (and %d more)", inputs[0].Name, len(inputs)-1)
}
