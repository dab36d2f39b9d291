package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// densityFlags ask for llvm-profgen's measure of whether there are enough samples.
type densityFlags struct {
	show   bool
	wanted float64
	cutoff uint64
}

func (d *densityFlags) declare(j *toolJob) {
	d.wanted, d.cutoff = 50, summary.HotCutoff
	j.flags.Bool(&d.show, "show-density", "print the least mean count among the hot functions")
	j.flags.Func("profile-density-threshold", "X", "warn if that is less; by default 50", func(value string) (err error) {
		if d.wanted, err = strconv.ParseFloat(value, 64); err != nil {
			return fmt.Errorf("%s is not a number", textio.Excerpt(value))
		}
		return nil
	})
	j.flags.Number(&d.cutoff, "profile-density-cutoff-hot", "the share of all counts that those functions have, in parts per million")
}

// report does nothing unless one of the flags was given.
func (d *densityFlags) report(j *toolJob, s *symbolmap.Samples) error {
	if j.flags.Given("show-density profile-density-threshold profile-density-cutoff-hot") == nil {
		return nil
	}
	density := densityAt(s, d.cutoff)
	var warnings harness.Warnings
	env := plugins.Env{Report: warnings.Add}
	if density == 0 {
		env.Warnf("low-density", 1, "no function with counts is within --profile-density-cutoff-hot; raise it, or record a longer run")
	} else if density < d.wanted {
		env.Warnf("low-density", 1, "Sample PGO is estimated to optimize better with %.1fx more samples. "+
			"Please consider increasing sampling rate or profiling for longer duration to get more samples.", d.wanted/density)
	}
	if err := j.PrintWarnings(&warnings); err != nil || !d.show {
		return err
	}
	return runner.PrintText(fmt.Sprintf("Functions with density >= %.1f account for %.2f%% total sample counts.\n", density, float64(d.cutoff)*100/summary.Scale))
}

// densityAt returns the least mean count among the densest functions that together have a share of all counts.
func densityAt(s *symbolmap.Samples, cutoff uint64) (density float64) {
	type function struct{ density, sum float64 }
	var functions []function
	var total, covered float64
	for root := range s.Roots() {
		var sum, positions float64
		for symbol := range root.Tree() {
			for _, n := range symbol.Counts() {
				sum, positions = sum+float64(n), positions+1
			}
		}
		if total += sum; positions > 0 {
			functions = append(functions, function{sum / positions, sum})
		}
	}
	slices.SortFunc(functions, func(a, b function) int { return cmp.Compare(b.density, a.density) })
	for _, f := range functions {
		if covered >= total*float64(cutoff)/summary.Scale {
			break
		}
		density, covered = f.density, covered+f.sum
	}
	return density
}
