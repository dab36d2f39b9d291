package samplebinary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// program returns a profile that has nine in ten of the entries of one program.
func program(functions int, seed uint64) *symbolmap.Map {
	m, random := &symbolmap.Map{}, rand.New(rand.NewPCG(seed, 1))
	for i := range functions {
		s := m.Samples.Root(fmt.Sprint("function", i))
		for line := range uint32(20) {
			at, other := symbolmap.Position{Offset: line}, fmt.Sprint("function", (i*7+int(line))%functions)
			if random.IntN(10) == 0 {
				continue
			}
			s.Total += random.Uint64N(1000)
			if s.AddCount(at, random.Uint64N(300)); line%5 == 0 {
				s.Inline(at, other).AddTarget(at, other, random.Uint64N(300))
			}
		}
	}
	m.Settle()
	return m
}

func TestLargeProfilesAreReadAlikeOnAnyNumberOfThreads(t *testing.T) {
	run, want := plugintest.New(t, Extended(), ""), &symbolmap.Map{}
	var inputs []plugins.Input
	for seed := range uint64(4) {
		m := program(3*functionsInChunk+int(seed), seed)
		inputs = append(inputs, plugintest.Input(fmt.Sprint(seed), run.Encode(t, m)))
		if err := want.Merge(m); err != nil {
			t.Fatal(err)
		}
		want.Settle()
		for _, run.Jobs = range []int{1, 5} {
			got, err := run.Read(inputs...)
			if err != nil {
				t.Fatal(err)
			}
			expectSamples(t, want, got)
		}
	}
}

func TestAFurtherFileAllocatesNothingForItsFunctions(t *testing.T) {
	const functions = 1000
	run := plugintest.New(t, Extended(), "")
	input := plugintest.Input("profile", run.Encode(t, program(functions, 0)))
	allocations := func(files int) float64 {
		return testing.AllocsPerRun(1, func() {
			if _, err := run.Read(slices.Repeat([]plugins.Input{input}, files)...); err != nil {
				t.Fatal(err)
			}
		})
	}
	if each := (allocations(12) - allocations(2)) / 10; each > functions/5 {
		t.Errorf("each further file takes %.0f allocations", each)
	}
}

func BenchmarkMerge(b *testing.B) {
	run := plugintest.New(b, Extended(), "")
	var inputs []plugins.Input
	for seed := range uint64(20) {
		inputs = append(inputs, plugintest.Input(fmt.Sprint(seed), run.Encode(b, program(10_000, seed))))
	}
	b.Run("sums", func(b *testing.B) {
		for b.Loop() {
			if _, err := run.Read(inputs...); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("trees", func(b *testing.B) {
		for b.Loop() {
			var all symbolmap.Map
			for _, input := range inputs {
				m, err := run.Read(input)
				if err == nil {
					err = all.Merge(m)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
