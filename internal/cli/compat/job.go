package compat

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// toolJob is the job that the command line of a compatibility command is translated into.
type toolJob struct {
	runner.Runner
	tool  Tool
	name  string
	flags *toolflags.Set
	// release is the version suffix of the program's name, or zero.
	release  int
	warnings harness.Warnings
	// written is the format that chooseWriterBy has chosen, if any.
	written string
	// result is that of convert.
	result *converters.Result
}

// convert does a job that writes a profile.
func (j *toolJob) convert(ctx context.Context, inputs []converters.Input) error {
	result, err := j.Run(ctx, inputs)
	j.result = result
	result.Warnings = inLLVMWords(result, inputs)
	for i, skip := range result.Skipped {
		result.Skipped[i].Reason = j.tool.reword(skip.Reason)
	}
	if result.Written != nil && j.written != "" {
		result.Written.Format = j.written
	}
	j.PrintSummary(result, j.Quiet || err != nil)
	return err
}

// readEnvironment serves wrappers, which pass none of profconv's own flags.
func (j *toolJob) readEnvironment() (err error) {
	j.Job.For = os.Getenv("PROFCONV_FOR")
	if value := os.Getenv("PROFCONV_SKIP_DAMAGED"); value != "" {
		if j.Job.SkipDamaged, err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("PROFCONV_SKIP_DAMAGED is %q; set it to 1 or 0", value)
		}
	}
	return nil
}

// ignorePeriods returns the options of readers with which each sample weighs 1, as in all the reference tools.
func ignorePeriods() map[string]string { return map[string]string{"periods": "false"} }

const nameGCC = "set PROFCONV_FOR=gcc-N"

// writeForGCC chooses GCC's format, in the version of PROFCONV_FOR or else in a guessed one.
func (j *toolJob) writeForGCC(otherAdvice string) {
	if j.Job.To = "gcc-afdo"; j.Job.For == "" {
		j.Job.To += ":version=2"
		j.warn("gcov-version", "version 2 is a guess, and each GCC reads only one; "+otherAdvice+nameGCC)
	}
}

// addStep appends a step that serves a flag, and bears its name in errors.
func (j *toolJob) addStep(flag string, change func(context.Context, *plugins.Env, *symbolmap.Map) error) {
	j.Job.Plugins = append(j.Job.Plugins, plugins.Plugin{Name: flag, Transform: change})
	j.Job.Steps = append(j.Job.Steps, flag)
}

// addSampleStep is addStep for a flag that means something only for the sample profiles that fit.
func (j *toolJob) addSampleStep(flag, needs string, fits func(*symbolmap.Samples) bool, change func(*symbolmap.Samples)) {
	j.addStep(flag, func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
		if m.Samples.Len() > 0 && fits(&m.Samples) {
			change(&m.Samples)
		} else {
			j.warnUnused(flag[2:], needs)
		}
		return nil
	})
}

func anySamples(*symbolmap.Samples) bool { return true }

func hasContexts(s *symbolmap.Samples) bool { return s.Contexts }

// warn is for what is wrong with the command line.
func (j *toolJob) warn(code, text string) {
	j.warnings.Add(plugins.Message{Kind: plugins.WarningMessage, Key: code, Count: 1, Text: text})
}

// warnUnused names those of the flags that were given.
func (j *toolJob) warnUnused(flags, needs string) {
	for _, flag := range j.flags.Given(flags) {
		j.warn("unused-flag", flag+" has no effect, as it is only for "+needs+"; leave it out")
	}
}

// chooseWriterBy leaves the SPEC of the output open until the data are known, since the reference tools' flags
// name an encoding, whatever the kind of profile and the name of the file.
func (j *toolJob) chooseWriterBy(choose func(*symbolmap.Map) (string, error)) {
	write := func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
		text, err := choose(m)
		if err != nil {
			return err
		}
		writer, inner, err := configureBuiltin(text, env)
		if err != nil {
			return err
		}
		j.written = writer.Name
		return writer.Write(ctx, inner, m, w)
	}
	j.Job.To = "LLVM's formats"
	j.Job.Plugins = append(j.Job.Plugins, plugins.Plugin{
		Name: j.Job.To, Write: write, Holds: symbolmap.SamplesPart | indexedParts, Compilers: []string{"clang", "rustc"},
	})
}

// configureBuiltin returns the built-in plugin of a SPEC, and an environment with its options.
func configureBuiltin(text string, env *plugins.Env) (plugins.Plugin, *plugins.Env, error) {
	name, _, _ := strings.Cut(text, ":")
	all := runner.Builtin()
	p := all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == name })]
	inner, err := plugins.NewEnv(p, text, *env)
	return p, inner, err
}

// options gathers the KEY=VALUE items of a SPEC. The last value of a key counts.
type options map[string]string

func (o options) spec(name string) string {
	var items []string
	for key, value := range o {
		items = append(items, key+"="+harness.Escape(value))
	}
	slices.Sort(items)
	return name + ":" + strings.Join(items, ",")
}

// flag returns what makes a reference tool's flag set a key.
func (o options) flag(key string) func(bool) error {
	return func(on bool) error { o.set(key, on); return nil }
}

func (o options) set(key string, on bool) { o[key] = strconv.FormatBool(on) }

// opposite is flag for a key that means the opposite.
func (o options) opposite(key string) func(bool) error {
	return func(on bool) error { o.set(key, !on); return nil }
}

func (o options) text(key string) func(string) error {
	return func(value string) error {
		if o[key] = value; value == "" {
			delete(o, key)
		}
		return nil
	}
}

func (o options) number(key string) func(string) error {
	return func(value string) error {
		n, err := toolflags.ParseNumber(value)
		o[key] = strconv.FormatUint(n, 10)
		return err
	}
}

// limit is number for a flag whose -1 means no limit.
func (o options) limit(key string) func(string) error {
	return func(value string) error {
		if value == "-1" {
			delete(o, key)
			return nil
		}
		return o.number(key)(value)
	}
}
