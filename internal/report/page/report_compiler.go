package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/refresh"
	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/textio"
)

func (s *side) cutoffTable() []inspect.Cutoff {
	switch {
	case s.summary.SampleProfile != nil && !s.Map.Samples.NoLines:
		return s.summary.SampleProfile.Cutoffs
	case s.summary.InstrumentedProfile != nil:
		return s.summary.InstrumentedProfile.Cutoffs
	}
	return nil
}

// cutoffs returns the least count that is hot, and the greatest that is cold.
func (s *side) cutoffs() (hot, cold uint64) {
	for _, c := range s.cutoffTable() {
		switch c.Share {
		case float64(summary.HotCutoff) / summary.Scale:
			hot = c.MinCount
		case float64(summary.ColdCutoff) / summary.Scale:
			cold = c.MinCount
		}
	}
	return hot, cold
}

func (b *builder) addCutoffs(r *report, side int) {
	table := b.sides[side].cutoffTable()
	if table == nil {
		return
	}
	s := r.section(b.about(side, "Hot and cold"))
	hot, cold := b.sides[side].cutoffs()
	s.fact("Hot from", textio.Number(hot))
	s.fact("Cold up to", textio.Number(cold))
	s.sayf("By default, LLVM takes the largest counts that make up 99%% of all for hot, and those beyond 99.9999%% for cold. " +
		"It optimizes hot code for speed, and cold code for size. GCC and Go draw their lines differently.")
	addTable(s, "", []string{"The largest counts", "Down to", "Make up", ""}, 3, table, func(c inspect.Cutoff) []any {
		verdict := map[float64]string{float64(summary.HotCutoff) / summary.Scale: "hot", float64(summary.ColdCutoff) / summary.Scale: "cold"}
		return []any{c.Counts, c.MinCount, fmt.Sprintf("%.6g%%", 100*c.Share), verdict[c.Share]}
	})
}

func (s *side) binaryNames() string {
	var paths []string
	for _, b := range s.index.Binaries {
		paths = append(paths, filepath.Base(b.Path))
	}
	return textio.Some(paths)
}

func (b *builder) addFit(r *report, side int) {
	p := b.sides[side]
	s, m := r.section(b.about(side, "Fit to the binary")), p.match
	switch {
	case p.Map.Samples.NoLines:
		s.sayf("The profile has no lines, so no compiler can use it.")
		return
	case p.noMatch != "":
		s.sayf("The profile could not be compared with the binary: %s.", p.anonymous(p.noMatch))
		return
	case p.History.RefreshedFor() != nil:
		s.sayf("The profile was refreshed for %s, whose lines the page shows.", p.binaryNames())
		return
	case m == nil && p.index.Own:
		s.sayf("The profile was made from %s, so nothing is stale. To see whether it fits a later build, make a page of the converted profile with that build as --binary.", p.binaryNames())
		return
	case m == nil:
		s.sayf("No binary was given. With --binary, the page lists the functions that are stale or missing in it.")
		return
	}
	s.fact("Binary", p.binaryNames())
	s.fact("Match by "+m.By, inspect.ExactPercent(m.Share))
	s.fact("Stale", inspect.ExactPercent(m.StaleShare))
	s.fact("Missing", inspect.ExactPercent(m.MissingShare))
	if m.Refresh != nil {
		s.sayf("The step refresh would raise the match to about %.1f%%.", 100*m.Refresh.Share)
	}
	for _, list := range []struct {
		word, meaning string
		functions     []check.Unmatched
	}{
		{"stale", "Its code has changed, so the counts may stand beside other lines than they were measured on.", m.Stale},
		{"missing", "The binary does not have it.", m.Missing},
	} {
		for _, f := range list.functions {
			b.mark(f.Name, b.about(side, list.word), list.meaning+" That loses "+inspect.ExactPercent(f.Share)+" of the profile.")
		}
		addTable(s, "", []string{"Share", strings.ToUpper(list.word[:1]) + list.word[1:] + " function"}, 1, list.functions, func(f check.Unmatched) []any {
			return []any{inspect.ExactPercent(f.Share), b.link(f.Name, "")}
		})
	}
}

func details[T any](h *history.History, key string) ([]T, error) {
	items := make([]T, len(h.Details[key]))
	for i, text := range h.Details[key] {
		if err := json.Unmarshal(text, &items[i]); err != nil {
			return nil, fmt.Errorf("the details under %q are not those of the step refresh: %w", key, err)
		}
	}
	return items, nil
}

func (b *builder) addRefresh(r *report, side int) error {
	type change struct {
		Name   string
		Weight map[string]uint64
	}
	h := b.sides[side].History
	if h.RefreshedFor() == nil {
		return nil
	}
	changes, err := details[change](h, "refreshed")
	renames, other := details[refresh.Rename](h, "renames")
	if err := cmp.Or(err, other); err != nil {
		return err
	}
	s := r.section(b.about(side, "What refresh moved"))
	for _, note := range h.Notes {
		if rest, found := strings.CutPrefix(note, "refresh: "); found {
			s.sayf("%s.", strings.ToUpper(rest[:1])+rest[1:])
		}
	}
	for _, c := range changes {
		if moved := c.Weight[refresh.Moved.String()]; moved > 0 {
			b.mark(c.Name, "moved", "The step refresh has moved a weight of "+textio.Number(moved)+" to other positions.")
		}
	}
	for _, rename := range renames {
		b.mark(rename.To, "renamed", "The step refresh has given it the profile of "+rename.From+".")
	}
	addTable(s, "", []string{"Unchanged", "Moved", "Renamed", "Dropped", "Function"}, 4, changes, func(c change) (cells []any) {
		for outcome := refresh.Unchanged; outcome <= refresh.Dropped; outcome++ {
			cells = append(cells, c.Weight[outcome.String()])
		}
		return append(cells, b.link(c.Name, ""))
	})
	addTable(s, "Renamed", []string{"Weight", "Found by", "From", "To"}, 1, renames, func(rename refresh.Rename) []any {
		return []any{rename.Weight, rename.By, b.link(rename.From, ""), b.link(rename.To, "")}
	})
	return nil
}

func (s *side) inputs() []history.Input {
	inputs := slices.Clone(s.History.Inputs)
	for i, input := range inputs {
		inputs[i] = history.Input{Name: filepath.Base(input.Name), Format: input.Format}
	}
	slices.SortFunc(inputs, func(a, b history.Input) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Format, b.Format))
	})
	return inputs
}

func (s *side) inputNames() string {
	if inputs := s.inputs(); len(inputs) == 1 {
		return inputs[0].Name
	}
	return textio.Plural(len(s.History.Inputs), "file")
}

// anonymous takes the directories of the run's files out of a message. A page is for sharing, and the same wherever it is made.
func (s *side) anonymous(text string) string {
	paths := slices.Concat(s.env.Binaries, s.History.RefreshedFor())
	for _, b := range s.index.Binaries {
		paths = append(paths, b.Path, b.DebugPath)
	}
	for _, input := range s.History.Inputs {
		paths = append(paths, input.Name)
	}
	for _, step := range s.History.Steps {
		paths = append(paths, step.Options["old"], step.Options["file"])
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" || !strings.Contains(text, path) })
	slices.SortFunc(paths, func(a, b string) int { return len(b) - len(a) })
	for _, path := range paths {
		text = strings.ReplaceAll(text, path, filepath.Base(path))
	}
	return text
}

func (b *builder) addOrigin(r *report, side int) {
	p := b.sides[side]
	provenance, ids := p.summary.Provenance, p.summary.BinaryIDs
	if provenance == nil && len(ids)+len(p.History.Inputs) == 0 {
		return
	}
	s := r.section(b.about(side, "Where the profile came from"))
	if len(ids) > 0 {
		s.fact("Build ids", textio.Some(ids))
	}
	var steps []string
	for _, step := range p.History.Steps {
		steps = append(steps, step.Name)
	}
	if steps != nil {
		s.fact("Steps", strings.Join(steps, ", "))
	}
	addTable(s, "", []string{"Input", "Format"}, 0, p.inputs(), func(input history.Input) []any { return []any{input.Name, p.anonymous(input.Format)} })
	if provenance == nil {
		return
	}
	if provenance.Newest != "" {
		s.fact("Recorded", strings.Join(slices.Compact([]string{provenance.Oldest, provenance.Newest}), " to "))
	}
	if provenance.OmittedSamples > 0 {
		s.sayf("%s of older recordings are not listed.", textio.Plural(provenance.OmittedSamples, "sample"))
	}
	addTable(s, "", []string{"Samples", "Recordings", "Binary", "Event", "Build id", "Newest"}, 2, provenance.Sources, func(from inspect.Source) []any {
		return []any{from.Samples, from.Recordings, cmp.Or(from.Binary, "(unknown)"), from.Event, from.BuildID, from.Newest}
	})
}

func (b *builder) addAccount(r *report, side int) {
	p := b.sides[side]
	h := p.History
	if len(h.Inputs)+len(h.Notes)+len(h.Warnings)+len(h.Tallies) == 0 {
		return
	}
	s := r.section(b.about(side, "What was estimated or dropped"))
	for _, warning := range h.Warnings {
		s.Warnings = append(s.Warnings, textio.Printable(p.anonymous(warning)))
	}
	for _, note := range h.Notes {
		if !strings.HasPrefix(note, "refresh: ") {
			s.sayf("%s", p.anonymous(note))
		}
	}
	var rows [][]any
	for _, tally := range h.Tallies {
		var total float64
		for _, n := range slices.Sorted(maps.Values(tally.Outcomes)) {
			total += float64(n)
		}
		for _, outcome := range slices.SortedFunc(maps.Keys(tally.Outcomes), func(x, y string) int {
			return cmp.Or(cmp.Compare(tally.Outcomes[y], tally.Outcomes[x]), cmp.Compare(x, y))
		}) {
			n := tally.Outcomes[outcome]
			rows = append(rows, []any{n, fmt.Sprintf("%.1f%%", 100*float64(n)/total), tally.Unit, outcome})
		}
	}
	addTable(s, "", []string{"Number", "Share", "Of", "Outcome"}, 2, rows, func(row []any) []any { return row })
	if len(s.Warnings)+len(s.Text)+len(rows) == 0 {
		s.sayf("Nothing in this run. A profile does not record how it was made before.")
	}
}
