package compat

import (
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// profgen is llvm-profgen.
type profgen struct {
	*toolJob
	perfData, perfScript, unsymbolized string
	pid                                string
	binary, debugBinary, encoding      string
	skipSymbolization, noStacks        bool
	nest, copyToBase, trimCold         bool
	cold                               *coldThreshold
	symbolize, ranges, extended        options
}

// symbolizeFlags are those that --skip-symbolization leaves nothing to do.
const symbolizeFlags = "format use-md5 dwp use-dwarf-correlation fill-zero-for-all-funcs update-total-samples populate-profile-symbol-list " +
	"trim-cold-profile csspgo-preinliner gen-cs-nested-profile generate-merged-base-profiles compress-recursion csprof-max-context-depth " +
	"csprof-max-unsymbolized-context-depth csprof-merge-cold-context csprof-max-cold-context-depth infer-missing-frames"

func setUpProfgen(j *toolJob) action {
	p := &profgen{toolJob: j, nest: true, symbolize: options{}, ranges: options{}, extended: options{}}
	f := j.flags
	f.Text(&p.perfData, "perfdata pd", "FILE", "the recording, as perf record wrote it")
	f.Text(&p.perfScript, "perfscript ps", "FILE", "the recording, as perf script printed it")
	f.Text(&p.unsymbolized, "unsymbolized-profile up", "FILE", "the recording, as --skip-symbolization wrote it")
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
	f.BoolFunc("use-dwarf-correlation", "count by line though the binary has pseudo probes", p.symbolize.opposite("probes"))
	f.BoolFunc("fill-zero-for-all-funcs", "give every function counts of zero", p.symbolize.flag("zero-all"))
	f.BoolFunc("update-total-samples", "make each total the sum of the counts under it", p.symbolize.flag("sum-totals"))
	f.BoolFunc("populate-profile-symbol-list", "list all functions of the binary", p.symbolize.flag("symbol-list"))
	f.Bool(&p.trimCold, "trim-cold-profile", "drop cold functions")
	p.cold = declareColdThreshold(f)
	f.Bool(&j.Verbose, "show-detailed-warning", "log each stage; the summary always accounts for what was dropped")
	p.declareContextFlags()
	p.declareRefusals()
	return p.run
}

func (p *profgen) declareContextFlags() {
	f, o := p.flags, p.symbolize
	f.Bool(&p.noStacks, "ignore-stack-samples", "make no calling contexts")
	f.BoolFunc("csspgo-preinliner", "keep only the contexts that a compiler would inline; the default", o.flag("preinline"))
	f.Bool(&p.nest, "gen-cs-nested-profile", "write contexts as inline trees; the default")
	f.Bool(&p.copyToBase, "generate-merged-base-profiles", "when nesting, also add each context to the function of its name")
	f.Func("compress-recursion", "N", "fold repeats of up to N frames; -1 is no limit", o.limit("compress-recursion"))
	f.Func("csprof-max-context-depth", "N", "keep N callers in a context; -1 is all", o.limit("context-depth"))
	f.Func("csprof-max-unsymbolized-context-depth", "N", "keep N frames of a call stack; -1 is all", o.limit("stack-depth"))
	f.BoolFunc("csprof-merge-cold-context", "merge cold contexts", o.flag("merge-cold"))
	f.Func("csprof-max-cold-context-depth", "N", "keep N frames of a cold context", o.number("cold-depth"))
	f.BoolFunc("infer-missing-frames", "restore the frames that tail calls removed; the default", o.flag("tail-calls"))
}

func (p *profgen) declareRefusals() {
	f := p.flags
	f.Refuse("llvm-sample-profile=", "the pre-inliner runs only on recordings; llvm-profdata merge nests and trims profiles")
	f.Refuse("data-access-perftrace=", "vtables are not counted from data accesses")
	f.Refuse("use-first-loadable-segment-as-base", "offsets count from the executable segment; --use-offset=0 gives addresses")
	f.Refuse("load-function-from-symbol=false", "symbols always complete the debug information of a binary with probes")
	f.Refuse("show-disassembly-only disassemble-functions= show-source-locations show-canonical-fname show-pseudo-probe show-mmap-events",
		"nothing is listed; use llvm-objdump, perf script or profconv show")
	f.Refuse("show-density profile-density-threshold= profile-density-cutoff-hot=", "density is not computed; profconv check judges a profile")
	f.Refuse("max-search-depth=", "the search for tail calls has no limit to set")
	f.Refuse("use-context-cost-for-preinliner=false csspgo-replay-preinline mark-all-context-preinlined csspgo-preinliner-multiplier-for-previous-inlining= "+
		"sample-profile-hot-inline-threshold= sample-profile-cold-inline-threshold= profile-summary-cutoff-hot= profile-summary-hot-count=",
		"the pre-inliner has LLVM's default settings")
}

func (p *profgen) run(ctx context.Context, _ []string) error {
	var paths []string
	for from, path := range map[string]string{"perf": p.perfData, "perf-script": p.perfScript, p.ranges.spec("unsymbolized"): p.unsymbolized} {
		if path != "" {
			p.Job.From, paths = from, append(paths, path)
		}
	}
	switch {
	case len(paths) != 1:
		return errors.New("give exactly one of --perfdata, --perfscript and --unsymbolized-profile")
	case p.binary == "":
		return errors.New("name the profiled binary with --binary")
	case p.Job.Output == "":
		return errors.New("name the output with --output")
	}
	if p.Job.Binaries = []string{p.binary}; p.debugBinary != "" {
		p.Job.Binaries = append(p.Job.Binaries, p.debugBinary)
	}
	if p.Job.ReadOptions = ignorePeriods(); p.noStacks {
		p.Job.ReadOptions["stacks"] = "false"
	}
	if p.pid != "" {
		p.Job.ReadOptions["pid"] = p.pid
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
	return p.convert(ctx, runner.PlainInputs(paths))
}

func (p *profgen) warnOfUnusedFlags() {
	if p.skipSymbolization {
		p.warnUnused(symbolizeFlags, "a profile that is symbolized")
	} else if !isExtended(p.encoding) {
		p.warnUnused("use-md5", extBinary)
	}
	if !p.skipSymbolization && p.unsymbolized == "" {
		p.warnUnused("use-offset", "--skip-symbolization and --unsymbolized-profile")
	}
	if p.unsymbolized != "" {
		p.warnUnused("pid", "--perfdata and --perfscript")
	}
	if !p.trimCold {
		p.warnUnused(coldFlags, "--trim-cold-profile")
	}
	if !p.nest {
		p.warnUnused("generate-merged-base-profiles", "--gen-cs-nested-profile")
	}
}

func (p *profgen) addSteps() {
	nestLater := p.nest && (p.trimCold || p.copyToBase)
	p.symbolize.set("nest", p.nest && !nestLater)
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
}

// trim follows the reference tool: a context must be hot to stay, unless the pre-inliner has chosen it.
func (p *profgen) trim(s *symbolmap.Samples) {
	if !s.Contexts {
		dropBelow(s, p.cold.of(s))
		return
	}
	hot := countAtCutoff(s, summary.HotCutoff)
	s.Delete(func(root symbolmap.Root) bool { return root.Total < hot && (!s.PreInlined || len(root.Callers) == 0) })
}
