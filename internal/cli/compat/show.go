package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// profdataShow is llvm-profdata show.
type profdataShow struct {
	profdataReport
	options           llvmtext.Show
	format, debugInfo string
	onlySections      bool
	heap              heapFlags
}

const (
	counterViews = "counts text covered showcs ic-targets memop-sizes show-vtables value-cutoff list-below-cutoff " +
		"detailed-summary-cutoffs binary-ids profile-version temporal-profile-traces"
	sampleViews = "show-prof-sym-list show-sec-info-only"
)

func setUpProfdataShow(j *toolJob) action {
	s := &profdataShow{profdataReport: newProfdataReport(j), format: "text"}
	f, o := j.flags, &s.options
	s.declare()
	f.Bool(&o.AllFunctions, "all-functions", "show every function")
	f.Text(&o.Function, "function", "NAME", "show the instrumented functions with this in their names, or the sampled one of this name")
	f.Number(&o.Top, "topn", "list the N hottest functions")
	f.Bool(&o.HotList, "hot-func-list", "list the hot functions")
	f.Bool(&o.Detailed, "detailed-summary", "show the table by which compilers tell hot from cold")
	f.Func("detailed-summary-cutoffs", "N,...", "the rows of that table, in parts per million", s.addCutoffs)
	f.Bool(&o.Counts, "counts", "show counters")
	f.Bool(&o.Values[symbolmap.CallTargets], "ic-targets", "show the targets of indirect calls")
	f.Bool(&o.Values[symbolmap.MemOpSizes], "memop-sizes", "show the sizes of memory operations")
	f.Bool(&o.Values[symbolmap.VTables], "show-vtables", "show vtables")
	f.Bool(&o.Text, "text", "show functions in the text format")
	f.Bool(&o.Covered, "covered", "list only the names of the functions that ran")
	f.Bool(&o.AfterInlining, "showcs", "show the functions that were counted after inlining")
	f.Number(&o.ValueCutoff, "value-cutoff", "leave out the functions whose counters are all below N")
	f.Bool(&o.ListBelow, "list-below-cutoff", "list only those instead")
	f.Bool(&o.BuildIDs, "binary-ids", "show build ids")
	f.Bool(&o.Version, "profile-version", "show the version of the file")
	f.Bool(&o.Traces, "temporal-profile-traces", "show traces")
	f.Bool(&o.SymbolList, "show-prof-sym-list", "show the symbol list")
	f.Bool(&s.onlySections, "show-sec-info-only", "show only the sections of an ext-binary profile")
	f.Choice(&s.format, "show-format", "text|json|yaml", "json is for sample profiles, and yaml for --debug-info")
	f.Switch(&s.format, "json", "the same as --show-format=json")
	f.Text(&s.debugInfo, "debug-info", "FILE", "show the counters that this debug information describes; takes no input")
	declareWarningLimit(j)
	f.Switch(&s.kind, "memory", "show a heap profile")
	s.heap.declare(j)
	return s.run
}

func (s *profdataShow) addCutoffs(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		cutoff, err := toolflags.ParseNumber(text)
		if err != nil || cutoff >= summary.Scale {
			return fmt.Errorf("%s is not a number from 0 to 999999", textio.Excerpt(text))
		}
		s.options.Cutoffs = append(s.options.Cutoffs, cutoff)
	}
	return nil
}

func (s *profdataShow) run(ctx context.Context, args []string) (err error) {
	var text string
	switch {
	case len(args) > 1:
		return errors.New("show takes one input; merge several first")
	case s.debugInfo != "" && len(args) > 0:
		return errors.New("--debug-info takes no input; to read a profile with it, merge that first")
	case s.debugInfo != "":
		args = []string{s.debugInfo}
		text, err = s.describeProbes(ctx)
	case len(args) == 0:
		return errors.New("name an input, or a binary with --debug-info")
	case s.kind == "memory":
		return s.showHeap(ctx, args[0])
	default:
		s.warnUnused("profiled-binary "+thresholdFlags, "--memory")
		return s.showProfile(ctx, args[0])
	}
	if err != nil {
		return err
	}
	return s.print(text, args...)
}

func (s *profdataShow) showProfile(ctx context.Context, path string) error {
	// A profile with only counters has no functions to show, but it has the ids of its binaries.
	s.Job.ReadOptions = map[string]string{"uncorrelated": "true"}
	s.discriminators.addStep(s.toolJob, false)
	switch profile, err := s.load(ctx, path); {
	case err != nil:
		return err
	case s.format == "yaml":
		return errors.New("YAML output is not supported for profiles, only for --debug-info")
	case profile.samples != nil:
		return s.showSamples(ctx, profile, path)
	case s.format == "json":
		return errors.New("JSON output is not supported for instr profiles; use profconv show --json")
	default:
		s.warnUnused(sampleViews, sampleProfile)
		return s.print(llvmtext.Counters(profile.counters, s.options), path)
	}
}

func (s *profdataShow) showSamples(ctx context.Context, profile loaded, path string) error {
	s.warnUnused(counterViews, instrumented)
	switch {
	case s.onlySections:
		if profile.sections == "" {
			s.warnUnused("show-sec-info-only", extBinary)
		}
		return s.print(profile.sections, path)
	case s.format == "json" && s.options.Function != "" && !s.options.AllFunctions:
		return errors.New("the JSON format is supported only when all functions are to be printed; leave out --function")
	}
	return s.stream(func(w io.Writer) (err error) {
		if s.format == "json" {
			err = textio.WriteJSON(w, llvmtext.SamplesJSON(profile.samples))
		} else {
			err = llvmtext.WriteSampleFunctions(ctx, w, profile.samples, s.options)
		}
		if err == nil {
			_, err = io.WriteString(w, llvmtext.SampleSummary(profile.samples, s.options))
		}
		return err
	}, path)
}

func (s *profdataShow) describeProbes(ctx context.Context) (string, error) {
	s.warnUnused(counterViews+" all-functions function topn hot-func-list show-sec-info-only", "profiles")
	env, err := s.BinaryEnv()
	if err != nil {
		return "", err
	}
	env.Report = s.warnings.Add
	switch s.format {
	case "json":
		return "", errors.New("JSON output is not supported for debug info correlation; use --show-format=yaml")
	case "yaml":
		var text strings.Builder
		err := correlate.WriteYAML(ctx, &env.Env, s.debugInfo, &text)
		return text.String(), err
	}
	return s.countProbes(ctx, &env.Env)
}

func (s *profdataShow) countProbes(ctx context.Context, env *plugins.Env) (string, error) {
	probes, err := correlate.Probes(ctx, env, s.debugInfo)
	if err != nil {
		return "", err
	}
	var lines []string
	if s.options.SymbolList {
		for _, probe := range probes {
			lines = append(lines, textio.Printable(probe.FunctionName)+"\n")
		}
		slices.Sort(lines)
		lines = slices.Compact(lines)
	}
	if s.options.Detailed {
		f, err := objfile.Open(s.debugInfo)
		if err != nil {
			return "", err
		}
		defer f.Close()
		if section := f.Section("__llvm_prf_cnts"); section != nil {
			lines = append(lines, fmt.Sprintf("Counters section size: 0x%X bytes\n", section.Size))
		}
	}
	return strings.Join(lines, "") + fmt.Sprintf("Found %d functions\n", len(probes)), nil
}
