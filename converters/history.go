package converters

import (
	"context"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/symbolmap"
)

// withHistory starts one if the output is to be a page. Other runs let go of a recording once it is symbolized.
func (r *run) withHistory(ctx context.Context) context.Context {
	writer := r.catalog.atHand(r.outputEndsLike)
	if r.writer != nil {
		writer = r.writer.Plugin
	}
	if writer == nil || writer.Name != history.Viewer || history.From(ctx) != nil {
		return ctx
	}
	return history.With(ctx, &history.History{})
}

// noteStep precedes a step.
func noteStep(ctx context.Context, step *choice, m *symbolmap.Map) {
	switch h := history.From(ctx); {
	case h == nil:
	case m.Parts()&symbolmap.AddressesPart != 0:
		recording := m.Addresses
		h.Recording, h.Mixed = &recording, m.Samples.Len() > 0
	case step.Name != symbolize.Name:
		h.Steps = append(h.Steps, history.Step{Name: step.Name, Options: step.values})
	}
}

// closeHistory follows the last step.
func (r *run) closeHistory(ctx context.Context) {
	h := history.From(ctx)
	if h == nil {
		return
	}
	result := r.log.result()
	h.Notes, h.Details = result.Notes, result.Details
	for _, read := range result.Read {
		for _, input := range read.Inputs {
			h.Inputs = append(h.Inputs, history.Input{Name: input, Format: read.Format})
		}
	}
	for _, warning := range result.Warnings {
		h.Warnings = append(h.Warnings, warning.Text+" ["+warning.Code+"]")
	}
	for _, skip := range result.Skipped {
		h.Inputs = append(h.Inputs, history.Input{Name: skip.Input, Format: "left out: " + skip.Reason})
	}
	for _, tally := range result.Tallies {
		h.Tallies = append(h.Tallies, history.Tally{Unit: tally.Unit, Outcomes: tally.Outcomes})
	}
}
