package perfcount

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// A counter that sees few samples has no memo, so many such give what the plain rules do.
func TestMemoChangesNoCount(t *testing.T) {
	for name, test := range map[string]struct {
		places, samples int
		periods         []uint64
	}{
		"small":     {3, 4000, []uint64{1}},
		"full":      {40, 6000, []uint64{1}},
		"periods":   {3, 4000, []uint64{64, 64, 64, 64, 64, 96, 7 << 40}},
		"saturated": {2, 4000, []uint64{1, 1, 1, math.MaxUint64 / 1500}},
	} {
		t.Run(name, func(t *testing.T) {
			fill := func(samplesEach int) []string {
				var p Processes
				for pid := range int32(2) {
					p.Map(0, pid, Mapping{Start: app, Size: 0x10000, Offset: uint64(pid) << 12, Path: "app"})
					p.Map(0, pid, Mapping{Start: lib, Size: 1 << 42, Path: fmt.Sprint("lib", pid)})
				}
				random, event := rand.New(rand.NewPCG(1, 2)), &Event{Name: "e", Samples: uint64(test.samples)}
				place := func() uint64 {
					bases := []uint64{app, app, app, app, app, lib, lib, lib + longestKept, 0, 8}
					return bases[random.IntN(len(bases))] + 16*random.Uint64N(uint64(test.places))
				}
				for i := range test.samples {
					if i%samplesEach == 0 {
						event.Counters = append(event.Counters, &Counter{})
					}
					s := Sample{Space: p.At(1, random.Int32N(2)), IP: place(), Period: test.periods[random.IntN(1+i*len(test.periods)/test.samples)]}
					for range random.IntN(7) {
						flags := []uint64{Mispredicted, NotTaken, WrongPath, speculationMask, 0, 0, 0, 0, 0, 0}
						s.Branches = s.Branches.Append(place(), place(), flags[random.IntN(len(flags))]|random.Uint64()&^keptFlags)
					}
					if i%4 == 0 {
						s.Frames = []uint64{s.IP, place()}
					}
					event.Counters[len(event.Counters)-1].Add(&s, 1)
				}
				if hasMemo := event.Counters[0].memo.table != nil; hasMemo != (samplesEach > firstMisses) {
					t.Fatalf("after %d samples, having a memo is %v", samplesEach, hasMemo)
				}
				outcome, err := perftest.Read(t, plugins.Plugin{Read: func(ctx context.Context, env *plugins.Env, _ []plugins.Input) (*symbolmap.Map, error) {
					m, _, err := Fill(ctx, env, &p, []*Event{event})
					return m, err
				}}, "", 1, plugins.Input{})
				if err != nil {
					t.Fatal(err)
				}
				return outcome.Lines
			}
			if want, got := fill(firstMisses), fill(test.samples); !slices.Equal(want, got) {
				t.Error(cmp.Diff(want, got))
			}
		})
	}
}

func TestMemoStartsAnew(t *testing.T) {
	const samples = 2*lastMisses + 2*firstMisses
	count(t, func(c *Counter, space Space) {
		// No memo keeps the range from outside any mapping, so every sample misses.
		stack := stackOf(entry{app + 9, app + 1}, entry{8, app + 5}, entry{app + 3, app + 7})
		for range samples {
			c.Add(&Sample{Space: space, IP: app, Branches: stack}, 1)
		}
	}).Expect(t, "branch", fmt.Sprint("branch app 3->7 x", samples), fmt.Sprint("branch app 9->1 x", samples), fmt.Sprint("branch app out->5 x", samples))
}

// BenchmarkMemo counts stacks of 32 entries, of which two cross to a library.
func BenchmarkMemo(b *testing.B) {
	var p Processes
	p.Map(0, 7, Mapping{Start: app, Size: 0x10000, Path: "app"})
	p.Map(0, 7, Mapping{Start: kernel, Size: 0x10000, Path: "lib"})
	samples := make([]Sample, 100)
	for i := range samples {
		samples[i] = Sample{Space: p.At(1, 7), IP: app}
		at := func(n int) uint64 {
			if n == 16 {
				return kernel + 16*uint64(i)
			}
			return app + 16*uint64(33*i+n)
		}
		for n := 32; n > 0; n-- {
			samples[i].Branches = samples[i].Branches.Append(at(n-1)+8, at(n), 0)
		}
	}
	for name, missed := range map[string]int{"memo": 0, "tables": math.MinInt32} {
		b.Run(name, func(b *testing.B) {
			c := Counter{memo: memo{missed: missed}}
			for b.Loop() {
				for i := range samples {
					c.Add(&samples[i], 1)
				}
			}
		})
	}
}
