package converters

import (
	"context"
	"fmt"
	"slices"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func (r *run) transform(ctx context.Context, m *symbolmap.Map) (err error) {
	steps := r.steps
	raw := m.Parts().Unsymbolized()
	if raw != 0 {
		if steps, err = r.withSymbolizer(r.writer, raw); err != nil {
			return err
		}
	} else if r.symbolized && len(steps) > 0 && steps[0].Name == symbolize.Name {
		steps = steps[1:]
	}
	for _, step := range steps {
		if m.Parts() == 0 {
			break
		}
		if !step.KeepsVersions {
			if err := r.keepFittingVersions(ctx, m); err != nil {
				return err
			}
		}
		r.chooseVersions(m, step)
		noteStep(ctx, step, m)
		provenance := m.Provenance
		if err = harness.Admit(step.Plugin, m.Parts()); err == nil {
			err = step.Transform(ctx, r.env(step.values, step.Name), m)
		}
		switch {
		case err != nil && step.Name == symbolize.Name:
			return fmt.Errorf("%s: %w", r.sourceOf(raw), err)
		case err != nil:
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
		if m.Provenance.Len() == 0 {
			m.Provenance = provenance // the step has built a new map
		}
		if err := r.finalize(m, "step "+step.Name); err != nil {
			return err
		}
		if m.Parts() == 0 && !r.AllowEmpty {
			return fmt.Errorf("step %s leaves nothing of the profile; loosen its options", step.Name)
		}
	}
	if err := r.keepFittingVersions(ctx, m); err != nil {
		return err
	}
	r.chooseVersions(m, r.writer)
	if r.writer == nil || !r.writer.Symbolizes {
		for recording := range m.Addresses.Versions() {
			for b := range recording.Binaries() {
				_, ranges, branches := b.Totals()
				r.env(nil, "").Tally("ranges", "kept as addresses", counts.InSamples(recording, ranges))
				r.env(nil, "").Tally("branches", "kept as addresses", counts.InSamples(recording, branches))
			}
		}
	}
	return nil
}

// consumed returns the parts that the steps use up. Addresses go with the samples that they become.
func (r *run) consumed() (parts symbolmap.Parts) {
	for _, step := range r.steps {
		parts |= step.Consumes
	}
	for part := range symbolmap.AllParts().Each() {
		if parts&part.Symbolized() != 0 {
			parts |= part
		}
	}
	return parts
}

// withSymbolizer returns the steps for a map with addresses: those of the job, and symbolization if it is needed and not among them.
func (r *run) withSymbolizer(writer *choice, raw symbolmap.Parts) ([]*choice, error) {
	at := 0
	for at < len(r.steps) && r.steps[at].Needs != 0 && r.steps[at].Needs == r.steps[at].Needs.Unsymbolized() {
		at++
	}
	if slices.ContainsFunc(r.steps, func(c *choice) bool { return c.Name == symbolize.Name }) || !r.needsSymbols(writer, raw, at < len(r.steps)) {
		return r.steps, nil
	}
	// This serves jobs whose plugins do not include those of Builtin, too.
	p := firstFit(append(slices.Clone(r.Plugins), symbolize.Plugin()), func(p *plugins.Plugin) bool { return p.Name == symbolize.Name && transforming.able(p) })
	step, err := r.configure(p, p.Name, transforming)
	return slices.Insert(slices.Clone(r.steps), at, step), err
}

// needsSymbols reports whether the raw parts are to be symbolized though no step asks for it.
func (r *run) needsSymbols(writer *choice, raw symbolmap.Parts, stepsFollow bool) bool {
	hasBinaries := len(r.Binaries)+len(r.DebugDirectories) > 0 || r.Debuginfod || r.OutputEach != ""
	if writer == nil || r.consumed()&symbolmap.SamplesPart != 0 {
		return hasBinaries || stepsFollow
	}
	switch holds := holds(writer.Plugin); {
	case holds&raw.Symbolized() == 0:
		return false
	case raw&^holds != 0:
		return true
	case writer.Symbolizes:
		// What Go reads must not depend on whether a step follows.
		return stepsFollow || r.compilerOf(writer).Family == "go" && slices.Contains(writer.Compilers, "go")
	}
	return hasBinaries
}
