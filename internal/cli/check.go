package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/plugins"
)

func checkCommand() command {
	return command{
		name: "check", arguments: "PROFILE", purpose: "show whether a profile fits a binary and a compiler",
		examples: `
  profconv check app.prof --for clang-16
  profconv check app.prof --binary app --min-match 90%
  profconv check default.pgo --for go --binary server --json
  profconv check rolling.symbolmap --max-age 14d

The exit status is 1 if the profile is unusable, under --min-match or over --max-age.`,
		setup: func(flags *pflag.FlagSet) action {
			var c checkFlags
			flags.StringVar(&c.compiler, "for", "", "check for a `COMPILER`: clang-16, gcc-12, rustc-1.80, go, or a program to ask")
			flags.Var(&c.least, "min-match", "fail if less than this `SHARE` of the weight fits the binaries, such as 90% or 0.9")
			flags.Var(&c.maxAge, "max-age", "fail if the newest recording in the profile is older than this `DURATION`, such as 14d or 36h")
			c.view.declare(flags)
			c.job.Declare(flags)
			return c.run
		},
	}
}

type checkFlags struct {
	job      runner.Runner
	view     viewFlags
	compiler string
	least    shareFlag
	maxAge   durationFlag
}

func (c *checkFlags) run(ctx context.Context, args []string) error {
	switch {
	case len(args) != 1:
		return plugins.Usagef("check takes one profile; see profconv check --help")
	case c.least > 0 && len(c.job.Job.Binaries) == 0:
		return plugins.Usagef("--min-match needs --binary")
	}
	if err := c.view.validate(); err != nil {
		return err
	}
	env, err := c.job.BinaryEnv()
	if err != nil {
		return err
	}
	verdict, err := c.check(ctx, env, args[0])
	if err != nil {
		return err
	}
	if err := c.view.print(inspect.DescribeVerdict(verdict, c.view.options)); err != nil {
		return err
	}
	switch {
	case !verdict.Usable:
		return fmt.Errorf("%s: %s", args[0], verdict.Problems[0])
	case verdict.Match == nil && c.least > 0:
		return fmt.Errorf("%s: it holds addresses or two kinds of profile, which --min-match cannot judge; convert it for the compiler, and check the result", args[0])
	case verdict.Match != nil && c.least.exceeds(verdict.Match.Share):
		return fmt.Errorf("%s: %s of its weight fits, under the %s of --min-match; %s", args[0], inspect.ExactPercent(verdict.Match.Share), &c.least, verdict.Match.Remedy())
	}
	return c.job.Strict(&env.Warnings)
}

func (c *checkFlags) check(ctx context.Context, env *runner.BinaryEnv, path string) (_ *check.Verdict, err error) {
	if env.For, err = compiler.Identify(ctx, c.compiler); err != nil {
		return nil, err
	}
	file, err := c.job.MapInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := c.readAsItIs(ctx, path, file.Data)
	c.job.PrintSummary(result, true)
	if err != nil {
		return nil, err
	}
	read, builtin := result.Read[0], runner.Builtin()
	profile := check.Profile{Path: path, Format: read.Format, Compilers: read.Compilers, File: file.Data, Map: result.Map}
	profile.MaxAge, profile.Now = time.Duration(c.maxAge), time.Now()
	profile.Pprof = builtin[slices.IndexFunc(builtin, func(p plugins.Plugin) bool { return p.Name == compiler.PprofFormat })]
	if len(read.Versions) > 0 {
		profile.Version = uint32(read.Versions[0])
	}
	verdict, err := check.Run(ctx, &env.Env, profile)
	if err != nil {
		return nil, err
	}
	own := verdict.Warnings
	for _, warning := range env.Warnings.List() {
		verdict.Warnings = append(verdict.Warnings, warning.Text)
	}
	for _, text := range own {
		env.Warnf("weak-profile", 1, "%s", text)
	}
	return verdict, nil
}

// readAsItIs keeps the binaries from the job if it can do without. They may be of a later build,
// which is what the check is about, and a job refuses those.
func (c *checkFlags) readAsItIs(ctx context.Context, path string, data []byte) (result *converters.Result, err error) {
	alone := c.job
	alone.Job.Binaries, alone.Job.DebugDirectories, alone.Job.Debuginfod = nil, nil, false
	result, err = alone.Run(ctx, runner.PlainInputs([]string{path}))
	if err == nil || errors.Is(err, plugins.ErrUsage) || len(c.job.Job.Binaries) == 0 {
		return result, err
	}
	c.job.Job.Stdin = bytes.NewReader(data)
	return c.job.Run(ctx, runner.PlainInputs([]string{path}))
}
