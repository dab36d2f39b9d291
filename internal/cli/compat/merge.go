package compat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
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
	cold                          *threshold
	counterOptions, sampleOptions options
	heap                          heapMerge
	discriminators                discriminatorFlags
	supplement                    string
	thresholds                    options
	noVTableNames                 bool
	// sampled outlasts the steps, which may leave no function to tell the kind by.
	sampled bool
}

func setUpProfdataMerge(j *toolJob) action {
	m := &profdataMerge{toolJob: j, coldFrames: 1, counterOptions: options{}, sampleOptions: options{}, thresholds: options{}}
	j.Job.AllowEmpty = true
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
	f.BoolFunc("keep-vtable-symbols", "write the names of vtables to an indexed profile; the default", func(on bool) error { m.noVTableNames = !on; return nil })
	m.heap.declare(m.toolJob)
	f.Text(&m.supplement, "supplement-instr-with-sample", "FILE", "warm up the functions that this sample profile finds busy")
	f.Func("instr-prof-cold-threshold", "N", "supplement only functions with no counter above N", m.thresholds.number("cold"))
	f.Func("suppl-min-size-threshold", "N", "supplement only functions with at least N counters; by default 10", m.thresholds.number("min-counters"))
	f.Func("zero-counter-threshold", "SHARE", "with more zeros, a function is marked instead of scaled; by default 0.7", m.thresholds.text("zero-share"))
}

func (m *profdataMerge) declareSampleFlags() {
	f := m.flags
	f.BoolFunc("compress-all-sections", "compress an ext-binary profile", m.sampleOptions.flag("compress"))
	f.BoolFunc("use-md5", "store the MD5 of each name in an ext-binary profile", m.sampleOptions.flag("md5"))
	f.BoolFunc("gen-partial-profile", "mark an ext-binary profile as partial", m.sampleOptions.flag("partial"))
	f.BoolFunc("split-layout", "split an ext-binary profile for ThinLTO, or mark the flat functions of a text", m.sampleOptions.flag("split"))
	f.Func("prof-sym-list", "FILE", "add these names to the symbol list of an ext-binary profile", m.sampleOptions.text("symbol-list-file"))
	f.Bool(&m.dropSymbolList, "drop-profile-symbol-list", "drop the symbol lists of the inputs")
	f.Number(&m.sizeLimit, "output-size-limit", "drop the coldest functions until a sample profile has at most N bytes")
	f.Choice(&m.layout, "convert-sample-profile-layout", "nest|flat", "turn contexts into inline trees, or both into plain functions")
	f.Bool(&m.copyToBase, "generate-merged-base-profiles", "when nesting, also add each context to the function of its name")
	f.Bool(&m.mergeCold, "sample-merge-cold-context", "shorten cold contexts, and sum them")
	f.Number(&m.coldFrames, "sample-frame-depth-for-cold-context", "how many frames stay of such a context; by default 1")
	f.Bool(&m.trimCold, "sample-trim-cold-context", "drop cold contexts")
	m.cold = declareColdThreshold(f)
	m.discriminators.declare(m.toolJob)
	f.Func("sample-profile-format-version", "N", "the version of an ext-binary profile: 103, or 104 for LLVM 23", m.sampleOptions.number("version"))
	f.BoolFunc("extbinary-write-vtable-type-prof", "write the counts of vtables to an ext-binary profile", m.sampleOptions.flag("vtables"))
}

func (m *profdataMerge) run(ctx context.Context, args []string) error {
	inputs, err := m.inputs.Collect(args)
	switch {
	case err != nil:
		return err
	case len(inputs) == 0:
		return errors.New("no input files specified. See llvm-profdata merge -help, and name a file, a directory or a list with -f")
	case m.listInputs:
		return listInputs(inputs)
	case m.supplement != "" && (m.kind == "sample" || m.encoding == "gcc"):
		return errors.New("--supplement-instr-with-sample writes an instrumented profile; leave out --sample and --gcc")
	case m.supplement != "":
		inputs = append(inputs, converters.Input{Path: m.supplement})
	}
	if err := errors.Join(m.readEnvironment(), m.chooseCorrelation()); err != nil {
		return err
	}
	if m.failureMode != "" {
		m.Job.SkipDamaged, m.Job.AllowAllDamaged = m.failureMode != "any", m.failureMode == "warn"
	}
	if m.flags.Has("profiled-binary") {
		if err := m.checkHeapBinaries(inputs...); err != nil {
			return err
		}
	}
	if m.Job.Keep = m.inputs.Lists; m.supplement != "" {
		m.Job.Keep = append(m.Job.Keep, m.supplement)
	}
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
	return m.blameInput(m.convert(ctx, inputs))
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
		m.Job.Binaries, m.Correlate = append(m.Job.Binaries, m.debugInfo), "debug-info"
	case m.binaryFile != "":
		m.Job.Binaries, m.Correlate = append(m.Job.Binaries, m.binaryFile), "binary"
	}
	if problem != "" {
		return errors.New("Expected " + problem)
	}
	return nil
}

// indexedParts are those of what llvm-profdata calls an instrumented profile.
const indexedParts = symbolmap.CountersPart | symbolmap.HeapPart

// checkKind holds a profile to --instr or --sample.
func checkKind(kind string, profile *symbolmap.Map) error {
	switch counted := profile.Parts()&indexedParts != 0; {
	case profile.Parts() == 0:
	case profile.Parts()&symbolmap.HeapPart != 0 && profile.Parts()&^indexedParts != 0:
		return errors.New("some inputs are heap profiles and others sampled, which do not mix; merge them separately")
	case mix.BothKinds(profile.Parts()):
		return errors.New("some inputs are instrumented and others sampled, which do not mix; merge them separately")
	case counted && kind == "sample":
		return errors.New("the input is an instrumented profile; leave out --sample")
	case !counted && kind == "instr":
		return errors.New("the input is a sample profile; leave out --instr")
	}
	return nil
}

func (m *profdataMerge) isCounted(profile *symbolmap.Map) bool {
	return profile.Parts()&^indexedParts == 0 && (profile.Parts() != 0 || !m.sampled)
}

// review checks the kind of the profile, and warns of the flags that neither a step nor its writer takes.
func (m *profdataMerge) review(profile *symbolmap.Map) error {
	counted := m.isCounted(profile)
	if counted && m.encoding == "gcc" {
		return errors.New("unknown format is specified: GCC reads no instrumented profile of LLVM; leave out --gcc")
	}
	if m.supplement == "" {
		m.warnUnused("instr-prof-cold-threshold suppl-min-size-threshold zero-counter-threshold", "--supplement-instr-with-sample")
	}
	if !counted {
		m.warnUnused("temporal-profile-trace-reservoir-size temporal-profile-max-trace-length", instrumented)
	}
	if !counted || m.encoding == "text" {
		m.warnUnused("write-prev-version", "indexed profiles")
		if m.noVTableNames {
			m.warnUnused("keep-vtable-symbols", "indexed profiles")
		}
	}
	if counted || !isExtended(m.encoding) {
		m.warnUnused("compress-all-sections use-md5 gen-partial-profile prof-sym-list sample-profile-format-version extbinary-write-vtable-type-prof", extBinary)
	}
	if counted || !isExtended(m.encoding) && m.encoding != "text" {
		m.warnUnused("split-layout", extBinary+" and those in text")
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
	m.heap.prepare(m.toolJob, profile, m.counterOptions)
	switch {
	case m.encoding == "text" && profile.Parts() == symbolmap.HeapPart:
		return m.heap.options().spec("memprof-yaml"), nil
	case m.encoding == "text" && profile.Parts() == indexedParts:
		return "", errors.New("no text holds both counters and a heap profile; leave out --text, and print the two with show --text and show --memory")
	case !m.isCounted(profile):
		return sampleSpec(m.encoding, m.sampleOptions), nil
	case m.encoding == "text":
		return m.counterOptions.spec("instr-text"), nil
	case m.previousVersion:
		m.counterOptions["version"] = strconv.Itoa(instrprof.WithBitmaps)
	case m.release != 0 && m.Job.For == "":
		m.counterOptions["version"] = fmt.Sprint(max(compiler.IndexedVersion(plugins.Compiler{LLVM: m.release}), instrprof.OldestWritten))
	}
	m.counterOptions.set("vtable-names", !m.noVTableNames)
	return m.counterOptions.spec("instr-indexed"), nil
}

func isExtended(encoding string) bool { return encoding == "" || encoding == "extbinary" }

// sampleSpec returns the SPEC for one of LLVM's names of an encoding. The options are those of ext-binary, the default.
func sampleSpec(encoding string, extended options) string {
	if isExtended(encoding) {
		return extended.spec("sample-extbinary")
	}
	if encoding == "text" && extended["split"] == "true" {
		return "sample-text:flat-marks"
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
