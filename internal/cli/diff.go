package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/report/page"
	"github.com/profconv/profconv/plugins"
)

func diffCommand() command {
	return command{
		name: "diff", arguments: "A B", purpose: "show how far two profiles agree, and where they differ",
		examples: `
  profconv diff last-week.prof today.prof
  profconv diff --min-similarity 90% --json old.profdata new.profdata
  profconv diff --binary app day1.data day2.data
  profconv diff last-week.prof today.prof --binary app --source-root . -o diff.html

Steps apply to both profiles.`,
		setup: func(flags *pflag.FlagSet) action {
			var d diffFlags
			d.view.declare(flags)
			flags.Var(&d.least, "min-similarity", "fail if the similarity is under this `SHARE`, such as 90% or 0.9")
			flags.BoolVar(&d.afterInlining, "after-inlining", false, "compare the counters of -fcs-profile-generate")
			flags.StringVarP(&d.output, "output", "o", "", "also write a page for the browser to `FILE`; - is standard output, in place of the text")
			d.sources.declare(flags, "embed source text in the page, from under `DIR` only")
			d.job.Declare(flags)
			return d.run
		},
	}
}

type diffFlags struct {
	job           runner.Runner
	view          viewFlags
	least         shareFlag
	afterInlining bool
	output        string
	sources       sourceFlags
}

func (d *diffFlags) run(ctx context.Context, args []string) error {
	switch {
	case len(args) != 2:
		return plugins.Usagef("diff takes two profiles; see profconv diff --help")
	case args[0] == "-" && args[1] == "-":
		return plugins.Usagef("standard input can be read only once")
	}
	if err := d.view.validate(); err != nil {
		return err
	}
	if err := d.checkOutput(args); err != nil {
		return err
	}
	tree, err := d.sources.tree(d.output != "", "-o")
	if err != nil {
		return err
	}
	profiles := make([]page.Profile, len(args))
	for i := range profiles {
		if d.output != "" {
			profiles[i].History = &history.History{}
		}
	}
	results, err := d.job.ReadBoth(ctx, [2]string(args), func(ctx context.Context, i int) context.Context { return history.With(ctx, profiles[i].History) })
	if err != nil {
		return err
	}
	profiles[0].Map, profiles[1].Map = results[0].Map, results[1].Map
	difference, err := inspect.Compare(profiles[0].Map, profiles[1].Map, d.afterInlining, d.view.options)
	if err != nil {
		return fmt.Errorf("cannot compare %s with %s: %w", args[0], args[1], err)
	}
	if d.output != "" {
		err = d.writePage(ctx, tree, profiles)
	}
	if err == nil && d.output != "-" {
		err = d.view.print(difference)
	}
	if err != nil {
		return err
	}
	if d.least.exceeds(difference.Similarity) {
		return fmt.Errorf("the similarity of %s and %s is %s, under the %s of --min-similarity",
			args[0], args[1], inspect.ExactPercent(difference.Similarity), &d.least)
	}
	return nil
}

// shareFlag is a share from 0 to 1. A number above 1, or with a percent sign, is in percent.
type shareFlag float64

func (s *shareFlag) Set(text string) error {
	number, inPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if err != nil || !(share >= 0 && share <= 100) {
		return errors.New("write a share such as 90% or 0.9")
	}
	if inPercent || share > 1 {
		share /= 100
	}
	*s = shareFlag(share)
	return nil
}

func (s *shareFlag) String() string {
	if *s == 0 {
		return "0"
	}
	return inspect.ExactPercent(float64(*s))
}

func (*shareFlag) Type() string { return "share" }

// exceeds compares as the shares are printed, so that 100% is not missed by a rounding error.
func (s *shareFlag) exceeds(share float64) bool {
	const printed = 1e5
	return math.Round(float64(*s)*printed) > math.Round(share*printed)
}
