package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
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
  profconv convert --debug-file-directory debug/ recordings/ --output-each 'out/{name}-{build-id}.prof'
  perf record -b -o - -- ./app | profconv convert --binary app - -o app.prof
  profconv convert app.prof --to sample-text -o -
  profconv merge raw-profiles/ --for clang-16 -o app.profdata

An INPUT is a file, a directory, or - for standard input. A SPEC is NAME or NAME:KEY=VALUE,KEY,...;
profconv plugins lists the names and keys.`,
		setup: setUpConvert,
	}
}

// conversion holds the flags of convert.
type conversion struct {
	runner.Runner
	inputs runner.Inputs
}

func (c *conversion) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&c.Job.Output, "output", "o", "", "write to `FILE`; - is standard output")
	flags.StringVar(&c.Job.OutputEach, "output-each", "", "write one output for each binary of the recordings, to a `PATTERN` with {name} or {build-id}")
	flags.StringVar(&c.Job.To, "to", "", "format of the output, as a `SPEC`; by default --for decides, then the output's extension, then the data")
	flags.StringVar(&c.Job.For, "for", "", "write for a `COMPILER`: clang-16, gcc-12, rustc-1.80, go, or a program to ask")
	c.inputs.Declare(flags)
	flags.BoolVar(&c.Job.EqualWeight, "equal-weight", false, "scale every input to the same total before merging")
	flags.StringVar(&c.Job.Report, "report", "", "write the summary as JSON to `FILE`, also after a failure")
	c.Declare(flags)
}

func (c *conversion) checkOutput() error {
	if c.Job.Output == "" && c.Job.OutputEach == "" {
		return plugins.Usagef("name the output with -o FILE, or -o - for standard output")
	}
	// pflag reads the -output=FILE of LLVM's tools as -o utput=FILE.
	if name, _, _ := strings.Cut(c.Job.Output, "="); name == "utput" || name == "utput-each" {
		return plugins.Usagef("write --output with two dashes, or -o; for the flags of llvm-profdata, run profconv llvm-profdata")
	}
	return nil
}

func (c *conversion) summarize(result *converters.Result, err error) {
	someWritten := slices.ContainsFunc(result.Binaries, func(b converters.BinaryResult) bool { return b.Written != nil })
	c.PrintSummary(result, c.Quiet || err != nil && !someWritten)
}

func setUpConvert(flags *pflag.FlagSet) action {
	var c conversion
	c.declare(flags)
	return func(ctx context.Context, args []string) error {
		if err := c.checkOutput(); err != nil {
			return err
		}
		inputs, err := c.inputs.Collect(args)
		if err != nil {
			return err
		}
		c.Job.Keep = c.inputs.Lists
		result, err := c.Run(ctx, inputs)
		c.summarize(result, err)
		return err
	}
}
