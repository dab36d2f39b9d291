package perfcount

import (
	"context"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	app    = 0x10000
	lib    = 0x20000 // right behind it
	kernel = 0xffffffff81000000
)

// count gives a counter the space of a process with a program, a library and a kernel.
func count(t plugintest.T, add func(*Counter, Space)) perftest.Outcome {
	t.Helper()
	var p Processes
	p.Map(0, 7, Mapping{Start: app, Size: 0x10000, Path: "app"})
	p.Map(0, 7, Mapping{Start: lib, Size: 1 << 42, Path: "lib"})
	p.Map(0, KernelPID, Mapping{Start: kernel, Size: 0x10000, Offset: kernel, Path: KernelPath + "_text"})
	var c Counter
	add(&c, p.At(1, 7))
	plugin := plugins.Plugin{Read: func(ctx context.Context, env *plugins.Env, _ []plugins.Input) (*symbolmap.Map, error) {
		m, _, err := Fill(ctx, env, &p, []*Event{{Name: "e", Samples: 1, Counters: []*Counter{&c}}})
		return m, err
	}}
	outcome, err := perftest.Read(t, plugin, "", 1, plugins.Input{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return outcome
}

type entry struct{ from, to uint64 }

func stackOf(entries ...entry) (stack BranchStack) {
	for _, e := range entries {
		stack = stack.Append(e.from, e.to, 0)
	}
	return stack
}

func countBranches(t *testing.T, entries ...entry) perftest.Outcome {
	return count(t, func(c *Counter, space Space) { c.Add(&Sample{Space: space, IP: app, Branches: stackOf(entries...)}, 1) })
}

func TestNoiseLeavesTheCleanCounts(t *testing.T) {
	clean := []entry{{app + 0x50, app + 0x60}, {app + 0x30, app + 0x40}, {lib + 0x10, app + 0x20}, {app + 0x10, lib}}
	want := []string{
		"range app 20-30 x1", "range app 40-50 x1", "branch app 30->40 x1", "branch app 50->60 x1", "branch app out->20 x1",
		"range lib 0-10 x1", "branch lib out->0 x1",
	}
	countBranches(t, clean...).Expect(t, "range branch", want...)
	for at := range len(clean) + 1 {
		countBranches(t, slices.Insert(slices.Clone(clean), at, entry{}, entry{})...).
			Expect(t, "range branch tally", append(want, "tally branches dropped: zero entry x2", "tally samples counted x1")...)
	}
	for at, e := range clean {
		countBranches(t, slices.Insert(slices.Clone(clean), at, e)...).
			Expect(t, "range branch tally", append(want, "tally branches dropped: repeated entry x1", "tally samples counted x1")...)
	}
}

func TestLoopRepeatsItsBranch(t *testing.T) {
	loop := entry{app + 0x20, app + 0x10}
	countBranches(t, loop, loop, loop).Expect(t, "range branch", "range app 10-20 x2", "branch app 20->10 x3")
}

func TestBackwardRange(t *testing.T) {
	countBranches(t, entry{app + 0x30, app + 0x40}, entry{app + 0x10, app + 0x31}).
		Expect(t, "range branch tally", "branch app 10->31 x1", "branch app 30->40 x1", "tally ranges dropped: backwards x1", "tally samples counted x1")
}

func TestInterrupts(t *testing.T) {
	newer, older := entry{app + 0x30, app + 0x40}, entry{app + 0x10, app + 0x20}
	countBranches(t, newer, entry{kernel + 3, kernel + 4}, entry{kernel + 1, kernel + 2}, older).Expect(t, "range tally",
		"range [kernel.kallsyms]@_text 2-3 x1", "range app 20-30 x1", "tally ranges dropped: ends in two binaries x1", "tally samples counted x1")
	countBranches(t, newer, entry{0xffffffffffffffff, app + 0x28}, older).Expect(t, "range branch tally", "range app 28-30 x1",
		"branch app 10->20 x1", "branch app 30->40 x1", "branch app out->28 x1", "tally ranges dropped: outside any mapping x1", "tally samples counted x1")
}

func TestOffsetsBeyondATerabyte(t *testing.T) {
	count(t, func(c *Counter, space Space) {
		for _, offset := range []uint64{1<<40 - 1, 1 << 40, 5} {
			c.Add(&Sample{Space: space, IP: lib + offset}, 1)
		}
	}).Expect(t, "hit", "hit lib 5 x1", "hit lib ffffffffff x1", "hit lib 10000000000 x1")
}

func TestCountsSaturate(t *testing.T) {
	count(t, func(c *Counter, space Space) {
		for range 3 {
			c.Add(&Sample{Space: space, IP: app, Frames: []uint64{app}}, math.MaxUint64/2)
		}
	}).Expect(t, "hit stack", "hit app 0 x18446744073709551615", "stack app+0 x18446744073709551615")
}

func TestTableGrows(t *testing.T) {
	const distinct = 2 * cachedSlots
	var counts table
	for range 2 {
		for i := range address(distinct) {
			counts.add([]branchRecord{{i, i + 5, i * 3}, {1, 1, 1}}, uint64(i)+1)
		}
	}
	seen := 0
	for s, n := range counts.all {
		if seen++; s != (branchRecord{1, 1, 1}) && n != 2*uint64(s.start+1) || s == (branchRecord{1, 1, 1}) && n != distinct*(distinct+1) {
			t.Fatalf("%v has the count %d", s, n)
		}
	}
	if seen != distinct+1 {
		t.Errorf("there are %d records, want %d", seen, distinct+1)
	}
}

// TestAgreesWithThePlainRule counts each binary by itself: entries with no end in it go, and the rest pair up.
func TestAgreesWithThePlainRule(t *testing.T) {
	address := rapid.SampledFrom([]uint64{0x99, app, app + 1, app + 2, app + 3, app + 4, lib - 1, lib, lib + 1, lib + 2})
	maptest.Check(t, func(t *rapid.T) {
		entries := slices.Compact(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) entry {
			return entry{address.Draw(t, "from"), address.Draw(t, "to")}
		}), 1, 40).Draw(t, "entries"))
		var want symbolmap.Addresses
		for name, base := range map[string]uint64{"app": app, "lib": lib} {
			b, end := want.Binary(symbolmap.BinaryID{Path: name}), symbolmap.External
			offset := func(address uint64) uint64 {
				if address-base < 0x10000 {
					return address - base
				}
				return symbolmap.External
			}
			for _, e := range entries {
				from, to := offset(e.from), offset(e.to)
				if to != symbolmap.External {
					if b.AddBranch(symbolmap.Branch{From: from, To: to}, 2); end != symbolmap.External && to <= end {
						b.AddRange(symbolmap.Range{First: to, Last: end}, 2)
					}
				}
				if from != symbolmap.External || to != symbolmap.External {
					end = from
				}
			}
		}
		count(t, func(c *Counter, space Space) {
			for range 2 {
				c.Add(&Sample{Space: space, Branches: stackOf(entries...)}, 1)
			}
		}).Expect(t, "range branch", perftest.Describe(&want)...)
	})
}

func TestTreeStaysShallowWhenOneAreaIsSplit(t *testing.T) {
	const splits = 5000
	var depth func(*node) int
	depth = func(n *node) int {
		if n == nil {
			return 0
		}
		return 1 + max(depth(n.left), depth(n.right))
	}
	for _, stride := range []int64{16, -16} {
		var p Processes
		p.Map(0, 7, Mapping{Start: app, Size: 1 << 30, Path: "app"})
		for i := range int64(splits) {
			p.Map(0, 7, Mapping{Start: uint64(1<<29 + i*stride), Size: 8, Data: true})
		}
		if got := depth(p.At(1, 7).own); got > 100 {
			t.Errorf("with the stride %d the depth is %d", stride, got)
		}
	}
}

func TestAskingForAForgottenTimeIsLate(t *testing.T) {
	const changes = 3 * keptMoments
	p := Processes{Forgetful: true}
	for i := range uint64(changes) {
		p.Map(i+1, 7, Mapping{Start: app, Size: 8, Offset: i + 1, Path: "app"})
	}
	for _, time := range []uint64{changes, changes - keptMoments + 1} {
		if _, offset, _ := p.At(time, 7).Find(app); offset != time || p.Late > 0 {
			t.Errorf("at %d the offset is %d, and %d are late", time, offset, p.Late)
		}
	}
	for i, ask := range []func(){func() { p.At(1, 7) }, func() { p.Fork(1, 8, 7) }, p.Remember} {
		if ask(); p.Late != uint64(i+1) {
			t.Errorf("after %d questions, %d are late", i+1, p.Late)
		}
	}
}
