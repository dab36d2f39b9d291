package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/inspect"
)

func showCommand() command {
	return command{
		name: "show", arguments: "INPUT...", purpose: "show what a profile or a recording holds",
		examples: `
  profconv show perf.data
  profconv show --json perf.data`,
		setup: func(flags *pflag.FlagSet) action {
			var (
				j       jobFlags
				in      inputFlags
				options inspect.Options
			)
			asJSON := flags.Bool("json", false, "print JSON")
			in.declare(flags)
			j.declare(flags)
			return func(ctx context.Context, args []string) error {
				inputs, err := in.collect(args)
				if err != nil {
					return err
				}
				result, err := j.run(ctx, inputs)
				printSummary(os.Stderr, result, true)
				if err != nil {
					return err
				}
				view := inspect.Describe(result.Read[0].Format, result.Map, options)
				if *asJSON {
					return writeJSON(os.Stdout, view)
				}
				return printText(view.Text())
			}
		},
	}
}
