package cli

import (
	"context"
	"flag"
	"slices"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/plugins"
)

// jobFlags are the flags of every command that reads profiles.
type jobFlags struct {
	job       converters.Job
	correlate string
	sources   pluginFlags
	quiet     bool
	verbose   bool
}

func (j *jobFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&j.job.From, "from", "", "format of the inputs, as a `SPEC`; by default their content decides")
	flags.StringArrayVar(&j.job.Steps, "step", nil, "a normalizing step, as a `SPEC`; repeatable, run in order")
	flags.StringArrayVar(&j.job.Binaries, "binary", nil, "a profiled executable or library, or its debug `FILE`; repeatable")
	flags.StringArrayVar(&j.job.DebugDirectories, "debug-file-directory", nil, "find binaries by build id in `DIR`/.build-id; repeatable")
	flags.BoolVar(&j.job.Debuginfod, "debuginfod", false, "find binaries by build id on the servers in DEBUGINFOD_URLS")
	flags.StringVar(&j.correlate, "correlate", "", "`SOURCE` of the names for counters-only profiles: debug-info or binary; by default whichever the binary holds")
	flags.BoolVar(&j.job.SkipDamaged, "skip-damaged", false, "leave out damaged inputs whole, and name them")
	flags.BoolVar(&j.job.Strict, "strict", false, "fail on any warning")
	j.sources.declare(flags)
	flags.IntVarP(&j.job.Jobs, "jobs", "j", 0, "use `N` threads; by default one for each processor")
	flags.BoolVarP(&j.quiet, "quiet", "q", false, "print no summary and no progress, only warnings and errors")
	flags.BoolVarP(&j.verbose, "verbose", "v", false, "log each stage on standard error")
}

func builtinPlugins() []plugins.Plugin { return slices.Concat(formats.Builtin(), converters.Builtin()) }

// run does the job with the given inputs. The result is never nil.
func (j *jobFlags) run(ctx context.Context, inputs []converters.Input) (*converters.Result, error) {
	job := j.job
	job.Inputs, job.Stdout = inputs, profileOutput()
	switch j.correlate {
	case "":
	case "debug-info", "binary":
		job.ReadOptions = map[string]string{"correlate": j.correlate}
	default:
		return &converters.Result{}, plugins.Usagef("--correlate takes debug-info or binary, not %q", j.correlate)
	}
	release, err := j.sources.supply(ctx, &job)
	if err != nil {
		return &converters.Result{}, err
	}
	defer release()
	if j.verbose {
		job.Progress = startLog(job)
		defer func(start time.Time) { glog.Infof("finished in %v", time.Since(start)) }(time.Now())
	} else if !j.quiet {
		bar := newProgressBar()
		defer bar.close()
		job.Progress = bar.update
	}
	return converters.Run(ctx, job)
}

// startLog returns a function that logs each new stage.
func startLog(job converters.Job) func(stage string, done, total uint64) {
	_ = flag.Set("logtostderr", "true") // glog declares the flag, so this cannot fail
	glog.Infof("profconv %s: %d inputs, binaries %q, steps %q, output %q", version(), len(job.Inputs), job.Binaries, job.Steps, job.Output)
	var current string
	return func(stage string, _, _ uint64) {
		if stage != current {
			current = stage
			glog.Infof("stage %q", stage)
		}
	}
}
