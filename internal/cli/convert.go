package cli

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/plugins"
)

func convertCommand() command {
	return command{
		name: "convert", alias: "merge", arguments: "INPUT...",
		purpose: "merge the inputs and write them in any format that can hold them",
		examples: `
  profconv convert --binary app perf.data -o app.prof
  profconv convert --binary app --binary libwork.so day1.data day2.data -o app.prof
  perf record -b -o - -- ./app | profconv convert --binary app - -o app.prof
  profconv convert app.prof --to sample-text -o -
  profconv merge raw-profiles/ --for clang-16 -o app.profdata

An INPUT is a file, a folder, or - for standard input. A SPEC is NAME or NAME:KEY=VALUE,KEY,...;
profconv plugins lists the names and keys.`,
		setup: setUpConvert,
	}
}

func setUpConvert(flags *pflag.FlagSet) action {
	var (
		j  runner.Runner
		in runner.Inputs
	)
	flags.StringVarP(&j.Job.Output, "output", "o", "", "write to `FILE`; - is standard output")
	flags.StringVar(&j.Job.To, "to", "", "format of the output, as a `SPEC`; by default --for decides, then the output's extension, then the data")
	flags.StringVar(&j.Job.For, "for", "", "write for a `COMPILER`: clang-16, gcc-12, rustc-1.80, go, or a program to ask")
	in.Declare(flags)
	flags.BoolVar(&j.Job.EqualWeight, "equal-weight", false, "scale every input to the same total before merging")
	flags.StringVar(&j.Job.Report, "report", "", "write the summary as JSON to `FILE`, also after a failure")
	j.Declare(flags)
	return func(ctx context.Context, args []string) error {
		if j.Job.Output == "" {
			return plugins.Usagef("name the output with -o FILE, or -o - for standard output")
		}
		// pflag reads the -output=FILE of LLVM's tools as -o utput=FILE.
		if name, _, _ := strings.Cut(j.Job.Output, "="); name == "utput" {
			return plugins.Usagef("write --output with two dashes, or -o; for the flags of llvm-profdata, run profconv llvm-profdata")
		}
		inputs, err := in.Collect(args)
		if err != nil {
			return err
		}
		j.Job.Keep = in.Lists
		result, err := j.Run(ctx, inputs)
		j.PrintSummary(result, j.Quiet || err != nil)
		return err
	}
}
