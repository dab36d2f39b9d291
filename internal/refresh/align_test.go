package refresh

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// edited returns the lines of a function, those of its next version, and where each old line has gone.
// Runs of lines are inserted and deleted; one line in three calls a function of its own.
func edited(random *rand.Rand, lines int) (old, next []item, want []int) {
	shift, at := 0, 0
	for n := range lines {
		at += 1 + random.IntN(3)
		it := item{at: at, discriminators: 1}
		if n%3 != 1 {
			it.calls = []uint64{uint64(n + 1)}
		}
		old, want = append(old, it), append(want, -1)
		// Edits fall between two calls, as elsewhere nothing could tell which line is new.
		if n%3 == 0 && n > 0 {
			switch random.IntN(6) {
			case 0:
				shift += 1 + random.IntN(20)
			case 1:
				next = append(next, item{at: it.at + shift, discriminators: 1, calls: []uint64{uint64(lines + n)}})
				shift++
			}
		}
		if n%3 == 2 && n > 2 && random.IntN(8) == 0 && n+1 < lines {
			continue
		}
		it.at += shift
		want[n], next = len(next), append(next, it)
	}
	return old, next, want
}

func TestAlignmentFollowsEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var al aligner
	for _, lines := range []int{3, 9, 30, 300, 9000} {
		for range 1 + 300/lines {
			old, next, want := edited(random, lines)
			got := al.align(evidence{complete: true}, old, next, 0)
			for i, j := range want {
				if j >= 0 && got[i] != j {
					t.Fatalf("of %d lines, line %d goes to %d, want %d", lines, i, got[i], j)
				}
			}
		}
	}
}

func TestAlignmentFindsSwappedBlocks(t *testing.T) {
	block := func(at int, callee uint64) []item {
		return []item{{at: at, calls: []uint64{callee}}, {at: at + 1}, {at: at + 2, calls: []uint64{callee + 1}}}
	}
	var al aligner
	got := al.align(evidence{complete: true}, slices.Concat(block(1, 10), block(5, 20)), slices.Concat(block(1, 20), block(5, 10)), 0)
	if want := []int{3, 4, 5, 0, 1, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpellingsLeaveOutVersions(t *testing.T) {
	var r Refresher
	for _, c := range []struct {
		a, b         string
		short, whole bool
	}{
		{"_ZN3fmt3v105writeEi", "_ZN3fmt3v115writeEi", true, true},
		{"_ZN8nlohmann4dumpEv", "_ZN8nlohmann16json_abi_v3_12_04dumpEv", true, true},
		{"_ZL4workm.__uniq.1", "_ZL4workm.__uniq.2", true, true},
		{"_ZL4workm.__uniq.1", "work", true, false},
		{"_Z4foldIiET_S0_", "_Z4foldIlET_S0_", true, false},
		{"example.com/lib.Sort[go.shape.int]", "example.com/lib/v2.Sort[go.shape.int64]", true, false},
		{"_ZN4Vec33dotEv", "_ZN4Vec43dotEv", false, false},
		{"hash_32", "hash_64", false, false},
	} {
		a, b := r.fullSpelling(c.a), r.fullSpelling(c.b)
		if a.short == b.short != c.short || a.whole == b.whole != c.whole {
			t.Errorf("%s and %s: want the short names alike %t, and the whole ones %t", c.a, c.b, c.short, c.whole)
		}
	}
}
