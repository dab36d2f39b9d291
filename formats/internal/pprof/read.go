package pprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// reader turns one profile into a map, by its lines or by its addresses.
type reader struct {
	env     *plugins.Env
	profile *profile.Profile
	// index is that of the sample type.
	index int
	// unit is what tallies call the values.
	unit    string
	periods periods
	// namesMappings says that some mapping has a path or a build id.
	namesMappings bool
}

func readAll(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
	shortest, err := shortestPeriod(ctx, env, inputs)
	if err != nil {
		return nil, err
	}
	return plugins.ReadEach(func(ctx context.Context, env *plugins.Env, input plugins.Input, in io.Reader) (*symbolmap.Map, error) {
		return read(ctx, env, input, in, shortest)
	})(ctx, env, inputs)
}

// read takes the period that a count by line is to stand for, or zero for the mean of the file.
func read(ctx context.Context, env *plugins.Env, input plugins.Input, in io.Reader, linePeriod uint64) (*symbolmap.Map, error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	if env.Options.Flag(goEdgesOption) {
		return readGoEdges(env, data)
	}
	p, err := parse(env, data)
	if err != nil || len(p.Sample) == 0 {
		return nil, err
	}
	r := &reader{env: env, profile: p, unit: "samples"}
	r.namesMappings = slices.ContainsFunc(p.Mapping, func(m *profile.Mapping) bool { return !isAnonymous(m) })
	if r.index, err = chooseType(p, env.Options[typeOption]); err != nil {
		return nil, err
	}
	chosen := p.SampleType[r.index]
	env.Notef("using the sample type %s", textio.Printable(chosen.Type+"/"+chosen.Unit))
	if chosen.Unit != "count" && chosen.Unit != "" {
		r.unit = textio.Printable(chosen.Unit)
	}
	m := &symbolmap.Map{}
	r.periods = r.findPeriods()
	events := r.events()
	if r.sift(); len(p.Sample) == 0 {
		return m, nil
	}
	r.noteProvenance(&m.Provenance)
	byLines, err := r.chooseLines(ctx)
	if err != nil {
		return nil, err
	}
	period := r.periods.mean()
	if byLines && period > 0 && linePeriod > 0 && r.periods.unit == nanoseconds {
		period = linePeriod
		env.Notef("the profiles were sampled at different rates, so all count samples of %v", time.Duration(period))
	}
	if period > 0 {
		r.weighByPeriods(period)
	}
	if byLines {
		err := r.readLines(&m.Samples)
		if h := history.From(ctx); h != nil && err == nil {
			h.AddStacks(r.stacks(input, m))
		}
		return m, err
	}
	r.readAddresses(&m.Addresses, events)
	m.Addresses.SetPeriod(period)
	pairing.WarnOfRebuilds(ctx, env, input, &m.Addresses, nil)
	return m, nil
}

func (r *reader) value(s *profile.Sample) uint64 { return uint64(s.Value[r.index]) }

// sift leaves the samples that have a weight and a place, with the frames that are true.
func (r *reader) sift() {
	var negative, placeless, cut uint64
	leavesOnly := hasFalseCallers(r.profile)
	r.profile.Sample = slices.DeleteFunc(r.profile.Sample, func(s *profile.Sample) bool {
		switch value := s.Value[r.index]; {
		case value < 0:
			negative++
		case len(s.Location) == 0:
			placeless = symbolmap.Add(placeless, uint64(value))
		case value > 0:
			if leavesOnly && len(s.Location) > 1 {
				s.Location, cut = s.Location[:1], cut+1
			}
			return false
		}
		return true
	})
	r.env.Tally(r.unit, "dropped: no location", placeless)
	r.env.Warnf("negative-samples", negative, "samples with negative values are left out; give a profile that is not the difference of two")
	r.env.Warnf("false-stacks", cut, "perf_to_profile wrote branch records as if they were callers, so those are left out; convert the perf.data itself to use them")
}

// weigh returns the weight of the samples whose innermost location passes a test.
func (r *reader) weigh(test func(*profile.Location) bool) (weight uint64) {
	for _, s := range r.profile.Sample {
		if test(s.Location[0]) {
			weight = symbolmap.Add(weight, r.value(s))
		}
	}
	return weight
}

// chooseLines decides between lines and addresses, and takes missing start lines from the binary if lines win.
// A profile that is complete in itself gives the same result whatever lies at the path where it ran.
func (r *reader) chooseLines(ctx context.Context) (bool, error) {
	hasAddresses := r.weigh(r.isPlaced) > 0
	switch half := totalOf(r.profile, r.index) / 2; {
	case hasAddresses && (r.weigh(isNamed) <= half || r.weigh(hasLine) == 0):
		return false, nil
	case r.weigh(isNamed) == 0:
		return false, errors.New("its samples have neither functions nor addresses; profile the program again")
	case r.weigh(hasLine) == 0 && !r.env.Inspecting:
		return false, errors.New("its samples have neither lines nor addresses; profile a build with debug information")
	}
	paired, err := r.findBinaries(ctx)
	if err != nil {
		return false, err
	}
	binaries := paired.Binaries
	started := slices.ContainsFunc(r.profile.Function, func(f *profile.Function) bool { return f.StartLine > 0 })
	// Addresses add discriminators and probes, which Go has no use for.
	wantsAddresses := hasAddresses && r.env.For.Family != goFamily && slices.ContainsFunc(r.profile.Mapping, isFile)
	switch {
	case wantsAddresses && slices.ContainsFunc(binaries, func(b *pairing.Binary) bool {
		return (!started || !b.InPlace) && b.Format == objfile.ELF && b.HasDWARF
	}):
		return false, nil
	case len(binaries) == 0 && !started && !r.env.Inspecting:
		return false, fmt.Errorf("it does not say at which line each function starts, and compilers count from there; give the program with --binary (%w)", whyMissing(paired))
	}
	if err := r.nameGenerics(binaries); err != nil || len(binaries) == 0 || len(r.startless()) == 0 {
		return true, err
	}
	paired.NameGuesses(r.env)
	before := len(r.startless())
	if err := r.addStartLines(ctx, binaries); err != nil {
		return false, err
	}
	after := len(r.startless())
	if !started && !hasAddresses && after == before {
		return false, fmt.Errorf("it has no start lines, and %s has the lines of none of its functions; give the program that was profiled, with its debug information", binaries[0].Path)
	}
	return started || !hasAddresses || after == 0, nil
}

// findBinaries pairs the mappings that are files. A profile without any takes all that the user gave.
func (r *reader) findBinaries(ctx context.Context) (paired *pairing.Result, err error) {
	var mappings []*pairing.Mapping
	for _, m := range r.profile.Mapping {
		if isFile(m) {
			mappings = append(mappings, &pairing.Mapping{ID: identify(m), Weight: 1})
		}
	}
	if mappings == nil {
		paired = &pairing.Result{}
		paired.Binaries, err = pairing.Given(ctx, r.env)
	} else {
		paired, err = pairing.Find(ctx, r.env, mappings)
	}
	if err == nil && len(paired.Binaries) == 0 && len(r.env.Binaries) > 0 {
		return nil, fmt.Errorf("it is not a profile of %s: %w", textio.Some(r.env.Binaries), whyMissing(paired))
	}
	return paired, err
}

func whyMissing(paired *pairing.Result) error {
	return cmp.Or(paired.FirstMissing(), errors.New("the profile does not name it"))
}

// startless returns the functions that have lines and no start line.
func (r *reader) startless() map[*profile.Function]bool {
	functions := map[*profile.Function]bool{}
	for _, l := range r.profile.Location {
		for _, line := range l.Line {
			if line.Line > 0 && line.Function.StartLine == 0 {
				functions[line.Function] = true
			}
		}
	}
	return functions
}

func (r *reader) addStartLines(ctx context.Context, binaries []*pairing.Binary) error {
	declared, err := frames.Declarations(ctx, r.env, binaries)
	for f := range r.startless() {
		f.StartLine = declared[nameOf(f)].Start
	}
	return err
}
