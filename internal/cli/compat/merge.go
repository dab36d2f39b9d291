package compat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	noMemProf     = "MemProf heap profiles are not read"
	noPassChoice  = "the discriminators of all passes are kept"
	withContexts  = "sample profiles with calling contexts"
	instrumented  = "instrumented profiles"
	extBinary     = "ext-binary sample profiles"
	sampleProfile = "sample profiles"
)

// profdataMerge is llvm-profdata merge.
type profdataMerge struct {
	*toolJob
	inputs                        runner.Inputs
	kind, encoding, failureMode   string
	threads                       uint64
	listInputs                    bool
	debugInfo, binaryFile         string
	renames, keep, drop           string
	sparse, previousVersion       bool
	layout                        string
	mergeCold, trimCold           bool
	copyToBase, dropSymbolList    bool
	coldFrames, sizeLimit         uint64
	cold                          *coldThreshold
	counterOptions, sampleOptions options
}

func setUpProfdataMerge(j *toolJob) action {
	m := &profdataMerge{toolJob: j, coldFrames: 1, counterOptions: options{}, sampleOptions: options{}}
	j.Job.Output, j.Quiet, m.inputs.WholeWeights = "-", true, true
	f := j.flags
	f.Text(&j.Job.Output, "output o", "FILE", "where to write; by default standard output")
	f.List(&m.inputs.Lists, "input-files f", "LIST", "read inputs from a list, one FILE or N,FILE on each line")
	f.List(&m.inputs.Weighted, "weighted-input", "N,FILE", "an input whose counts are multiplied")
	f.Bool(&m.listInputs, "dump-input-file-list", "print the inputs with their weights, and merge nothing")
	f.Choice(&m.failureMode, "failure-mode", "any|all|warn", "with all and warn, damaged inputs are left out")
	f.Number(&m.threads, "num-threads j", "the number of threads; by default one for each processor")
	declareKind(j, &m.kind)
	f.Switch(&m.encoding, "extbinary", "write an indexed or an ext-binary profile; the default")
	f.Switch(&m.encoding, "binary", "write an indexed or a plain binary profile")
	f.Switch(&m.encoding, "text", "write text")
	f.Switch(&m.encoding, "gcc", "write a sample profile for GCC")
	f.Text(&m.renames, "remapping-file r", "FILE", "rename functions by a table of old and new names")
	f.Text(&m.keep, "function", "PATTERN", "keep only the functions that match")
	f.Text(&m.drop, "no-function", "PATTERN", "drop the functions that match")
	m.declareCounterFlags()
	m.declareSampleFlags()
	return m.run
}

func declareKind(j *toolJob, kind *string) {
	j.flags.Switch(kind, "instr", "insist on instrumented profiles; by default the content decides")
	j.flags.Switch(kind, "sample", "insist on sample profiles")
}

// declareWarningLimit has nothing to set: all occurrences of a warning make one line, which is within any limit.
func declareWarningLimit(j *toolJob) {
	j.flags.Number(new(uint64), "max-debug-info-correlation-warnings", "any limit is met, as each kind of warning takes one line")
}

func (m *profdataMerge) declareCounterFlags() {
	f := m.flags
	f.Bool(&m.sparse, "sparse", "drop the instrumented functions that never ran")
	f.Bool(&m.previousVersion, "write-prev-version", "write indexed version 11")
	f.Text(&m.debugInfo, "debug-info", "FILE", "correlate raw profiles with this debug information")
	f.Text(&m.binaryFile, "binary-file", "FILE", "correlate raw profiles with this unstripped binary")
	f.Bool(&m.Job.Debuginfod, "debuginfod", "find binaries by build id on the servers in DEBUGINFOD_URLS")
	f.List(&m.Job.DebugDirectories, "debug-file-directory", "DIR", "find binaries by build id in DIR/.build-id")
	f.Choice(&m.Correlate, "correlate", "debug-info|binary|", "what to correlate with in a binary that is found by build id")
	declareWarningLimit(m.toolJob)
	f.Func("temporal-profile-trace-reservoir-size", "N", "how many traces to keep", m.counterOptions.number("max-traces"))
	f.Func("temporal-profile-max-trace-length", "N", "how many functions to keep of a trace", m.counterOptions.number("max-trace-length"))
	f.Refuse("keep-vtable-symbols=false", "the names of vtables are always kept")
	f.Refuse("profiled-binary= memprof-version= memprof-full-schema memprof-random-hotness memprof-random-hotness-seed=", noMemProf)
	f.Refuse("supplement-instr-with-sample= zero-counter-threshold= suppl-min-size-threshold= instr-prof-cold-threshold=",
		"instrumented profiles are not mixed with samples")
}

func (m *profdataMerge) declareSampleFlags() {
	f := m.flags
	f.BoolFunc("compress-all-sections", "compress an ext-binary profile", m.sampleOptions.flag("compress"))
	f.BoolFunc("use-md5", "store the MD5 of each name in an ext-binary profile", m.sampleOptions.flag("md5"))
	f.BoolFunc("gen-partial-profile", "mark an ext-binary profile as partial", m.sampleOptions.flag("partial"))
	f.BoolFunc("split-layout", "split an ext-binary profile for ThinLTO", m.sampleOptions.flag("split"))
	f.Func("prof-sym-list", "FILE", "add these names to the symbol list of an ext-binary profile", m.sampleOptions.text("symbol-list-file"))
	f.Bool(&m.dropSymbolList, "drop-profile-symbol-list", "drop the symbol lists of the inputs")
	f.Number(&m.sizeLimit, "output-size-limit", "drop the coldest functions until a binary sample profile has at most N bytes")
	f.Choice(&m.layout, "convert-sample-profile-layout", "nest|flat", "turn contexts into inline trees, or both into plain functions")
	f.Bool(&m.copyToBase, "generate-merged-base-profiles", "when nesting, also add each context to the function of its name")
	f.Bool(&m.mergeCold, "sample-merge-cold-context", "shorten cold contexts, and sum them")
	f.Number(&m.coldFrames, "sample-frame-depth-for-cold-context", "how many frames stay of such a context; by default 1")
	f.Bool(&m.trimCold, "sample-trim-cold-context", "drop cold contexts")
	m.cold = declareColdThreshold(f)
	f.Refuse("fs-discriminator-pass=", noPassChoice)
	f.Refuse("extbinary-write-vtable-type-prof", "counts of vtables in sample profiles are not kept")
}

func (m *profdataMerge) run(ctx context.Context, args []string) error {
	inputs, err := m.inputs.Collect(args)
	switch {
	case err != nil:
		return err
	case len(inputs) == 0:
		return errors.New("no input files specified; name a file, a folder or a list with -f")
	case m.listInputs:
		return listInputs(inputs)
	case m.sizeLimit > 0 && (m.encoding == "text" || m.encoding == "gcc"):
		return fmt.Errorf("--output-size-limit does not go with --%s; write --extbinary or --binary", m.encoding)
	}
	if err := errors.Join(m.readEnvironment(), m.chooseCorrelation()); err != nil {
		return err
	}
	if m.failureMode != "" {
		m.Job.SkipDamaged = m.failureMode != "any"
	}
	m.Job.Keep = m.inputs.Lists
	m.Job.Jobs = int(min(m.threads, math.MaxInt16))
	if err := m.addSteps(); err != nil {
		return err
	}
	if m.encoding == "gcc" {
		m.writeForGCC("")
		m.addStep("--gcc", func(_ context.Context, _ *plugins.Env, profile *symbolmap.Map) error { return m.review(profile) })
	} else {
		m.chooseWriterBy(m.chooseWriter)
	}
	return m.convert(ctx, inputs)
}

// chooseCorrelation refuses what the reference tool refuses, in its words, though a job could take all sources at once.
func (m *profdataMerge) chooseCorrelation() error {
	inFolders := len(m.Job.DebugDirectories) > 0
	byBuildID, problem := m.Job.Debuginfod || inFolders, ""
	switch {
	case m.debugInfo != "" && (m.binaryFile != "" || byBuildID):
		problem = "only one of -debug-info, -binary-file, -debuginfod or -debug-file-directory"
	case m.binaryFile != "" && byBuildID:
		problem = "only one of -binary-file, -debuginfod or -debug-file-directory"
	case m.Job.Debuginfod && m.Correlate == "":
		problem = "--correlate when --debuginfod is provided"
	case inFolders && m.Correlate == "":
		problem = "--correlate when --debug-file-directory is provided"
	case !byBuildID && m.Correlate != "":
		problem = "--debuginfod or --debug-file-directory when --correlate is provided"
	case m.debugInfo != "":
		m.Job.Binaries, m.Correlate = []string{m.debugInfo}, "debug-info"
	case m.binaryFile != "":
		m.Job.Binaries, m.Correlate = []string{m.binaryFile}, "binary"
	}
	if problem != "" {
		return errors.New("Expected " + problem)
	}
	return nil
}

func (m *profdataMerge) addSteps() error {
	if m.renames != "" {
		m.Job.Steps = append(m.Job.Steps, "rename:file="+harness.Escape(m.renames))
	}
	m.addLayoutSteps()
	if err := errors.Join(m.addFilter("--function", m.keep, true), m.addFilter("--no-function", m.drop, false)); err != nil {
		return err
	}
	if m.dropSymbolList {
		m.addSampleStep("--drop-profile-symbol-list", sampleProfile, anySamples, func(s *symbolmap.Samples) { s.Unlist(func(string) bool { return true }) })
	}
	if m.sparse {
		m.addBuiltinStep("--sparse", "sparse", symbolmap.CountersPart, instrumented)
	}
	if m.sizeLimit > 0 {
		m.addBuiltinStep("--output-size-limit", fmt.Sprint("trim:size=", m.sizeLimit), symbolmap.SamplesPart, sampleProfile)
	}
	return nil
}

func (m *profdataMerge) addLayoutSteps() {
	switch {
	case m.mergeCold:
		m.addSampleStep("--sample-merge-cold-context", withContexts, hasContexts, func(s *symbolmap.Samples) {
			mergeColdContexts(s, m.cold.of(s), m.coldFrames, m.trimCold)
		})
	case m.trimCold:
		m.addSampleStep("--sample-trim-cold-context", withContexts, hasContexts, func(s *symbolmap.Samples) { dropBelow(s, m.cold.of(s)) })
	}
	switch m.layout {
	case "nest":
		m.addSampleStep("--convert-sample-profile-layout", withContexts, hasContexts, func(s *symbolmap.Samples) { layout.Nest(s, m.copyToBase) })
	case "flat":
		m.addBuiltinStep("--convert-sample-profile-layout", "flatten", symbolmap.SamplesPart, sampleProfile)
	}
}

// addBuiltinStep lets a flag stand for a step, if the profile is of the kind that the reference tool applies the flag to.
func (m *profdataMerge) addBuiltinStep(flag, text string, part symbolmap.Parts, needs string) {
	m.addStep(flag, func(ctx context.Context, env *plugins.Env, profile *symbolmap.Map) error {
		if profile.Parts()&part == 0 {
			m.warnUnused(flag[2:], needs)
			return nil
		}
		step, env, err := configureBuiltin(text, env)
		if err != nil {
			return err
		}
		return step.Transform(ctx, env, profile)
	})
}

// addFilter does not use the step filter, which also tries demangled names and takes a context by its last function.
func (m *profdataMerge) addFilter(flag, text string, keep bool) error {
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	hashed := symbolmap.NameOfGUID(symbolmap.GUID(text))
	m.addStep(flag, func(_ context.Context, _ *plugins.Env, profile *symbolmap.Map) error {
		profile.Counters.Delete(func(f *symbolmap.Function) bool { return pattern.MatchString(f.Name) != keep })
		profile.Samples.Delete(func(root symbolmap.Root) bool {
			return (root.Name() == hashed || pattern.MatchString(names.StyleOf(false).Context(root.Callers, root.Name()))) != keep
		})
		return nil
	})
	return nil
}

// checkKind holds a profile to --instr or --sample.
func checkKind(kind string, profile *symbolmap.Map) error {
	switch counted := profile.Parts()&symbolmap.CountersPart != 0; {
	case mix.BothKinds(profile.Parts()):
		return errors.New("some inputs are instrumented and others sampled, which do not mix; merge them separately")
	case counted && kind == "sample":
		return errors.New("the input is an instrumented profile; leave out --sample")
	case !counted && kind == "instr":
		return errors.New("the input is a sample profile; leave out --instr")
	}
	return nil
}

// review checks the kind of the profile, and warns of the flags that neither a step nor its writer takes.
func (m *profdataMerge) review(profile *symbolmap.Map) error {
	counted := profile.Parts() == symbolmap.CountersPart
	if !counted {
		m.warnUnused("temporal-profile-trace-reservoir-size temporal-profile-max-trace-length", instrumented)
	}
	if !counted || m.encoding == "text" {
		m.warnUnused("write-prev-version", "indexed profiles")
	}
	if counted || !isExtended(m.encoding) {
		m.warnUnused("compress-all-sections use-md5 gen-partial-profile split-layout prof-sym-list", extBinary)
	}
	if !m.mergeCold {
		m.warnUnused("sample-frame-depth-for-cold-context", "--sample-merge-cold-context")
	}
	if !m.mergeCold && !m.trimCold {
		m.warnUnused(coldFlags, "merging and trimming cold contexts")
	}
	if m.layout != "nest" {
		m.warnUnused("generate-merged-base-profiles", "--convert-sample-profile-layout=nest")
	}
	return checkKind(m.kind, profile)
}

func (m *profdataMerge) chooseWriter(profile *symbolmap.Map) (string, error) {
	if err := m.review(profile); err != nil {
		return "", err
	}
	switch {
	case profile.Parts() != symbolmap.CountersPart:
		return sampleSpec(m.encoding, m.sampleOptions), nil
	case m.encoding == "text":
		return m.counterOptions.spec("instr-text"), nil
	case m.previousVersion:
		m.counterOptions["version"] = strconv.Itoa(instrprof.WithBitmaps)
	case m.release != 0 && m.Job.For == "":
		m.counterOptions["version"] = fmt.Sprint(max(compiler.IndexedVersion(plugins.Compiler{LLVM: m.release}), instrprof.OldestWritten))
	}
	return m.counterOptions.spec("instr-indexed"), nil
}

func isExtended(encoding string) bool { return encoding == "" || encoding == "extbinary" }

// sampleSpec returns the SPEC for one of LLVM's names of an encoding. Only ext-binary, the default, has options.
func sampleSpec(encoding string, extended options) string {
	if isExtended(encoding) {
		return extended.spec("sample-extbinary")
	}
	return "sample-" + encoding
}

func listInputs(inputs []converters.Input) error {
	var text strings.Builder
	for _, input := range inputs {
		list := func(path string) { fmt.Fprintf(&text, "%d,%s\n", max(input.Weight, 1), textio.Printable(path)) }
		info, err := os.Stat(input.Path)
		switch {
		case input.Path == "-" || err == nil && !info.IsDir():
			list(input.Path)
			continue
		case err == nil:
			err = filepath.WalkDir(input.Path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					list(path)
				}
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", input.Path, fileio.Cause(err))
		}
	}
	return runner.PrintText(text.String())
}
