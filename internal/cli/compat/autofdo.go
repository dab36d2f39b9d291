package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// autoFDO is what create_llvm_prof and create_gcov have in common.
type autoFDO struct {
	*toolJob
	profile, binary string
	branches, dump  bool
	dumpCutoff      uint64
	leastShare      float64
	symbolize       options
}

func newAutoFDO(j *toolJob, binary string) *autoFDO {
	// These tools know no calling contexts.
	a := &autoFDO{toolJob: j, profile: "perf.data", binary: binary, branches: true, symbolize: options{"contexts": "false"}}
	f := j.flags
	f.Text(&a.profile, "profile", "FILE", "the recording; by default perf.data")
	f.Func("profiler", "perf|text", "the kind of recording: of perf, or the text of simpleperf inject", func(kind string) error {
		from, known := map[string]string{"perf": "", "text": "autofdo-text"}[kind]
		if j.Job.From = from; !known {
			return toolflags.Refused("the kinds of recording are perf and text")
		}
		return nil
	})
	f.Text(&a.binary, "binary", "FILE", "the profiled executable or library; by default "+binary)
	f.Bool(&a.branches, "use_lbr", "use the branch stacks, if there are any; the default")
	f.Func("sample_threshold_frac", "SHARE", "drop the functions that weigh at most this share of the profile; by default none", func(text string) (err error) {
		if a.leastShare, err = strconv.ParseFloat(text, 64); err != nil || !(a.leastShare >= 0 && a.leastShare <= 1) {
			return fmt.Errorf("%s is not a number from 0 to 1", textio.Excerpt(text))
		}
		return nil
	})
	f.Bool(&a.dump, "debug_dump", "print the symbol map on standard output")
	f.Number(&a.dumpCutoff, "dump_cutoff_percent", "leave out of it what weighs less than N percent of the heaviest function")
	return a
}

func (j *toolJob) declareGoogleFlags() {
	f := j.flags
	declareHelp(f, "help h helpfull helpshort helppackage")
	f.Func("flagfile", "FILE", "read flags from a file, one on each line", func(string) error { return errors.New("name a file") })
	f.Func("v", "N", "above 0, log each stage", func(text string) error {
		level, err := toolflags.ParseNumber(text)
		j.Verbose = level > 0
		return err
	})
	f.Func("minloglevel stderrthreshold", "N", "above 0, print only warnings and errors", func(text string) error {
		level, err := toolflags.ParseNumber(text)
		j.Quiet = level > 0
		return err
	})
	f.Bool(new(bool), "logtostderr alsologtostderr", "messages go to standard error, with or without this flag")
	f.Refuse("ignore_build_id", "a binary with another build id than the recording's gives a false profile")
	f.Refuse("cutoff_percent= max_ggc_memory=", "modules are not grouped, which no maintained compiler reads")
	f.Refuse("log_dir= log_link= logtostdout colorlogtostderr colorlogtostdout alsologtoemail= logemaillevel= logmailer= log_backtrace_at= "+
		"log_prefix log_utc_time log_year_in_prefix logbuflevel= logbufsecs= logcleansecs= logfile_mode= max_log_size= drop_log_memory "+
		"stop_logging_if_full_disk timestamp_in_logfile_name symbolize_stacktrace vmodule=", "there is no log but standard error")
	f.Refuse("fromenv= tryfromenv= undefok= helpmatch= helpon= helpxml tab_completion_word= tab_completion_columns=",
		"of the features of gflags, only --flagfile and --noFLAG exist")
}

func (a *autoFDO) addSteps() {
	if !a.branches {
		a.addStep("--use_lbr", dropBranches)
	}
	a.Job.Steps = append(a.Job.Steps, a.symbolize.spec("symbolize"))
	if a.leastShare > 0 {
		a.addStep("--sample_threshold_frac", func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
			least := a.leastShare * float64(m.Weight())
			m.Samples.Delete(func(root symbolmap.Root) bool { return float64(root.Total) <= least })
			return nil
		})
	}
	if a.dump {
		a.addStep("--debug_dump", func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
			return runner.PrintText(llvmtext.SymbolMap(&m.Samples, a.dumpCutoff))
		})
	} else {
		a.warnUnused("dump_cutoff_percent", "--debug_dump")
	}
}

func (a *autoFDO) run(ctx context.Context) error {
	a.Job.Binaries, a.Job.ReadOptions = []string{a.binary}, ignorePeriods()
	a.addSteps()
	return a.convert(ctx, runner.PlainInputs([]string{a.profile}))
}

// dropBranches leaves the sampled instructions of a recording that has branch stacks.
func dropBranches(_ context.Context, env *plugins.Env, m *symbolmap.Map) error {
	var kept symbolmap.Addresses
	var dropped uint64
	for b := range m.Addresses.Binaries() {
		_, ranges, branches := b.Totals()
		env.Tally("ranges", "left out by --use_lbr=false", ranges)
		env.Tally("branches", "left out by --use_lbr=false", branches)
		dropped |= ranges | branches
		into := kept.Binary(b.ID())
		for offset, n := range b.Hits() {
			into.AddHit(offset, n)
		}
	}
	for event := range m.Addresses.Events() {
		event.Branches, event.LoneBranches = false, false
		kept.AddEvent(event)
	}
	if dropped != 0 {
		m.Addresses = kept
	}
	return nil
}

func setUpCreateLLVMProf(j *toolJob) action {
	a := newAutoFDO(j, "a.out")
	var encoding, symbolOrder string
	var flowSensitive bool
	f := j.flags
	f.Text(&j.Job.Output, "out gcov", "FILE", "where to write")
	f.Func("format", "binary|extbinary|text|propeller", "the encoding, or Propeller's clusters; by default binary, if that can hold the profile", func(name string) error {
		if encoding = name; name != "binary" && name != "extbinary" && name != "text" && name != "propeller" {
			return toolflags.Refused("the formats are binary, extbinary, text and propeller")
		}
		return nil
	})
	f.BoolFunc("prof_sym_list", "list all functions of the binary, in extbinary", a.symbolize.flag("symbol-list"))
	f.Bool(&flowSensitive, "use_fs_discriminator", "expect flow-sensitive discriminators; the binary says whether it has them")
	f.Refuse("prefetch_hints=", "prefetch hints are not written")
	declarePropellerFlags(f, &symbolOrder)
	f.Refuse("gcov_version=", "only GCC's format has such versions; use create_gcov")
	return func(ctx context.Context, _ []string) error {
		if j.Job.Output == "" {
			return errors.New("name the output with --out")
		}
		if err := j.readEnvironment(); err != nil {
			return err
		}
		if encoding == "propeller" {
			return a.runPropeller(ctx, symbolOrder)
		}
		j.warnUnused(propellerFlags, "--format=propeller")
		j.chooseWriterBy(func(m *symbolmap.Map) (string, error) {
			s := &m.Samples
			if f.Has("use_fs_discriminator") && flowSensitive != s.FlowSensitive {
				j.warn("discriminators-differ", "--use_fs_discriminator does not fit the binary, which decides; it must agree with -mllvm -enable-fs-discriminator in the build")
			}
			if encoding == "" && (s.Probes || s.FlowSensitive || a.symbolize["symbol-list"] == "true") {
				encoding = "extbinary"
			}
			return sampleSpec(cmp.Or(encoding, "binary"), nil), nil
		})
		return a.run(ctx)
	}
}

func setUpCreateGcov(j *toolJob) action {
	a, writer := newAutoFDO(j, "data.binary"), options{}
	j.Job.Output = "fbdata.afdo"
	j.flags.Text(&j.Job.Output, "gcov", "FILE", "where to write; by default fbdata.afdo")
	j.flags.Func("gcov_version", "N", "1 for GCC up to 11, 2 for 12 to 15, 3 from 16 on; by default PROFCONV_FOR decides, else 2", func(text string) error {
		switch n, err := toolflags.ParseNumber(text); {
		case err == nil && n == compiler.LegacyAFDO:
			writer["version"] = "legacy"
		case err == nil && 1 <= n && n <= 3:
			writer["version"] = fmt.Sprint(n)
		default:
			return fmt.Errorf("%s is not 1, 2, 3 or %#x", textio.Excerpt(text), compiler.LegacyAFDO)
		}
		return nil
	})
	return func(ctx context.Context, _ []string) error {
		if err := j.readEnvironment(); err != nil {
			return err
		}
		const advice = "give -gcov_version=1 for GCC up to 11, 2 for 12 to 15 or 3 from 16 on, or "
		switch j.Job.To = writer.spec("gcc-afdo"); writer["version"] {
		case "legacy":
			j.warn("gcov-version", "no GCC reads this version; "+advice+nameGCC)
		case "":
			j.writeForGCC(advice)
		}
		return a.run(ctx)
	}
}
