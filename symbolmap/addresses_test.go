package symbolmap_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

// addressFact is a hit, a range, a branch or a stack.
type addressFact struct {
	kind        int
	path, other string
	a, b        uint64
}

func (f addressFact) addTo(addresses *symbolmap.Addresses, n uint64) {
	b := addresses.Binary(symbolmap.BinaryID{Path: f.path})
	switch f.kind {
	case 0:
		b.AddHit(f.a, n)
	case 1:
		b.AddRange(symbolmap.Range{First: f.a, Last: f.b}, n)
	case 2:
		b.AddBranch(symbolmap.Branch{From: f.a, To: f.b}, n)
	default:
		caller := symbolmap.Address{Binary: addresses.Binary(symbolmap.BinaryID{Path: f.other}), Offset: f.b}
		addresses.AddStack(symbolmap.Stack{Frames: []symbolmap.Address{{Binary: b, Offset: f.a}, {}}, Jumps: []symbolmap.Jump{{From: caller}}}, n)
	}
}

func drawAddressFact(t *rapid.T) addressFact {
	path, offset := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]uint64{0, 1, 127, 128, 1 << 40, math.MaxUint64})
	f := addressFact{rapid.IntRange(0, 3).Draw(t, "kind"), path.Draw(t, "path"), path.Draw(t, "other"), offset.Draw(t, "a"), offset.Draw(t, "b")}
	if f.kind < 3 {
		f.other = ""
	}
	if f.kind == 0 {
		f.b = 0
	}
	return f
}

func listAddressFacts(addresses *symbolmap.Addresses) (order []addressFact, counts map[addressFact]uint64) {
	counts = map[addressFact]uint64{}
	add := func(f addressFact, n uint64) { order, counts[f] = append(order, f), n }
	for b := range addresses.Binaries() {
		for offset, n := range b.Hits() {
			add(addressFact{0, b.ID().Path, "", offset, 0}, n)
		}
		for r, n := range b.Ranges() {
			add(addressFact{1, b.ID().Path, "", r.First, r.Last}, n)
		}
		for branch, n := range b.Branches() {
			add(addressFact{2, b.ID().Path, "", branch.From, branch.To}, n)
		}
	}
	for stack, n := range addresses.Stacks() {
		leaf, caller := stack.Frames[0], stack.Jumps[0].From
		add(addressFact{3, leaf.Binary.ID().Path, caller.Binary.ID().Path, leaf.Offset, caller.Offset}, n)
	}
	return order, counts
}

func TestAddressesMergeInAnyOrderAndGrouping(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		var whole symbolmap.Map
		parts, want := []*symbolmap.Map{{}, {}, {}, {}}, map[addressFact]uint64{}
		for range rapid.IntRange(0, 80).Draw(t, "facts") {
			f, n := drawAddressFact(t), rapid.SampledFrom([]uint64{1, 5, math.MaxUint64 - 3}).Draw(t, "count")
			f.addTo(&whole.Addresses, n)
			f.addTo(&rapid.SampledFrom(parts).Draw(t, "part").Addresses, n)
			want[f] = symbolmap.Add(want[f], n)
		}
		for ; len(parts) > 1; parts = parts[1:] {
			parts = rapid.Permutation(parts).Draw(t, "order")
			if err := parts[1].Merge(parts[0]); err != nil {
				t.Fatal(err)
			}
		}
		wantOrder, _ := listAddressFacts(&whole.Addresses)
		if order, got := listAddressFacts(&parts[0].Addresses); !maps.Equal(got, want) || len(order) != len(want) || !slices.Equal(order, wantOrder) {
			t.Fatalf("got %v in the order %v\nwant %v in the order %v", got, order, want, wantOrder)
		}
	})
}

func TestManyBranchesComeOutSortedAndSummed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b, want := new(symbolmap.Addresses).Binary(symbolmap.BinaryID{}), map[symbolmap.Branch]uint64{}
	for i := range 400000 {
		branch := symbolmap.Branch{From: random.Uint64N(20000) << (i % 3 * 20), To: random.Uint64N(3)}
		if i%100 == 0 {
			branch = symbolmap.Branch{From: symbolmap.External, To: random.Uint64N(1000)}
		}
		b.AddBranch(branch, 2)
		want[branch] += 2
	}
	var previous *symbolmap.Branch
	for branch, n := range b.Branches() {
		if n != want[branch] || previous != nil && (previous.From > branch.From || previous.From == branch.From && previous.To >= branch.To) {
			t.Fatalf("%v follows %v with the count %d, want %d", branch, previous, n, want[branch])
		}
		previous = &branch
		delete(want, branch)
	}
	if len(want) > 0 {
		t.Errorf("%d branches are missing", len(want))
	}
}

func TestOnlyLikeEventsMerge(t *testing.T) {
	counted := func(name string) *symbolmap.Map {
		var m symbolmap.Map
		name, branches := strings.CutSuffix(name, " -b")
		m.Addresses.AddEvent(symbolmap.Event{Name: name, Samples: 1, Branches: branches, Counted: true})
		return &m
	}
	for _, c := range []struct{ a, b, want string }{
		{"cycles:ppp", "cpu_core/cycles/u", "<nil>"},
		{"cycles", "cpu_atom/cycles:ppp/", "<nil>"},
		{"cpu-cycles", "cpu/cycles,period=1000/", "<nil>"},
		{"page-faults/period=1/", "cycles/period=1/", "cannot be added"},
		{"cycles -b", "taken -b", "<nil>"},
		{"cycles", "cache-misses", "cannot be added"},
		{"cpu/event=0xc4,umask=1/", "cpu/event=0xc4,umask=2/", "cannot be added"},
		{"sched:sched_switch", "sched:sched_wakeup", "cannot be added"},
		{"cycles -b", "cycles", "the other has none"},
	} {
		if got := fmt.Sprint(counted(c.a).Merge(counted(c.b))); !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.a, c.b, got, c.want)
		}
	}
}
