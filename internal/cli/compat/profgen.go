package compat

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// profgen is llvm-profgen.
type profgen struct {
	*toolJob
	perfData, perfScript, unsymbolized string
	profile, pid                       string
	binary, debugBinary, encoding      string
	skipSymbolization                  bool
	nest, copyToBase, trimCold         bool
	markInlined                        bool
	hot, cold                          *threshold
	density                            densityFlags
	symbolize, ranges, extended        options
}

// symbolizeFlags are those that --skip-symbolization leaves nothing to do.
const symbolizeFlags = "format use-md5 fill-zero-for-all-funcs update-total-samples populate-profile-symbol-list " +
	"trim-cold-profile csspgo-preinliner gen-cs-nested-profile generate-merged-base-profiles csprof-merge-cold-context csprof-max-cold-context-depth " +
	"infer-missing-frames max-search-depth mark-all-context-preinlined data-access-perftrace show-density"

func setUpProfgen(j *toolJob) action {
	p := &profgen{toolJob: j, nest: true, symbolize: options{}, ranges: options{}, extended: options{}}
	f := j.flags
	f.Text(&p.perfData, "perfdata pd", "FILE", "the recording, as perf record wrote it")
	f.Text(&p.perfScript, "perfscript ps", "FILE", "the recording, as perf script printed it")
	f.Text(&p.unsymbolized, "unsymbolized-profile up", "FILE", "the recording, as --skip-symbolization wrote it")
	f.Text(&p.profile, "llvm-sample-profile", "FILE", "a sample profile to pre-inline, trim and nest, instead of a recording")
	f.Func("data-access-perftrace", "FILE", "count vtables from this text of perf report -D", p.symbolize.text("data-accesses"))
	f.BoolFunc("extbinary-write-vtable-type-prof", "write those counts to an ext-binary profile", p.extended.flag("vtables"))
	f.Func("pid", "N", "count only this process", func(value string) error {
		pid, err := toolflags.ParseNumber(value)
		p.pid = fmt.Sprint(pid)
		return err
	})
	f.Text(&p.binary, "binary", "FILE", "the profiled executable or library")
	f.Text(&p.debugBinary, "debug-binary", "FILE", "its debug file")
	f.Func("dwp", "FILE", "its package of split debug information", p.symbolize.text("dwp"))
	f.Bool(new(bool), "kernel", "the binary is Linux, which is also recognised without this flag")
	f.Text(&j.Job.Output, "output o", "FILE", "where to write")
	f.Choice(&p.encoding, "format", "extbinary|binary|text|gcc", "the encoding; by default extbinary")
	f.BoolFunc("use-md5", "store the MD5 of each name in an ext-binary profile", p.extended.flag("md5"))
	f.Bool(&p.skipSymbolization, "skip-symbolization", "write ranges and branches")
	f.BoolFunc("use-offset", "ranges and branches are offsets, not addresses; the default", p.ranges.flag("offsets"))
	f.BoolFunc("use-first-loadable-segment-as-base", "offsets count from the first segment, not the executable one", p.ranges.flag("first-segment"))
	f.BoolFunc("load-function-from-symbol", "with pseudo probes, complete the debug information from symbols; the default", p.symbolize.flag("symbols"))
	f.BoolFunc("use-dwarf-correlation", "count by line though the binary has pseudo probes", p.symbolize.opposite("probes"))
	f.BoolFunc("fill-zero-for-all-funcs", "give every function counts of zero", p.symbolize.flag("zero-all"))
	f.BoolFunc("update-total-samples", "make each total the sum of the counts under it", p.symbolize.flag("sum-totals"))
	f.BoolFunc("populate-profile-symbol-list", "list all functions of the binary", p.symbolize.flag("symbol-list"))
	f.Bool(&p.trimCold, "trim-cold-profile", "drop cold functions")
	f.Bool(&p.markInlined, "mark-all-context-preinlined", "ask the compiler to inline all that the profile shows inlined")
	p.hot, p.cold = declareHotThreshold(f), declareColdThreshold(f)
	p.density.declare(j)
	f.Bool(&j.Verbose, "show-detailed-warning", "log each stage; the summary always accounts for what was dropped")
	p.declareContextFlags()
	p.declarePreinlinerFlags()
	f.Refuse("show-disassembly-only disassemble-functions= show-source-locations show-canonical-fname show-pseudo-probe show-mmap-events",
		"nothing is listed; use llvm-objdump, perf script or profconv show")
	return p.run
}

func (p *profgen) declareContextFlags() {
	f, o := p.flags, p.symbolize
	f.BoolFunc("ignore-stack-samples", "make no calling contexts", o.flag("ignore-stacks"))
	f.BoolFunc("csspgo-preinliner", "keep only the contexts that a compiler would inline; the default", o.flag("preinline"))
	f.Bool(&p.nest, "gen-cs-nested-profile", "write contexts as inline trees; the default")
	f.Bool(&p.copyToBase, "generate-merged-base-profiles", "when nesting, also add each context to the function of its name")
	f.Func("compress-recursion", "N", "fold repeats of up to N frames; -1 is no limit", o.limit("compress-recursion"))
	f.Func("csprof-max-context-depth", "N", "keep N callers in a context; -1 is all", o.limit("context-depth"))
	f.Func("csprof-max-unsymbolized-context-depth", "N", "keep N frames of a call stack; -1 is all", o.limit("stack-depth"))
	f.BoolFunc("csprof-merge-cold-context", "merge cold contexts", o.flag("merge-cold"))
	f.Func("csprof-max-cold-context-depth", "N", "keep N frames of a cold context", o.number("cold-depth"))
	f.BoolFunc("infer-missing-frames", "restore the frames that tail calls removed; the default", o.flag("tail-calls"))
	f.Func("max-search-depth", "N", "restore at most N such frames in a row", o.number("tail-call-depth"))
}

func (p *profgen) declarePreinlinerFlags() {
	f, o := p.flags, p.symbolize
	f.Func("sample-profile-hot-inline-threshold", "N", "the hottest call may inline 100 N bytes; by default 1500", o.number("hot-size"))
	f.Func("sample-profile-cold-inline-threshold", "N", "any call may inline fewer than N bytes; by default 0", o.number("cold-size"))
	f.Func("csspgo-preinliner-multiplier-for-previous-inlining", "N", "a call that was inlined may inline N times more; by default 100", o.number("inlined-factor"))
	f.Func("sample-profile-inline-growth-limit", "N", "a function may grow to N times its size; by default 12", o.number("growth"))
	f.Func("sample-profile-inline-limit-min", "N", "but to at least N bytes; by default 100", o.number("least-budget"))
	f.Func("sample-profile-inline-limit-max", "N", "and to at most N bytes; by default 50000", o.number("most-budget"))
	f.BoolFunc("use-context-cost-for-preinliner", "measure functions in bytes, not in counts; the default", o.flag("byte-sizes"))
	f.BoolFunc("csspgo-replay-preinline", "pre-inline just what the profiled build had inlined", o.flag("replay"))
}

// shareOptions gives the format unsymbolized what it has in common with the step symbolize.
func (p *profgen) shareOptions() {
	// The reference tool checks no name, and ranges only when it reads a recording.
	p.symbolize.set("renamed", true)
	p.symbolize.set("trust-ranges", p.unsymbolized != "")
	for _, key := range strings.Fields("renamed ignore-stacks probes dwp compress-recursion context-depth stack-depth tail-calls tail-call-depth") {
		if value, found := p.symbolize[key]; found {
			p.ranges[key] = value
		}
	}
	p.ranges.set("contexts", true)
}

func (p *profgen) run(ctx context.Context, _ []string) error {
	p.shareOptions()
	var paths []string
	for from, path := range map[string]string{"perf": p.perfData, "perf-script": p.perfScript, p.ranges.spec("unsymbolized"): p.unsymbolized, "": p.profile} {
		if path != "" {
			p.Job.From, paths = from, append(paths, path)
		}
	}
	switch {
	case len(paths) != 1:
		return errors.New("give exactly one of --perfdata, --perfscript, --unsymbolized-profile and --llvm-sample-profile")
	case p.skipSymbolization && p.profile != "":
		return errors.New("a sample profile is symbolized already; leave out --skip-symbolization")
	case p.binary == "":
		return errors.New("name the profiled binary with --binary")
	case p.Job.Output == "":
		return errors.New("name the output with --output")
	}
	if p.Job.Binaries = []string{p.binary}; p.debugBinary != "" {
		p.Job.Binaries = append(p.Job.Binaries, p.debugBinary)
	}
	p.Job.ReadOptions = ignorePeriods()
	if p.pid != "" {
		p.Job.ReadOptions["pid"], p.Job.ReadOptions["assume-pid"], p.symbolize["data-accesses-pid"] = p.pid, p.pid, p.pid
	}
	p.warnOfUnusedFlags()
	if err := p.readEnvironment(); err != nil {
		return err
	}
	switch {
	case p.skipSymbolization:
		p.Job.To = p.ranges.spec("unsymbolized")
	case p.encoding == "gcc":
		p.writeForGCC("")
	default:
		p.Job.To = sampleSpec(p.encoding, p.extended)
	}
	if !p.skipSymbolization {
		p.addSteps()
	}
	if err := p.convert(ctx, runner.PlainInputs(paths)); err != nil || p.skipSymbolization {
		return err
	}
	return p.density.report(p.toolJob, &p.result.Map.Samples)
}

func (p *profgen) warnOfUnusedFlags() {
	if p.skipSymbolization {
		p.warnUnused(symbolizeFlags, "a profile that is symbolized")
	} else if !isExtended(p.encoding) {
		p.warnUnused("use-md5 extbinary-write-vtable-type-prof", extBinary)
	}
	if !p.skipSymbolization && p.unsymbolized == "" {
		p.warnUnused("use-offset use-first-loadable-segment-as-base", "--skip-symbolization and --unsymbolized-profile")
	}
	if p.unsymbolized != "" || p.profile != "" {
		p.warnUnused("pid", "--perfdata and --perfscript")
	}
	if !p.nest {
		p.warnUnused("generate-merged-base-profiles", "--gen-cs-nested-profile")
	}
}

func (p *profgen) addSteps() {
	nestLater := p.nest && (p.trimCold || p.copyToBase)
	p.symbolize.set("nest", p.nest && !nestLater)
	p.symbolize.set("refine", true)
	p.hot.pass(p.symbolize)
	p.cold.pass(p.symbolize)
	p.Job.Steps = []string{p.symbolize.spec("symbolize")}
	if p.trimCold {
		p.addSampleStep("--trim-cold-profile", sampleProfile, anySamples, p.trim)
	}
	if nestLater {
		p.addStep("--gen-cs-nested-profile", func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
			if m.Samples.Contexts {
				layout.Nest(&m.Samples, p.copyToBase)
			}
			return nil
		})
	}
	if p.markInlined {
		p.addSampleStep("--mark-all-context-preinlined", sampleProfile, anySamples, markInlined)
	}
}

func markInlined(s *symbolmap.Samples) {
	s.PreInlined = true
	for root := range s.Roots() {
		for symbol := range root.Tree() {
			symbol.Attributes |= symbolmap.ShouldBeInlined
		}
	}
}

// trim follows the reference tool: a context must be hot to stay, unless the pre-inliner has chosen it.
func (p *profgen) trim(s *symbolmap.Samples) {
	if !s.Contexts {
		dropBelow(s, p.cold.of(s))
		return
	}
	hot := p.hot.of(s)
	s.Delete(func(root symbolmap.Root) bool { return root.Total < hot && (!s.PreInlined || len(root.Callers) == 0) })
}
