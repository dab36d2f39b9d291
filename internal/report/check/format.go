package check

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The first LLVM that reads each feature.
const (
	firstWithProbes      = 12
	firstWithContexts    = 12
	firstFlowSensitive   = 13
	firstWithContextList = 14
	firstWithLoopEntries = 20
)

// readers returns the compilers that read a file, the usual one first.
func readers(p Profile) []string { return compiler.Readers(p.Format, p.Compilers, p.Version) }

func (v *Verdict) checkFormat(p Profile, c plugins.Compiler) {
	remedy := "convert it with --for " + cmp.Or(c.String(), "COMPILER")
	families := readers(p)
	switch {
	case p.Map.Samples.NoLines:
		v.problemf("%v", compiler.ErrNoLines)
		return
	case families == nil:
		v.problemf("no compiler reads %s; %s", p.Format, remedy)
		return
	case p.Format != compiler.PprofFormat && inflate.IsCompressed(p.File):
		v.problemf("no compiler reads a file that is compressed as a whole; decompress it")
		return
	case p.Format == compiler.SampleTextFormat && startsWithMark(p.File):
		v.problemf("no compiler reads text with a byte-order mark; %s", remedy)
		return
	}
	v.Version = p.Version
	switch {
	case c.Family != "" && !slices.Contains(families, c.Family):
		if p.Map.Parts() == symbolmap.CountersPart {
			remedy = "make a sampled profile instead"
		}
		v.problemf("%s does not read this %s file, which is for %s; %s", c, p.Format, strings.Join(families, " and "), remedy)
	case p.Format == compiler.AFDOFormat && families[0] == "gcc":
		v.checkAFDO(&p.Map.Samples, c, remedy)
	case p.Format == compiler.IndexedFormat:
		if hasHeap(p) {
			v.checkHeapVersion(p, c, remedy)
		}
		v.checkIndexed(&p.Map.Counters, c, remedy)
	case families[0] == "clang":
		v.checkSamples(p, c, remedy)
	}
}

func startsWithMark(file []byte) bool {
	return slices.ContainsFunc([]string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}, func(mark string) bool { return bytes.HasPrefix(file, []byte(mark)) })
}

func (v *Verdict) checkAFDO(s *symbolmap.Samples, gcc plugins.Compiler, remedy string) {
	switch wanted := compiler.AFDOVersion(gcc); {
	case gcc.Family == "":
		v.warnf("each GCC reads only one version of %s; add --for gcc-N to check version %d", compiler.AFDOFormat, v.Version)
	case v.Version != wanted:
		v.problemf("%s reads only version %d of %s, and the file has version %d; %s", gcc, wanted, compiler.AFDOFormat, v.Version, remedy)
	case !compiler.MatchesDiscriminators(gcc) && hasDiscriminators(s):
		v.warnf("%s misreads or skips the counts that have discriminators; %s", gcc, remedy)
	}
}

func (v *Verdict) checkIndexed(counters *symbolmap.Counters, c plugins.Compiler, remedy string) {
	frontEnd := counters.Kind&symbolmap.IRLevel == 0
	var longHashes, semicolons bool
	for f := range counters.Functions() {
		longHashes, semicolons = longHashes || f.Hash > instrprof.ShortHash, semicolons || strings.Contains(f.Name, ";")
	}
	switch {
	case !compiler.ReadsIndexed(c, v.Version):
		v.problemf("%s reads %s up to version %d, and the file has version %d; %s", c, compiler.IndexedFormat, compiler.IndexedVersion(c), v.Version, remedy)
	case counters.Kind&symbolmap.LoopEntries != 0 && c.LLVM != 0 && c.LLVM < firstWithLoopEntries:
		v.problemf("%s does not know profiles that count the entries of loops; profile a build without -pgo-instrument-loop-entries", c)
	case frontEnd && counters.Len() > 0 && c.Family == "rustc":
		v.problemf("it is a coverage profile, which rustc does not optimize with; profile a build with -Cprofile-generate")
	case frontEnd && longHashes && v.Version >= instrprof.WithShortHash:
		v.warnf("the file has version %d but the longer hashes of an older compiler, so clang will discard many functions; %s", v.Version, remedy)
	case !frontEnd && semicolons && !compiler.FindsSemicolonNames(c):
		v.warnf("%s will not find the static functions, which a later compiler named FILE;NAME; %s", c, remedy)
	}
}

func (v *Verdict) checkSamples(p Profile, c plugins.Compiler, remedy string) {
	s := &p.Map.Samples
	before := func(llvm int) bool { return c.LLVM != 0 && c.LLVM < llvm }
	switch {
	case (p.Format == compiler.ExtBinaryFormat || p.Format == compiler.SampleBinaryFormat) && !compiler.ReadsSampleVersion(c, uint64(p.Version)):
		v.problemf("%s reads only version %d of %s, and the file has version %d; %s", c, sampleprof.Version, p.Format, p.Version, remedy)
	case s.Probes && (c.Family == "rustc" || before(firstWithProbes)):
		v.problemf("%s has no pseudo probes; profile a build without them", c)
	case s.Contexts && (before(firstWithContexts) || p.Format == compiler.ExtBinaryFormat && before(firstWithContextList)):
		v.problemf("%s does not read these calling contexts; convert it with --step nest", c)
	case s.FlowSensitive && before(firstFlowSensitive):
		v.problemf("%s has no flow-sensitive discriminators; profile a build without them", c)
	case !compiler.ReadsSampledVTables(c) && (hasVTables(s) || hasFlag(p, sampleprof.SummarySection, sampleprof.SummaryVTables)):
		v.problemf("%s does not read a profile with vtables; %s", c, remedy)
	}
}

func hasVTables(samples *symbolmap.Samples) bool {
	return anySymbol(samples, func(s *symbolmap.Symbol) bool { return s.VTables() != nil })
}

func hasFlag(p Profile, kind sampleprof.SectionType, flag uint64) bool {
	sections, _ := sampleprof.Sections(p.File) // another format has none
	return slices.ContainsFunc(sections, func(s sampleprof.Section) bool { return s.Type == kind && s.Has(flag) })
}
