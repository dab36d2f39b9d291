package compat

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func (m *profdataMerge) addSteps() error {
	m.discriminators.addStep(m.toolJob, isExtended(m.encoding))
	if m.supplement != "" {
		step, _, err := configureBuiltin(m.thresholds.spec("supplement"), &plugins.Env{})
		if err != nil {
			return fmt.Errorf("--zero-counter-threshold: %w", err)
		}
		step.Name, step.Yields = "--supplement-instr-with-sample", false
		m.Job.Plugins, m.Job.Steps = append(m.Job.Plugins, step), append(m.Job.Steps, m.thresholds.spec(step.Name))
	}
	m.sampled = m.kind == "sample"
	if m.renames != "" {
		m.Job.Steps = append(m.Job.Steps, "rename:file="+harness.Escape(m.renames))
	}
	m.addLayoutSteps()
	if err := errors.Join(m.addFilter("--function", m.keep, true), m.addFilter("--no-function", m.drop, false)); err != nil {
		return err
	}
	if m.dropSymbolList {
		m.addSampleStep("--drop-profile-symbol-list", sampleProfile, anySamples, func(s *symbolmap.Samples) { s.Unlist(func(string) bool { return true }) })
	}
	if m.sparse {
		m.addBuiltinStep("--sparse", "sparse", symbolmap.CountersPart, instrumented)
	}
	if m.sizeLimit > 0 {
		m.addStep("--output-size-limit", m.limitSize)
	}
	return nil
}

func (m *profdataMerge) limitSize(ctx context.Context, env *plugins.Env, profile *symbolmap.Map) error {
	if profile.Samples.Len() == 0 {
		m.warnUnused("output-size-limit", sampleProfile)
		return nil
	}
	spec := sampleSpec(m.encoding, m.sampleOptions)
	if m.encoding == "gcc" {
		spec = m.Job.To
	}
	return limitSize(ctx, env, &profile.Samples, spec, m.sizeLimit)
}

func (m *profdataMerge) addLayoutSteps() {
	switch {
	case m.mergeCold:
		m.addSampleStep("--sample-merge-cold-context", withContexts, hasContexts, func(s *symbolmap.Samples) {
			m.sampled = true
			mergeColdContexts(s, m.cold.of(s), m.coldFrames, m.trimCold)
		})
	case m.trimCold:
		m.addSampleStep("--sample-trim-cold-context", withContexts, hasContexts, func(s *symbolmap.Samples) {
			m.sampled = true
			dropBelow(s, m.cold.of(s))
		})
	}
	switch m.layout {
	case "nest":
		m.addSampleStep("--convert-sample-profile-layout", withContexts, hasContexts, func(s *symbolmap.Samples) { layout.Nest(s, m.copyToBase) })
	case "flat":
		m.addBuiltinStep("--convert-sample-profile-layout", "flatten", symbolmap.SamplesPart, sampleProfile)
	}
}

// addBuiltinStep lets a flag stand for a step, if the profile is of the kind that the reference tool applies the flag to.
func (m *profdataMerge) addBuiltinStep(flag, text string, part symbolmap.Parts, needs string) {
	m.addStep(flag, func(ctx context.Context, env *plugins.Env, profile *symbolmap.Map) error {
		if profile.Parts()&part == 0 {
			m.warnUnused(flag[2:], needs)
			return nil
		}
		step, env, err := configureBuiltin(text, env)
		if err != nil {
			return err
		}
		// A step objects to leaving nothing, which is no fault here: a coverage run may have run nothing.
		if err := step.Transform(ctx, env, profile); profile.Samples.Len()+profile.Counters.Len() > 0 {
			return err
		}
		return nil
	})
}

// addFilter does not use the step filter, which also tries demangled names and takes a context by its last function.
func (m *profdataMerge) addFilter(flag, text string, keep bool) error {
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	hashed := symbolmap.NameOfGUID(symbolmap.GUID(text))
	m.addStep(flag, func(_ context.Context, _ *plugins.Env, profile *symbolmap.Map) error {
		m.sampled = profile.Samples.Len() > 0
		profile.Counters.Delete(func(f *symbolmap.Function) bool { return pattern.MatchString(f.Name) != keep })
		profile.Samples.Delete(func(root symbolmap.Root) bool {
			return (root.Name() == hashed || pattern.MatchString(names.StyleOf(false).Context(root.Callers, root.Name()))) != keep
		})
		return nil
	})
	return nil
}
