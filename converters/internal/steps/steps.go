// Package steps holds the transformations that normalize a profile.
package steps

import (
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Plugins returns the steps.
func Plugins() []plugins.Plugin {
	return harness.Builtin(
		filterStep(), scaleStep(), trimStep(), flattenStep(), nestStep(),
		maxTargetsStep(), stripSuffixesStep(), renameStep(), foldStep(), sparseStep(), refreshStep(), supplementStep(),
	)
}

// countedParts are the parts of a map that count how often functions ran.
const countedParts = symbolmap.SamplesPart | symbolmap.CountersPart

// namedParts returns the parts of a map that have function names.
func namedParts() symbolmap.Parts { return symbolmap.AllParts().Symbolized() }

// transform adapts a step that is too quick to watch a context.
func transform(apply func(*plugins.Env, *symbolmap.Map) error) func(context.Context, *plugins.Env, *symbolmap.Map) error {
	return func(_ context.Context, env *plugins.Env, m *symbolmap.Map) error { return apply(env, m) }
}

// census is the number and the weight of the roots and instrumented functions of a map.
type census struct {
	noun   string
	number int
	weight uint64
}

func takeCensus(m *symbolmap.Map) census {
	if m.Parts() == symbolmap.HeapPart {
		return census{noun: heapNoun}.again(m)
	}
	return takeFunctionCensus(m)
}

const heapNoun = "allocation context"

// again counts the same kind of thing after a change.
func (before census) again(m *symbolmap.Map) census {
	if before.noun == heapNoun {
		return census{heapNoun, m.Heap.Len(), m.Weight()}
	}
	return takeFunctionCensus(m)
}

func takeFunctionCensus(m *symbolmap.Map) census {
	c := census{noun: "function", number: m.Samples.Len() + m.Counters.Len(), weight: m.Counters.Total()}
	if m.Samples.Contexts {
		c.noun = "context"
	}
	for root := range m.Samples.Roots() {
		c.weight = symbolmap.Add(c.weight, root.Total)
	}
	return c
}

// noteDropped reports what a step has dropped since the census, and fails if that is everything.
func (before census) noteDropped(env *plugins.Env, m *symbolmap.Map, step, remark string) error {
	after := before.again(m)
	if after.number == 0 {
		return fmt.Errorf("it leaves nothing of %s; check the profile with profconv show, and loosen the step's options", textio.Plural(before.number, before.noun))
	}
	env.Notef("%s: dropped %s of %s, with %s of the weight%s", step, textio.Number(before.number-after.number),
		textio.Plural(before.number, before.noun), textio.Percent(before.weight-after.weight, before.weight), remark)
	return nil
}

// needNames serves steps that look into names, which hashing has erased.
func needNames(env *plugins.Env, m *symbolmap.Map) error {
	hashed := 0
	for root := range m.Samples.Roots() {
		if symbolmap.IsGUID(root.Name()) {
			hashed++
		}
	}
	if hashed > 0 && hashed == m.Samples.Len() {
		return errors.New("the profile holds only MD5 hashes of its names; apply the step before the profile is written with md5")
	}
	unnamed := map[uint64]bool{}
	for id := range symbolmap.FrameID(m.Heap.NumFrames()) {
		if guid := m.Heap.Frame(id).Function; symbolmap.IsGUID(m.Heap.Name(guid)) {
			unnamed[guid] = true
		}
	}
	remedy := plugins.Remedy{Setting: "binary", Value: "PROGRAM", Text: "give the program and each of its libraries with --binary"}
	if len(unnamed) > 0 && m.Parts() == symbolmap.HeapPart && len(m.Heap.Names()) == 0 {
		return fmt.Errorf("the heap profile knows its functions only by GUID; %w", remedy)
	}
	env.Warnf("hashed-names", uint64(len(unnamed)), "the heap profile knows some functions only by GUID, so no pattern or suffix fits their names; %v", remedy)
	env.Warnf("hashed-names", uint64(hashed), "some functions are known only by an MD5 hash, so no pattern or suffix fits their names; apply steps before a profile is written with md5")
	return nil
}
