package converters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// BinaryResult is what became of one binary under [Job.OutputEach].
type BinaryResult struct {
	// Name is what {name} stands for.
	Name string `json:"name"`
	// Path is the file that was given or found, and RecordedPath the one under which it ran most.
	Path         string `json:"path,omitempty"`
	RecordedPath string `json:"recorded_path,omitempty"`
	BuildID      string `json:"build_id,omitempty"`
	// Share is its part of all that was recorded, from 0 to 1.
	Share float64 `json:"share"`
	// Status is "written" or "failed"; "passed over" for one that was not named and can give no profile;
	// "not found"; or "not given" where other binaries were.
	Status string `json:"status"`
	// Reason explains any status but the first.
	Reason      string    `json:"reason,omitempty"`
	Written     *Writing  `json:"written,omitempty"`
	AlsoWritten []Writing `json:"also_written,omitempty"`
	// Tallies and Warnings are its part of those in the [Result].
	Tallies  []Tally   `json:"tallies,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

const (
	statusWritten    = "written"
	statusFailed     = "failed"
	statusPassedOver = "passed over"
	statusNotFound   = "not found"
	statusNotGiven   = "not given"
)

// accountEach gathers the results of the branches. It fails if none has an output.
func (r *run) accountEach(m *symbolmap.Map, paired *pairing.Result, branches []*branch) error {
	kind, outputs := counts.KindOf(&m.Addresses), 0
	var failures []string
	add := func(row BinaryResult, mappings []*pairing.Mapping, own []Tally) {
		for _, mapping := range mappings {
			row.RecordedPath = cmp.Or(row.RecordedPath, mapping.ID.Path)
			row.Share += float64(mapping.Weight) / float64(max(paired.Weight, 1))
		}
		row.Tallies = talliesOf(mappings, kind, row.Status, own)
		for _, tally := range row.Tallies {
			for outcome, n := range tally.Outcomes {
				r.env(nil, "").Tally(tally.Unit, outcome, n)
			}
		}
		r.log.Binaries = append(r.log.Binaries, row)
	}
	for _, b := range branches {
		row, result := BinaryResult{Name: b.name, Path: b.Path, BuildID: b.BuildID}, &Result{}
		if b.run != nil && !b.unsuited() {
			result = b.run.log.result()
			for _, message := range b.run.log.messages() {
				r.log.record("", message)
			}
		}
		switch row.Warnings = result.Warnings; {
		case b.err == nil:
			row.Status, row.Written, row.AlsoWritten = statusWritten, result.Written, result.AlsoWritten
			outputs++
		case b.unsuited():
			row.Status, row.Reason = statusPassedOver, r.reasonOf(b.err)
		default:
			row.Status, row.Reason, result.Tallies = statusFailed, r.reasonOf(b.err), nil
			failures = append(failures, "\n  "+b.name+": "+row.Reason)
		}
		add(row, b.Mappings, result.Tallies)
	}
	for _, mapping := range paired.Mappings {
		if mapping.Binary != nil || mapping.Weight == 0 {
			continue
		}
		subject := &pairing.Subject{Binary: &pairing.Binary{Mappings: []*pairing.Mapping{mapping}}}
		row := BinaryResult{Name: nameOf(subject), BuildID: mapping.ID.BuildID, Status: statusNotGiven, Reason: "give it with --binary too"}
		if len(r.Binaries) == 0 && mapping.Missing != nil {
			row.Status, row.Reason = statusNotFound, strings.TrimPrefix(mapping.Missing.Error(), plugins.ErrNoBinary.Error()+": ")
		}
		add(row, subject.Mappings, nil)
	}
	slices.SortStableFunc(r.log.Binaries, func(a, b BinaryResult) int { return cmp.Compare(b.Share, a.Share) })
	// The mistake of one binary is none in the job, so its error is kept only as text.
	switch {
	case failures != nil && outputs == 0:
		return errors.New("no binary gets an output:" + strings.Join(failures, ""))
	case failures != nil:
		r.partial = fmt.Errorf("there is no new output for %d of %s; the others are written:%s",
			len(failures), textio.Plural(len(failures)+outputs, "binary"), strings.Join(failures, ""))
	case outputs == 0:
		return fmt.Errorf("%s: no sampled binary is found with debug information; give them with --binary, --debug-file-directory or --debuginfod:%s",
			r.sourceOf(0), paired.ListSampled())
	}
	return nil
}

// reasonOf leaves out the inputs, which are the same for all binaries.
func (r *run) reasonOf(err error) string { return strings.TrimPrefix(err.Error(), r.sourceOf(0)+": ") }

// talliesOf returns what became of the counts of some mappings. A branch sees all other binaries too,
// so its own outcomes are taken where they add up to just these.
func talliesOf(mappings []*pairing.Mapping, kind counts.Kind, status string, own []Tally) []Tally {
	var whole log
	var elsewhere string
	env := &plugins.Env{Report: func(m plugins.Message) {
		if elsewhere = m.Text; status == statusWritten {
			m.Text = "in binaries with an output"
		} else {
			m.Text = "in binaries without an output"
		}
		whole.record("", m)
	}}
	for _, mapping := range mappings {
		if mapping.Recorded != nil {
			counts.ReportWhole(env, mapping.Recorded, kind, counts.Elsewhere)
		}
	}
	tallies := whole.result().Tallies
	for _, tally := range own {
		i := slices.IndexFunc(tallies, func(t Tally) bool { return t.Unit == tally.Unit })
		if i >= 0 && tally.Total-tally.Outcomes[elsewhere] == tallies[i].Total {
			delete(tally.Outcomes, elsewhere)
			tallies[i].Outcomes = tally.Outcomes
		} else if len(whole.Tallies) == 0 {
			tallies = append(tallies, tally)
		}
	}
	return tallies
}
