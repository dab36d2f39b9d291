package compat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	heapProfiles   = "heap profiles"
	thresholdFlags = "memprof-ave-lifetime-cold-threshold memprof-lifetime-access-density-cold-threshold " +
		"memprof-min-ave-lifetime-access-density-hot-threshold memprof-use-hot-hints"
)

// heapFlags are those that merge and show have in common.
type heapFlags struct {
	thresholds options
	hotHints   bool
}

func (h *heapFlags) declare(j *toolJob) {
	h.thresholds = options{"hot-density": fmt.Sprint(memprof.DefaultThresholds().HotDensity)}
	f := j.flags
	f.List(&j.Job.Binaries, "profiled-binary", "FILE", "the program of a raw heap profile; repeat it for each library")
	f.Func("memprof-ave-lifetime-cold-threshold", "SECONDS", "in a summary, the least mean lifetime of a cold context", h.thresholds.number("cold-lifetime"))
	f.Func("memprof-lifetime-access-density-cold-threshold", "X", "in a summary, the density of accesses that a cold context stays under", func(value string) error {
		if x, err := strconv.ParseFloat(value, 32); err != nil || !(x >= 0) || math.IsInf(x, 0) {
			return fmt.Errorf("%s is not a number from 0 up", textio.Excerpt(value))
		}
		return h.thresholds.text("cold-density")(value)
	})
	f.Func("memprof-min-ave-lifetime-access-density-hot-threshold", "N", "the same that a hot context exceeds", h.thresholds.number("hot-density"))
	f.Bool(&h.hotHints, "memprof-use-hot-hints", "count hot contexts in a summary")
}

func (h *heapFlags) options() options {
	given := maps.Clone(h.thresholds)
	if !h.hotHints {
		delete(given, "hot-density")
	}
	return given
}

// heapMerge is the flags of merge for heap profiles.
type heapMerge struct {
	heapFlags
	version                   string
	fullSchema, randomHotness bool
	seed                      uint64
}

func (h *heapMerge) declare(j *toolJob) {
	h.heapFlags.declare(j)
	j.flags.Func("memprof-version", "2|3|4", "the version of a heap profile; by default 3", func(value string) error {
		if h.version = value; value != "2" && value != "3" && value != "4" {
			return toolflags.Refused("only the versions 2, 3 and 4 are written; clang 19 reads 2 and 3")
		}
		return nil
	})
	j.flags.Bool(&h.fullSchema, "memprof-full-schema", "write all statistics of a heap profile")
	j.flags.Bool(&h.randomHotness, "memprof-random-hotness", "make each allocation context cold or not by chance, to test a compiler")
	j.flags.Number(&h.seed, "memprof-random-hotness-seed", "the seed for that; by default a new one")
}

// prepare adds the options of an indexed profile, and changes the profile as asked.
func (h *heapMerge) prepare(j *toolJob, profile *symbolmap.Map, indexed options) {
	if profile.Parts()&symbolmap.HeapPart == 0 {
		// Build scripts pass the version whatever they merge.
		j.warnUnused("memprof-random-hotness memprof-random-hotness-seed "+thresholdFlags, heapProfiles)
		return
	}
	maps.Copy(indexed, h.options())
	indexed.set("all-heap-fields", h.fullSchema)
	if h.version != "" {
		indexed["heap-version"] = h.version
	} else if j.release != 0 && j.Job.For == "" && compiler.HeapVersion(plugins.Compiler{LLVM: j.release}) < memprof.WithSummary {
		indexed["heap-version"] = strconv.Itoa(memprof.WithStackArray)
	}
	if h.randomHotness {
		h.randomize(profile)
	}
}

func (h *heapMerge) randomize(profile *symbolmap.Map) {
	for h.seed == 0 {
		h.seed = uint64(rand.Uint32())
	}
	fmt.Fprintln(os.Stderr, "random hotness seed =", h.seed)
	random, heap := rand.New(rand.NewPCG(h.seed, 0)), &profile.Heap
	var sites []symbolmap.HeapSite
	var changed []symbolmap.HeapStats
	heap.Delete(func(site symbolmap.HeapSite, old *symbolmap.HeapStats) bool {
		stats, lifetime := *old, math.MaxUint64*random.Uint64N(2)
		stats.Set(symbolmap.TotalLifetime, lifetime)
		stats.Set(symbolmap.TotalLifetimeAccessDensity, ^lifetime)
		sites, changed = append(sites, site), append(changed, stats)
		return true
	})
	for i, site := range sites {
		heap.Add(site, &changed[i])
	}
	profile.Settle()
}

// checkHeapBinaries finds a raw heap profile of another program, which in a sum would only lose all its frames.
func (j *toolJob) checkHeapBinaries(inputs ...converters.Input) error {
	for _, input := range inputs {
		if info, err := os.Stat(input.Path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := j.MapInput(input.Path)
		if err != nil {
			continue // the reader says why
		}
		err = parallel.Guard(func() error {
			if dumps, err := memprof.Dumps(file.Data); err == nil && bytes.HasPrefix(file.Data, []byte(memprof.RawMagic)) {
				return j.checkSegments(dumps)
			}
			return nil
		})
		if file.Close(); err != nil && !j.Job.SkipDamaged {
			return fmt.Errorf("%s: %w", input.Path, err)
		} else if err != nil {
			j.warn("other-build", input.Path+": "+err.Error())
		}
	}
	return nil
}

// checkSegments fails if build ids prove that no given binary was part of the program.
func (j *toolJob) checkSegments(dumps []*memprof.Dump) error {
	var recorded []string
	for _, dump := range dumps {
		for _, segment := range dump.Segments {
			if segment.BuildID != "" && !slices.Contains(recorded, segment.BuildID) {
				recorded = append(recorded, segment.BuildID)
			}
		}
	}
	for _, path := range j.Job.Binaries {
		f, err := objfile.Open(path)
		if err != nil {
			return err
		}
		id := f.BuildID
		if f.Close(); id == "" || recorded == nil || slices.ContainsFunc(recorded, func(other string) bool { return objfile.SameBuildID(id, other) }) {
			return nil
		}
	}
	return fmt.Errorf("it is of another program: No matching executable segments found in binary %s; give --profiled-binary the program that wrote it, whose build id is one of %s",
		textio.Some(j.Job.Binaries), textio.Some(recorded))
}

// showHeap prints a file in its own order, which a map does not keep. Any other input is printed as memprof-yaml.
func (s *profdataShow) showHeap(ctx context.Context, path string) error {
	s.warnUnused(counterViews+" "+sampleViews+" all-functions function topn hot-func-list detailed-summary", "other profiles than "+heapProfiles)
	if s.format == "json" {
		return errors.New("JSON output is not supported for MemProf; use profconv show --json")
	}
	thresholds := memprof.ThresholdsOf(plugins.Values(s.heap.options()))
	var write func(io.Writer) error
	if info, err := os.Stat(path); path == "-" || err == nil && info.Mode().IsRegular() {
		file, err := s.MapInput(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := parallel.Guard(func() (err error) { write, err = s.openHeap(ctx, file.Data, thresholds); return err }); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if write == nil {
		result, err := s.Read(ctx, runner.PlainInputs([]string{path}))
		switch {
		case err != nil:
			return err
		case result.Map.Parts()&symbolmap.HeapAddressesPart != 0:
			return fmt.Errorf("%s: it is a raw heap profile; give its program with --profiled-binary", path)
		case result.Map.Parts()&symbolmap.HeapPart == 0:
			return fmt.Errorf("%s: it holds no heap profile; leave out --memory", path)
		}
		records := memprof.RecordsOf(&result.Map.Heap, memprof.Fit(&plugins.Env{Report: s.warnings.Add}, &result.Map.Heap).Get)
		write = func(w io.Writer) error { return records.WriteYAML(w, records.Summarize(thresholds), memprof.Hex) }
	}
	return parallel.Guard(func() error { return s.stream(write, append(s.Job.Binaries, path)...) })
}

// openHeap returns nil for a file that is neither a raw nor an indexed heap profile.
func (s *profdataShow) openHeap(ctx context.Context, file []byte, thresholds memprof.Thresholds) (func(io.Writer) error, error) {
	if offset := memprof.SectionOffset(file); offset != 0 {
		section, _, err := memprof.ReadSection(file, offset, &symbolmap.Heap{})
		if err == nil && section.Summary == nil {
			section.Summary = new(section.Summarize(thresholds))
		}
		return func(w io.Writer) error { return section.WriteYAML(w, *section.Summary, memprof.Hex) }, err
	}
	if !bytes.HasPrefix(file, []byte(memprof.RawMagic)) {
		return nil, nil
	}
	dumps, err := memprof.Dumps(file)
	if err != nil {
		return nil, err
	}
	if len(s.Job.Binaries) == 0 {
		var ids strings.Builder
		for _, segment := range dumps[0].Segments {
			ids.WriteString("\n BuildId: " + segment.BuildID)
		}
		return nil, fmt.Errorf("give --profiled-binary. Path to profiled binary is empty, expected binary with one of the following build ids:\n%s", &ids)
	}
	if err := s.checkSegments(dumps); err != nil {
		return nil, err
	}
	raw, err := llvmtext.NewRawHeap(dumps)
	if err != nil {
		return nil, err
	}
	env, err := s.BinaryEnv()
	if err != nil {
		return nil, err
	}
	env.Report = s.warnings.Add
	var names symbolmap.Heap
	chains, err := frames.HeapChains(ctx, &env.Env, raw.Addresses, &names)
	return func(w io.Writer) error { return raw.Write(w, chains, &names, thresholds) }, err
}
