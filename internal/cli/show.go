package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

func showCommand() command {
	return command{
		name: "show", arguments: "INPUT...", purpose: "show what a profile or a recording holds",
		examples: `
  profconv show perf.data
  profconv show --top 30 --demangle app.prof
  profconv show --function main app.profdata
  profconv show --function main --binary app app.prof
  profconv show --binary-ids default.profraw
  profconv show --debug-info app
  profconv show --json app.prof`,
		setup: func(flags *pflag.FlagSet) action {
			var s showFlags
			s.view.declare(flags)
			flags.StringVar(&s.view.options.Function, "function", "", "show all counts of the function with this mangled or demangled `NAME`")
			flags.BoolVar(&s.view.options.Cutoffs, "cutoffs", false, "also show the table by which compilers tell hot from cold")
			flags.BoolVar(&s.sections, "sections", false, "also show the sections of a sample-extbinary file")
			flags.BoolVar(&s.binaryIDs, "binary-ids", false, "show only the build ids of the profiled binaries")
			flags.StringVar(&s.debugInfo, "debug-info", "", "list the counters that the debug information in `FILE` describes, as YAML; takes no input")
			s.sources.declare(flags, "with --function, read source files only from under `DIR`")
			s.inputs.Declare(flags)
			s.job.Declare(flags)
			return s.run
		},
	}
}

type showFlags struct {
	job                 runner.Runner
	inputs              runner.Inputs
	view                viewFlags
	sources             sourceFlags
	sections, binaryIDs bool
	debugInfo           string
}

func (s *showFlags) run(ctx context.Context, args []string) error {
	if err := s.view.validate(); err != nil {
		return err
	}
	function, past := s.view.options.Function, &history.History{}
	tree, err := s.sources.tree(function != "", "--function")
	if err != nil {
		return err
	}
	if function != "" {
		ctx = history.With(ctx, past)
	}
	inputs, err := s.inputs.Collect(args)
	if err != nil {
		return err
	}
	if s.debugInfo != "" {
		if len(inputs) > 0 {
			return plugins.Usagef("--debug-info takes no input; to read a profile with it, give the file with --binary")
		}
		return s.showProbes(ctx)
	}
	file := &fileio.Mapped{}
	if s.sections {
		if len(inputs) != 1 {
			return plugins.Usagef("--sections takes one input")
		}
		if file, err = s.job.MapInput(inputs[0].Path); err != nil {
			return err
		}
		defer file.Close()
	}
	if s.binaryIDs {
		// The ids are how a user learns which binaries a profile with only counters needs.
		s.job.Job.ReadOptions, s.job.Correlate = map[string]string{"uncorrelated": "true"}, ""
	}
	if len(inputs) == 1 {
		runner.ExpectReport(inputs[0].Path)
	}
	result, err := s.job.Read(ctx, inputs)
	if err != nil {
		return err
	}
	read := result.Read[0]
	view, err := inspect.Describe(read.Format, result.Map, s.view.options)
	if err == nil && function != "" {
		err = s.locate(ctx, &view, result.Map, past, tree)
	}
	if err == nil && s.sections {
		view.Sections, err = describeSections(read.Format, file.Data)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", read.Inputs[0], err)
	case !s.binaryIDs:
		return s.view.print(view)
	case s.view.asJSON:
		return s.view.print(inspect.View{Format: view.Format, BinaryIDs: view.BinaryIDs})
	case len(view.BinaryIDs) == 0:
		fmt.Fprintln(os.Stderr, "profconv: the input names no build id; only recordings and instrumented profiles of binaries linked with --build-id do")
		return nil
	}
	return runner.PrintText(strings.Join(view.BinaryIDs, "\n") + "\n")
}

func describeSections(format string, file []byte) ([]inspect.Section, error) {
	if format != "sample-extbinary" {
		return nil, fmt.Errorf("it is %s, and only sample-extbinary has sections; leave out --sections", format)
	}
	if sampleprof.Magic(file) != sampleprof.ExtBinaryMagic {
		return nil, errors.New("the whole file is compressed; decompress it to see its sections")
	}
	return inspect.DescribeSections(file)
}

func (s *showFlags) showProbes(ctx context.Context) error {
	env, err := s.job.BinaryEnv()
	if err != nil {
		return err
	}
	var out strings.Builder
	if s.view.asJSON {
		view := struct {
			Format string            `json:"format"`
			Probes []correlate.Probe `json:"probes"`
		}{Format: "debug-info"}
		if view.Probes, err = correlate.Probes(ctx, &env.Env, s.debugInfo); err == nil {
			err = textio.WriteJSON(&out, view)
		}
	} else {
		err = correlate.WriteYAML(ctx, &env.Env, s.debugInfo, &out)
	}
	if err := cmp.Or(err, s.job.PrintWarnings(&env.Warnings)); err != nil {
		return err
	}
	return runner.PrintText(out.String())
}
