// Package runner is what profconv's own commands and the compatibility commands share: it gives a job
// its plugins, runs it, and prints the summary.
package runner

import (
	"context"
	"flag"
	"runtime"
	"slices"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
)

// Runner is a job, with the flags of every command that reads profiles.
type Runner struct {
	Job       converters.Job
	Correlate string
	sources   PluginSources
	Quiet     bool
	Verbose   bool
	// Wording serves a command that has other names for the settings.
	Wording Wording
}

// Declare adds the flags.
func (j *Runner) Declare(flags *pflag.FlagSet) {
	flags.StringVar(&j.Job.From, "from", "", "format of the inputs, as a `SPEC`; by default their content decides")
	flags.StringArrayVar(&j.Job.Steps, "step", nil, "a normalizing step, as a `SPEC`; repeatable, run in order")
	flags.StringArrayVar(&j.Job.Binaries, "binary", nil, "a profiled executable or library, or its debug `FILE`; repeatable")
	flags.StringArrayVar(&j.Job.DebugDirectories, "debug-file-directory", nil, "find binaries by build id in `DIR`/.build-id; repeatable")
	flags.BoolVar(&j.Job.Debuginfod, "debuginfod", false, "find binaries by build id on the servers in DEBUGINFOD_URLS")
	flags.StringVar(&j.Correlate, "correlate", "", "`SOURCE` of the names for counters-only profiles: debug-info or binary; by default whichever the binary holds")
	flags.BoolVar(&j.Job.SkipDamaged, "skip-damaged", false, "leave out damaged inputs whole, and name them")
	flags.BoolVar(&j.Job.Strict, "strict", false, "fail on any warning")
	flags.StringArrayVar(&j.Job.Allow, "allow", nil, "let --strict accept the warning with this `CODE`; repeatable")
	j.sources.Declare(flags)
	flags.IntVarP(&j.Job.Jobs, "jobs", "j", 0, "use `N` threads; by default one for each processor")
	flags.BoolVarP(&j.Quiet, "quiet", "q", false, "print no summary and no progress, only warnings and errors")
	flags.BoolVarP(&j.Verbose, "verbose", "v", false, "log each stage on standard error")
}

// PluginFiles returns the values of --plugin, which the caller may change in place.
func (j *Runner) PluginFiles() []string { return j.sources.files }

// Builtin returns all formats and steps that come with profconv.
func Builtin() []plugins.Plugin {
	return slices.Concat(formats.Builtin(), collectAfterSymbolizing(converters.Builtin()))
}

// Run does the job with the given inputs. The result is never nil.
func (j *Runner) Run(ctx context.Context, inputs []converters.Input) (*converters.Result, error) {
	job := j.Job
	job.Inputs, job.Stdout = inputs, profileOutput()
	switch j.Correlate {
	case "":
	case "debug-info", "binary":
		job.ReadOptions = map[string]string{"correlate": j.Correlate}
	default:
		return &converters.Result{}, plugins.Usagef("--correlate takes debug-info or binary, not %q", j.Correlate)
	}
	if job.Jobs > 0 && job.Jobs < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(job.Jobs) // for the collector, and for the short walks that are given no number
	}
	if err := j.checkAllowed(); err != nil {
		return &converters.Result{}, err
	}
	release, err := j.sources.supply(ctx, &job)
	if err != nil {
		// A job that is cancelled from the start still writes its report.
		failed, cancel := context.WithCancelCause(ctx)
		cancel(err)
		job.Plugins = Builtin()
		return converters.Run(failed, job)
	}
	defer release()
	if j.Verbose {
		job.Progress = startLog(job)
		defer func(start time.Time) { glog.Infof("finished in %v", time.Since(start)) }(time.Now())
	} else if !j.Quiet {
		bar := newProgressBar()
		defer bar.close()
		job.Progress = bar.update
	}
	return converters.Run(ctx, job)
}

// checkAllowed catches a misspelt code, unless a plugin may have codes of its own.
func (j *Runner) checkAllowed() error {
	for _, code := range j.Job.Allow {
		if !slices.Contains(harness.Codes(), code) && len(j.sources.files)+len(host.Find(host.SearchPath())) == 0 {
			return plugins.Usagef("--allow: there is no warning %q; give the code that a warning ends with in brackets", code)
		}
	}
	return nil
}

// startLog returns a function that logs each new stage.
func startLog(job converters.Job) func(stage string, done, total uint64) {
	_ = flag.Set("logtostderr", "true") // glog declares the flag, so this cannot fail
	glog.Infof("profconv %s: %d inputs, binaries %q, steps %q, output %q", Version(), len(job.Inputs), job.Binaries, job.Steps, job.Output)
	var current string
	return func(stage string, _, _ uint64) {
		if stage != current {
			current = stage
			glog.Infof("stage %q", stage)
		}
	}
}
