package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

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
		j      jobFlags
		in     inputFlags
		report string
	)
	flags.StringVarP(&j.job.Output, "output", "o", "", "write to `FILE`; - is standard output")
	flags.StringVar(&j.job.To, "to", "", "format of the output, as a `SPEC`; by default --for decides, then the output's extension, then the data")
	flags.StringVar(&j.job.For, "for", "", "write for a `COMPILER`: clang-16, gcc-12, rustc-1.80, go, or a program to ask")
	in.declare(flags)
	flags.BoolVar(&j.job.EqualWeight, "equal-weight", false, "scale every input to the same total before merging")
	flags.StringVar(&report, "report", "", "write the summary as JSON to `FILE`, also after a failure")
	j.declare(flags)
	return func(ctx context.Context, args []string) error {
		if j.job.Output == "" {
			return plugins.Usagef("name the output with -o FILE, or -o - for standard output")
		}
		// pflag reads the -output=FILE of LLVM's tools as -o utput=FILE.
		if name, _, _ := strings.Cut(j.job.Output, "="); name == "utput" {
			return plugins.Usagef("write --output with two dashes, or -o; for the flags of llvm-profdata, run profconv llvm-profdata")
		}
		inputs, err := in.collect(args)
		if err != nil {
			return err
		}
		if err := checkReportPlace(report, j.job, inputs); err != nil {
			return err
		}
		result, err := j.run(ctx, inputs)
		printSummary(os.Stderr, result, j.quiet || err != nil)
		if report != "" && !errors.Is(err, plugins.ErrUsage) {
			if reportErr := writeReport(report, result, err); err == nil {
				return reportErr
			}
		}
		return err
	}
}
