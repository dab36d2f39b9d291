package converters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// planEach checks the patterns. From here on the pattern stands for the output, whose extension it has.
func (r *run) planEach() error {
	if r.OutputEach == "" {
		return nil
	}
	if r.Output != "" {
		return plugins.Usagef("give either -o or --output-each")
	}
	r.Output = r.OutputEach
	err := pattern(r.OutputEach).check("--output-each")
	for _, c := range append([]*choice{r.writer}, r.steps...) {
		for name, path := range c.files(plugins.WritesFile) {
			err = cmp.Or(err, pattern(path).check("with --output-each, the option "+name+" of "+c.Name+":"))
		}
	}
	return err
}

// setAsideUnreadable keeps a file that is no binary from failing the others. If there is no other, the run fails as usual.
func (r *run) setAsideUnreadable() {
	var sound []string
	for _, path := range r.Binaries {
		if _, err := locate.New(locate.Config{Binaries: []string{path}}, &plugins.Env{}); err == nil {
			sound = append(sound, path)
		} else {
			b := &pairing.Binary{Binary: plugins.Binary{Path: path}, Given: true}
			r.unreadable = append(r.unreadable, &pairing.Subject{Binary: b, Err: err})
			r.outputs.kept = append(r.outputs.kept, path)
		}
	}
	if sound != nil {
		r.Binaries = sound
	}
}

// keepOnlyRecordings refuses profiles, which do not say what belongs to which binary, and earlier outputs.
func (r *run) keepOnlyRecordings(all *pool) error {
	mayBeOutput := pattern(r.OutputEach).matcher()
	for _, g := range all.Groups {
		for _, m := range g.Members {
			if m.Data.reader.Write != nil && mayBeOutput(r.files[m.Index].Path) {
				return plugins.Usagef("the input %s fits --output-each %s, so it may be an earlier output; write elsewhere", m.Name, r.OutputEach)
			}
		}
	}
	for _, g := range all.Take(func(g *group) bool { return g.Map.Parts() != g.Map.Parts().Unsymbolized() }) {
		cause := fmt.Errorf("it holds %s, which do not say what binary they belong to; --output-each takes recordings, so convert it with -o", g.Map.Parts())
		slices.SortFunc(g.Members, func(a, b member) int { return a.Index - b.Index })
		for _, m := range g.Members {
			if err := r.env(nil, "").Damaged(m.Data.input, cause); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeEach leaves the failures of single binaries in r.partial, as the other outputs are still to be committed.
func (r *run) writeEach(ctx context.Context, m *symbolmap.Map) error {
	// Branches share the addresses, so nothing may be left to settle in them.
	shared, symbolizes := r.firstUse()
	if shared = shared && m.Parts() == symbolmap.AddressesPart; shared {
		r.chooseVersions(m, nil)
	}
	paired, subjects, err := r.findSubjects(ctx, m)
	if err != nil {
		return fmt.Errorf("%s: %w", r.sourceOf(0), err)
	}
	if err := r.checkStrict(); err != nil {
		return err
	}
	branches := r.planBranches(slices.Concat(subjects, r.unreadable))
	var views []symbolmap.Addresses
	if shared && symbolizes {
		views = viewsOf(&m.Addresses, paired, branches)
	} else if shared {
		views = slices.Repeat([]symbolmap.Addresses{m.Addresses}, len(branches))
	}
	for i := range views {
		branches[i].view = &views[i]
	}
	progress := r.env(nil, "write each binary")
	workers := min(progress.Threads(), len(branches))
	var lock sync.Mutex
	var done uint64
	err = parallel.For(ctx, workers, len(branches), func(_, i int) error {
		if b := branches[i]; b.err == nil {
			b.run.Jobs = (r.Jobs + workers - 1) / workers
			if b.err = parallel.Guard(func() error { return b.convert(ctx, m) }); b.err != nil {
				b.run.outputs.discard()
			}
		}
		lock.Lock()
		defer lock.Unlock()
		done++
		progress.Progress(done, uint64(len(branches)))
		return context.Cause(ctx)
	})
	for _, b := range branches {
		if b.err == nil && b.run != nil {
			r.outputs.open = append(r.outputs.open, b.run.outputs.open...)
		}
	}
	if err != nil {
		return err
	}
	return r.accountEach(m, paired, branches)
}

// firstUse reports whether the first to get the addresses only reads them, as a writer and the step symbolize do,
// and whether it is that step, which has no use for the stacks of other binaries.
func (r *run) firstUse() (onlyReads, symbolizes bool) {
	writer, err := r.chooseWriter(symbolmap.AddressesPart)
	if err != nil {
		return false, false
	}
	steps, err := r.withSymbolizer(writer, symbolmap.AddressesPart)
	switch {
	case err != nil:
		return false, false
	case len(steps) > 0:
		return steps[0].Name == symbolize.Name, steps[0].Name == symbolize.Name
	}
	return !writer.KeepsVersions, false
}

// viewsOf returns the recording for each branch, with the stacks of whatever a run with its binary alone may pair with that.
func viewsOf(recording *symbolmap.Addresses, paired *pairing.Result, branches []*branch) []symbolmap.Addresses {
	groups := make([][]*symbolmap.Binary, len(branches))
	for i, b := range branches {
		for _, m := range paired.Mappings {
			if b.err == nil && b.MayHave(m) {
				groups[i] = append(groups[i], m.Recorded)
			}
		}
	}
	return recording.Views(groups)
}

func (r *run) findSubjects(ctx context.Context, m *symbolmap.Map) (*pairing.Result, []*pairing.Subject, error) {
	var mappings []*pairing.Mapping
	byID := map[symbolmap.BinaryID]*pairing.Mapping{}
	add := func(found *pairing.Mapping) {
		if known := byID[found.ID]; known != nil {
			known.Weight = symbolmap.Add(known.Weight, found.Weight)
		} else {
			byID[found.ID], mappings = found, append(mappings, found)
		}
	}
	var empty error
	for recording := range m.Addresses.Versions() {
		var some []*pairing.Mapping
		some, empty = pairing.Mappings(recording)
		for _, found := range some {
			add(found)
		}
	}
	for id := range m.HeapAddresses.NumFrames() {
		add(&pairing.Mapping{ID: m.HeapAddresses.Frame(symbolmap.FrameID(id)).Binary, Weight: 1})
	}
	if mappings == nil {
		return nil, nil, empty
	}
	// What concerns a file that is found is said again by its branch.
	env := r.env(nil, "")
	env.Report = func(m plugins.Message) {
		if m.Key == "debuginfod-failed" {
			r.log.record("", m)
		}
	}
	locator, err := locate.New(r.places(), env)
	if err != nil {
		return nil, nil, err
	}
	env.Locate = locator.Find
	return pairing.Each(ctx, env, mappings)
}
