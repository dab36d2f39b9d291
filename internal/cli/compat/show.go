package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// profdataReport is what show, overlap and order of llvm-profdata have in common.
type profdataReport struct {
	*toolJob
	kind, output   string
	discriminators discriminatorFlags
	// filesRead has those in the directories among the inputs too.
	filesRead []string
}

func newProfdataReport(j *toolJob) profdataReport {
	j.Quiet, j.Job.AllowEmpty = true, true
	return profdataReport{toolJob: j, output: "-"}
}

func (r *profdataReport) declareOutput() {
	r.flags.Text(&r.output, "output o", "FILE", "where to write; by default standard output")
}

func (r *profdataReport) declare() {
	r.declareOutput()
	declareKind(r.toolJob, &r.kind)
	r.discriminators.declare(r.toolJob)
}

// loaded is a profile with its file. Counters is nil for a sample profile.
type loaded struct {
	samples  *symbolmap.Samples
	counters *llvmtext.Source
	sections string
}

func (r *profdataReport) load(ctx context.Context, path string) (profile loaded, err error) {
	file := &fileio.Mapped{}
	// A pipe can be read only once, and a folder is no file; both are shown in the order of names.
	if info, err := os.Stat(path); path == "-" || err == nil && info.Mode().IsRegular() {
		if file, err = r.MapInput(path); err != nil {
			return profile, err
		}
		defer file.Close()
	}
	runner.ExpectReport(path)
	result, err := r.Run(ctx, runner.PlainInputs([]string{path}))
	r.PrintSummary(result, true)
	if err != nil {
		return profile, err
	}
	for _, read := range result.Read {
		r.filesRead = append(r.filesRead, read.Inputs...)
	}
	switch m := result.Map; {
	case len(result.Read) == 0:
		err = errors.New("it is empty; profile the program again")
	case result.Read[0].Format == "memprof-raw" || result.Read[0].Format == "memprof-yaml":
		err = errors.New("it is a heap profile; see it with show --memory")
	case m.Parts().Unsymbolized() != 0:
		err = errors.New("it is a recording; see it with profconv show, or convert it first")
	case m.Parts() != 0 && m.Parts()&^indexedParts == 0, m.Parts() == 0 && strings.HasPrefix(result.Read[0].Format, "instr-"):
		profile.counters, err = llvmtext.NewSource(&m.Counters, result.Read[0].Format, file.Data), checkKind(r.kind, m)
	default:
		if profile.samples, err = &m.Samples, checkKind(r.kind, m); err == nil && sampleprof.Magic(file.Data) == sampleprof.ExtBinaryMagic {
			profile.sections, err = llvmtext.Sections(file.Data)
		}
	}
	if err != nil {
		return profile, fmt.Errorf("%s: %w", path, err)
	}
	return profile, nil
}

func (r *profdataReport) print(text string, inputs ...string) error {
	if r.output == "-" {
		return runner.PrintText(text)
	}
	return r.stream(func(w io.Writer) error { _, err := io.WriteString(w, text); return err }, inputs...)
}

// stream is print for a text that is too long to keep.
func (r *profdataReport) stream(write func(io.Writer) error, inputs ...string) error {
	if r.output == "-" {
		return fileio.Cause(write(os.Stdout))
	}
	reads := output.Reads{Inputs: slices.Concat(inputs, r.filesRead)}
	if err := output.Check("the output", r.output, reads.Occupant(r.output)); err != nil {
		if slices.ContainsFunc(inputs, fileio.SameAs(r.output)) {
			return fmt.Errorf("%w (%s: Input file name cannot be the same as the output file name!)", err, r.name)
		}
		return err
	}
	return output.Failed(r.output, fileio.Write(r.output, func(w io.Writer) error { return fileio.Cause(write(w)) }))
}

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

// profdataOverlap is llvm-profdata overlap.
type profdataOverlap struct {
	profdataReport
	options       llvmtext.Overlap
	afterInlining bool
}

func setUpProfdataOverlap(j *toolJob) action {
	o := &profdataOverlap{profdataReport: newProfdataReport(j), options: llvmtext.Overlap{ValueCutoff: math.MaxUint64}}
	o.declare()
	j.flags.Text(&o.options.Function, "function", "NAME", "list the functions with this in their names")
	j.flags.Number(&o.options.ValueCutoff, "value-cutoff", "list the functions with a count of at least N in the test profile")
	j.flags.Number(&o.options.SimilarityCutoff, "similarity-cutoff", "list the sampled functions that are less similar than N parts per million")
	j.flags.Bool(&o.afterInlining, "cs", "compare the instrumented functions that were counted after inlining")
	return o.run
}

func (o *profdataOverlap) run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("name two profiles: the base and the test")
	}
	o.options.BasePath, o.options.TestPath = args[0], args[1]
	o.discriminators.addStep(o.toolJob, false)
	base, err := o.load(ctx, args[0])
	if err != nil {
		return err
	}
	test, err := o.load(ctx, args[1])
	if err != nil {
		return err
	}
	text, err := o.compare(base, test)
	// For counters, the reference tool succeeds then, and prints nothing.
	for i, zero := range []error{overlap.ErrZeroBase, overlap.ErrZeroTest} {
		if errors.Is(err, zero) {
			o.warn("no-counts", "Sum of edge counts for profile "+args[i]+" is 0, so there is nothing to compare")
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("cannot compare %s with %s: %w", args[0], args[1], err)
	}
	return o.print(text, args...)
}

func (o *profdataOverlap) compare(base, test loaded) (string, error) {
	switch {
	case (base.samples == nil) != (test.samples == nil):
		return "", errors.New("one is instrumented and the other sampled; give two of a kind")
	case base.samples != nil:
		o.warnUnused("cs", instrumented)
		var zeros string
		for i, s := range []*symbolmap.Samples{base.samples, test.samples} {
			if overlap.SumOfCounts(s) == 0 {
				zeros += "Sum of sample counts for profile " + textio.Printable([]string{o.options.BasePath, o.options.TestPath}[i]) + " is 0.\n"
			}
		}
		if zeros != "" {
			return zeros, nil
		}
		comparison, err := overlap.CompareSamples(base.samples, test.samples)
		if err != nil {
			return "", err
		}
		return llvmtext.SampleOverlap(comparison, o.options), nil
	}
	o.warnUnused("similarity-cutoff", sampleProfile)
	comparison, err := overlap.CompareCounters(base.counters.Counters, test.counters.Counters, o.afterInlining)
	if err != nil {
		return "", err
	}
	return llvmtext.CounterOverlap(comparison, test.counters, o.options), nil
}
