package instrindexed

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func heapOptions() []plugins.Option {
	return append([]plugins.Option{{
		Name: "heap-version", Kind: plugins.Integer, Choices: []string{"2", "3", "4"},
		Doc: "the version of a heap profile; by default that of --for, or else 3, or 4 for what only that holds",
	}, {
		Name: "all-heap-fields", Doc: "write all statistics of a heap profile, not only the four that clang reads",
	}}, memprof.ThresholdOptions()...)
}

// heapSection is a heap profile that is ready to be written. It is too large to be worth building in memory.
type heapSection struct {
	*memprof.Records
	version uint64
	schema  memprof.Schema
	summary memprof.Summary
	stacks  stackArray
	// sites has an allocation site of a record for each context, of siteSize bytes.
	sites    []byte
	siteSize int
	data     []byte
}

func prepareHeap(ctx context.Context, env *plugins.Env, h *symbolmap.Heap) (s *heapSection, err error) {
	s = &heapSection{schema: memprof.CompilerSchema()}
	if s.version, err = chooseHeapVersion(env, h); err != nil {
		return nil, err
	}
	if env.Options.Flag("all-heap-fields") {
		s.schema = memprof.FullSchema()
	}
	s.noteFields(env, h)
	reference := s.referenceSize()
	s.siteSize = reference + s.schema.Size()
	// The spare site keeps the slices valid where there is no context.
	s.sites = make([]byte, (h.Len()+1)*s.siteSize)
	tasks := []func() error{
		func() error {
			s.Records = memprof.RecordsOf(h, s.schema.Getter(func(i int) []byte { return s.sites[i*s.siteSize+reference:] }))
			return s.checkBuckets()
		},
		func() error {
			memprof.Fit(env, h).Encode(s.sites[reference:], s.siteSize, s.schema)
			return nil
		},
		func() error { return s.stacks.layOut(h) },
	}
	if err := parallel.Tasks(ctx, env.Threads(), tasks...); err != nil {
		return nil, err
	}
	for i := range h.Len() {
		s.appendReference(s.sites[i*s.siteSize:][:0], h.Site(i).Stack)
	}
	if s.version >= memprof.WithSummary {
		s.summary, err = s.Summarize(memprof.ThresholdsOf(env.Options)), s.encodeData()
	}
	return s, err
}

// checkBuckets refuses GUIDs that were made to collide. A table with enough records to overflow a bucket has over 2^16 of them.
func (s *heapSection) checkBuckets() error {
	if len(s.List) <= math.MaxUint16 {
		return nil
	}
	sizes := make([]uint16, 1<<16)
	for _, record := range s.List {
		if sizes[uint16(record.GUID)]++; sizes[uint16(record.GUID)] == 0 {
			return errors.New("too many functions of the heap profile have GUIDs that end alike for one bucket; write memprof-yaml")
		}
	}
	return nil
}

// noteFields goes by the first context, as the inputs of one profile have the same fields as a rule.
func (s *heapSection) noteFields(env *plugins.Env, h *symbolmap.Heap) {
	if memprof.NoteHistograms(env, h); h.Len() == 0 {
		return
	}
	for field := symbolmap.AllocCount; field <= memprof.LastStatistic; field++ {
		switch _, known := h.Get(0, field); {
		case known && !slices.Contains(s.schema, field):
			env.Notef("kept the four statistics that clang reads; the option all-heap-fields keeps all")
		case !known && slices.Contains(s.schema, field):
			env.Notef("statistics that the inputs lack are written as zero")
		}
	}
}

// chooseHeapVersion also reports what the version cannot hold.
func chooseHeapVersion(env *plugins.Env, h *symbolmap.Heap) (uint64, error) {
	var callees, data uint64
	for _, called := range h.CallSites() {
		callees += uint64(len(called))
	}
	for range h.DataAccesses() {
		data++
	}
	version, reason := uint64(memprof.WithStackArray), "which clang reads since 19"
	switch newest := compiler.HeapVersion(env.For); {
	case newest == 0:
		return 0, plugins.Usagef("%s reads no heap profile that profconv writes; build with clang 19 or later", env.For)
	case env.Options.Has("heap-version"):
		if version, reason = env.Options.Integer("heap-version"), "as asked"; version > newest {
			return 0, plugins.Usagef("%s reads heap profiles up to version %d, not %d; %w", env.For, newest, version,
				plugins.Remedy{Setting: "instr-indexed:heap-version", Text: "leave out heap-version="})
		}
	case env.For.LLVM != 0:
		version, reason = newest, "for "+env.For.String()
	case callees+data > 0:
		version, reason = memprof.WithSummary, "which holds callees and accesses to data"
	}
	env.Notef("heap profile version %d, %s", version, reason)
	if version < memprof.WithSummary {
		const lost = "version %d of the heap profile cannot hold %s, so they are left out; version %d can"
		env.Warnf("callees-dropped", callees, lost, version, "the callees of call sites", memprof.WithSummary)
		env.Warnf("data-accesses-dropped", data, lost, version, "accesses to static data", memprof.WithSummary)
	}
	if version < memprof.WithSummary && h.Len()+h.NumStacks() == 0 {
		return 0, errors.New("the profile has only accesses to static data; write version 4 of the heap profile, for clang 22 or later")
	}
	return version, nil
}

// stackArray is the layout of LLVM's radix tree, which is built from its end: a stack lies before its callers, or jumps to them.
// A settled heap has its stacks depth first, so this takes no sorting, and shares all that can be shared.
type stackArray struct {
	// places has, by stack, how many words there are from its innermost frame to the end.
	places []uint32
	// depths is by stack too, with a mark on those that a record refers to.
	depths []uint16
	words  uint32
}

const referred = 1 << 15

func (a *stackArray) layOut(h *symbolmap.Heap) error {
	a.places, a.depths = make([]uint32, 1+h.NumStacks()), make([]uint16, 1+h.NumStacks())
	for i := range h.Len() {
		a.depths[h.Site(i).Stack] = referred
	}
	for site := range h.CallSites() {
		a.depths[site.Stack] = referred
	}
	var words uint64
	for stack := symbolmap.StackID(1); int(stack) < len(a.places); stack++ {
		callers, _ := h.Pop(stack)
		if words++; a.jumps(stack, callers) {
			words++
		}
		a.places[stack] = uint32(words)
		a.depths[stack] += a.depths[callers]&^referred + 1
		words += uint64(a.depths[stack] / referred)
	}
	if a.words = uint32(words); words >= 1<<31 {
		return errors.New("the stacks of the heap profile are more than LLVM's format holds; drop some with the step filter")
	}
	return nil
}

func (a *stackArray) jumps(stack, callers symbolmap.StackID) bool {
	return callers != 0 && (callers != stack-1 || a.depths[callers] >= referred)
}

// reference returns the index of the word with a stack's depth.
func (a *stackArray) reference(stack symbolmap.StackID) uint32 { return a.words - a.places[stack] - 1 }

// encodeData follows DataAccessProf.cpp.
func (s *heapSection) encodeData() error {
	if len(s.Data) == 0 {
		return nil
	}
	sampled, coldSymbols, coldHashes := s.SplitData()
	var texts []string
	var records, e encoder
	indexes := map[string]uint64{}
	index := func(text string) uint64 {
		if _, found := indexes[text]; !found {
			indexes[text], texts = uint64(len(texts)), append(texts, text)
		}
		return indexes[text]
	}
	for _, access := range sampled {
		id, isHash := access.Hash, byte(1)
		if access.Symbol != "" {
			id, isHash = index(access.Symbol), 0
		}
		records.words(id)
		records.out = append(records.out, isHash)
		records.words(access.Count, uint64(len(access.Locations)))
		for _, at := range access.Locations {
			records.words(index(cmp.Or(at.File, "?")))
			records.out = order.AppendUint32(records.out, at.Line)
		}
	}
	for _, symbol := range coldSymbols {
		index(symbol)
	}
	if slices.ContainsFunc(texts, holdsSeparator) {
		return errors.New("a name of static data holds a byte 0 or 1, which LLVM's format cannot; write symbolmap")
	}
	e.words(uint64(len(texts)), uint64(len(coldSymbols)))
	e.names(append(texts, coldSymbols...))
	e.words(uint64(len(coldHashes)))
	e.words(coldHashes...)
	e.words(uint64(len(sampled)))
	e.out = append(e.out, records.out...)
	e.align()
	s.data = e.out
	return nil
}
