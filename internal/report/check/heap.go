package check

import (
	"context"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// lastWithOldHeaps is the last LLVM that is known to read the versions of a heap profile before 2.
const lastWithOldHeaps = 19

func hasHeap(p Profile) bool { return p.Map.Parts()&symbolmap.HeapPart != 0 }

func (v *Verdict) checkHeapVersion(p Profile, c plugins.Compiler, remedy string) {
	switch version, newest := memprof.SectionVersion(p.File, memprof.SectionOffset(p.File)), compiler.HeapVersion(c); {
	case c.Family != "" && c.Family != "clang":
		v.problemf("%s uses no heap profile; only clang does", c)
	case version < memprof.WithStackTable && c.LLVM > lastWithOldHeaps:
		v.problemf("%s does not read version %d of a heap profile; %s", c, version, remedy)
	case version < memprof.WithStackTable:
	case newest == 0:
		v.problemf("%s does not read version %d of a heap profile; build with clang 19 or later", c, version)
	case version > newest:
		v.problemf("%s reads heap profiles up to version %d, and the file has version %d; %s", c, newest, version, remedy)
	}
}

func (v *Verdict) checkHeapAmount(h *symbolmap.Heap) {
	thresholds := memprof.DefaultThresholds()
	for c := range memprof.Contexts(h) {
		if thresholds.OfStats(c.Stats) == memprof.Cold {
			return
		}
	}
	for range h.DataAccesses() {
		return
	}
	if h.Len() == 0 {
		v.problemf("the heap profile has no allocation; profile a run that allocates")
		return
	}
	v.warnf("no allocation is cold, which takes a mean lifetime of %d s, so clang will mark none; profile a longer run, or lower -mllvm -memprof-ave-lifetime-cold-threshold",
		thresholds.ColdSeconds)
}

// matchHeap weighs contexts by their bytes, and blames the innermost frame that does not fit.
// Beside counters, the heap profile makes up half of the weight.
func (m *matcher) matchHeap(ctx context.Context, env *plugins.Env, profile *symbolmap.Map) error {
	const none = ^symbolmap.FrameID(0)
	h, countersWeight := &profile.Heap, profile.Counters.Total()
	if h.Len() == 0 {
		return nil
	}
	fits, err := frames.FitHeap(ctx, env, h)
	if err != nil {
		return err
	}
	for id := range fits {
		fits[id] = fits[id] || !m.hasLines && m.named[h.Frame(symbolmap.FrameID(id)).Function]
	}
	misfits := append(make([]symbolmap.FrameID, 0, 1+h.NumStacks()), none)
	for stack := range symbolmap.StackID(h.NumStacks()) {
		callers, frame := h.Pop(stack + 1)
		if fits[frame] {
			frame = misfits[callers]
		}
		misfits = append(misfits, frame)
	}
	var total, matched float64
	blamed := make([]float64, h.NumFrames())
	for c := range memprof.Contexts(h) {
		size, _ := c.Stats.Get(symbolmap.TotalSize)
		weight := float64(max(size, 1))
		if total += weight; misfits[c.Stack] == none {
			matched += weight
		} else {
			blamed[misfits[c.Stack]] += weight
		}
	}
	unit := 1.0
	if countersWeight > 0 && total > 0 {
		unit = float64(countersWeight) / total
	}
	m.matched += matched * unit
	for id, weight := range blamed {
		if guid := h.Frame(symbolmap.FrameID(id)).Function; m.named[guid] {
			m.stale[h.Name(guid)] += weight * unit
		} else {
			m.missing[h.Name(guid)] += weight * unit
		}
	}
	return nil
}
