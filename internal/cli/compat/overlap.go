package compat

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// profdataOverlap is llvm-profdata overlap.
type profdataOverlap struct {
	profdataReport
	options       llvmtext.Overlap
	afterInlining bool
}

func setUpProfdataOverlap(j *toolJob) action {
	o := &profdataOverlap{profdataReport: newProfdataReport(j), options: llvmtext.Overlap{ValueCutoff: math.MaxUint64}}
	o.declare()
	j.flags.Text(&o.options.Function, "function", "NAME", "list the functions with this in their names")
	j.flags.Number(&o.options.ValueCutoff, "value-cutoff", "list the functions with a count of at least N in the test profile")
	j.flags.Number(&o.options.SimilarityCutoff, "similarity-cutoff", "list the sampled functions that are less similar than N parts per million")
	j.flags.Bool(&o.afterInlining, "cs", "compare the instrumented functions that were counted after inlining")
	return o.run
}

func (o *profdataOverlap) run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("name two profiles: the base and the test")
	}
	o.options.BasePath, o.options.TestPath = args[0], args[1]
	o.discriminators.addStep(o.toolJob, false)
	base, err := o.load(ctx, args[0])
	if err != nil {
		return err
	}
	test, err := o.load(ctx, args[1])
	if err != nil {
		return err
	}
	text, err := o.compare(base, test)
	// For counters, the reference tool succeeds then, and prints nothing.
	for i, zero := range []error{overlap.ErrZeroBase, overlap.ErrZeroTest} {
		if errors.Is(err, zero) {
			o.warn("no-counts", "Sum of edge counts for profile "+args[i]+" is 0, so there is nothing to compare")
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("cannot compare %s with %s: %w", args[0], args[1], err)
	}
	return o.print(text, args...)
}

func (o *profdataOverlap) compare(base, test loaded) (string, error) {
	switch {
	case (base.samples == nil) != (test.samples == nil):
		return "", errors.New("one is instrumented and the other sampled; give two of a kind")
	case base.samples != nil:
		o.warnUnused("cs", instrumented)
		var zeros string
		for i, s := range []*symbolmap.Samples{base.samples, test.samples} {
			if overlap.SumOfCounts(s) == 0 {
				zeros += "Sum of sample counts for profile " + textio.Printable([]string{o.options.BasePath, o.options.TestPath}[i]) + " is 0.\n"
			}
		}
		if zeros != "" {
			return zeros, nil
		}
		comparison, err := overlap.CompareSamples(base.samples, test.samples)
		if err != nil {
			return "", err
		}
		return llvmtext.SampleOverlap(comparison, o.options), nil
	}
	o.warnUnused("similarity-cutoff", sampleProfile)
	comparison, err := overlap.CompareCounters(base.counters.Counters, test.counters.Counters, o.afterInlining)
	if err != nil {
		return "", err
	}
	return llvmtext.CounterOverlap(comparison, test.counters, o.options), nil
}
