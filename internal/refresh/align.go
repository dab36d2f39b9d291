package refresh

import (
	"math"
	"math/bits"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// The costs of a change in the shift between old and new.
const (
	shiftCost     = 1.3
	reorderCost   = 2
	costOfDoubled = 0.15
)

// anyShift is a shift from which every other is reached for free.
const anyShift = math.MinInt32

// aligner reuses its storage from one alignment to the next.
type aligner struct {
	evidence
	a, b []item
	// match has the index in b for each of a, or -1.
	match []int

	previous         []int32
	byShift, byFirst []chain
}

// chain is the best alignment that ends in a cell.
type chain struct {
	score float64
	cell  int32
	shift int32
}

// align returns the index in b of each item of a, or -1. Items that are unmistakable are aligned first, as a diff aligns lines.
// Those between them go where they fit best, in blocks that keep their distances. Last come blocks that have changed places.
func (al *aligner) align(e evidence, a, b []item, startShift int) []int {
	al.evidence, al.a, al.b, al.match = e, a, b, slices.Repeat([]int{-1}, len(a))
	i, j, shift := 0, 0, startShift
	for _, anchor := range al.anchors() {
		next := b[anchor[1]].at - a[anchor[0]].at
		al.fill(indexes(i, anchor[0]), indexes(j, anchor[1]), shift, next, shiftCost)
		al.match[anchor[0]] = anchor[1]
		i, j, shift = anchor[0]+1, anchor[1]+1, next
	}
	al.fill(indexes(i, len(a)), indexes(j, len(b)), shift, anyShift, shiftCost)
	al.reorder()
	al.closeGaps()
	return al.match
}

func indexes(first, end int) []int {
	list := make([]int, 0, end-first)
	for i := first; i < end; i++ {
		list = append(list, i)
	}
	return list
}

// anchors returns the longest common subsequence of the items that are unique on both sides, less those whose shift no neighbour shares.
func (al *aligner) anchors() (kept [][2]int) {
	const fewCells = 400
	if len(al.a)*len(al.b) <= fewCells {
		return nil
	}
	type seen struct{ times, index [2]int }
	table := map[uint64]seen{}
	var prints [2][]uint64
	for side, items := range [][]item{al.a, al.b} {
		for i, it := range items {
			print := mix(it.calls...)
			if al.built {
				print = mix(print, it.look.Columns, it.look.Operations)
			}
			s := table[print]
			s.times[side]++
			s.index[side] = i
			table[print], prints[side] = s, append(prints[side], print)
		}
	}
	var unique [2][]rune // as their indexes in b
	for side := range prints {
		for _, print := range prints[side] {
			if s := table[print]; print != 0 && s.times == [2]int{1, 1} {
				unique[side] = append(unique[side], rune(s.index[1]))
			}
		}
	}
	var common [][2]int
	next := 0
	var diffs []lcs.Diff
	if !slices.Equal(unique[0], unique[1]) {
		diffs = lcs.DiffRunes(unique[0], unique[1])
	}
	for _, d := range append(diffs, lcs.Diff{Start: len(unique[0])}) {
		for _, j := range unique[0][next:d.Start] {
			common = append(common, table[prints[1][j]].index)
		}
		next = d.End
	}
	shift := func(n int) int { return al.b[common[n][1]].at - al.a[common[n][0]].at }
	for n, anchor := range common {
		if n > 0 && shift(n-1) == shift(n) || n+1 < len(common) && shift(n+1) == shift(n) {
			kept = append(kept, anchor)
		}
	}
	return kept
}

// maxCells bounds the work between two anchors, which keeps the whole linear in the length of a function.
const maxCells = 1 << 20

// fill aligns some items of a with some of b, in order, coming from one shift and going on to another.
func (al *aligner) fill(rows, columns []int, startShift, endShift int, cost float64) {
	if len(rows) == 0 || len(columns) == 0 {
		return
	}
	if len(rows)*len(columns) > maxCells {
		al.fill(rows[:len(rows)/2], columns[:len(columns)/2], startShift, anyShift, cost)
		al.fill(rows[len(rows)/2:], columns[len(columns)/2:], anyShift, endShift, cost)
		return
	}
	change := func(from, to int) float64 {
		if from == to || from == anyShift || to == anyShift {
			return 0
		}
		return cost + costOfDoubled*float64(bits.Len(uint(max(from-to, to-from)))-1)
	}
	start := chain{cell: -1, shift: int32(startShift)}
	least := al.b[columns[0]].at - al.a[rows[len(rows)-1]].at
	// byShift has the best chain that ends in each shift, and byFirst the best in the rows so far and the first n columns.
	al.byShift = refill(al.byShift, al.b[columns[len(columns)-1]].at-al.a[rows[0]].at-least+1, start)
	al.byFirst = refill(al.byFirst, len(columns)+1, start)
	al.previous = refill(al.previous, len(rows)*len(columns), 0)
	best, bestScore := start, -change(startShift, endShift)
	for row, i := range rows {
		before := start // byFirst[column], without this row
		for column, j := range columns {
			shift := al.b[j].at - al.a[i].at
			here, same := chain{score: math.Inf(-1), cell: int32(row*len(columns) + column), shift: int32(shift)}, &al.byShift[shift-least]
			if gain := al.score(&al.a[i], &al.b[j]); gain > 0 {
				for _, from := range [...]chain{*same, before} {
					if score := from.score - change(int(from.shift), shift) + gain; score > here.score {
						here.score, al.previous[here.cell] = score, from.cell
					}
				}
				if same.cell < 0 || here.score > same.score {
					*same = here
				}
				if score := here.score - change(shift, endShift); score > bestScore {
					best, bestScore = here, score
				}
			}
			before = al.byFirst[column+1]
			al.byFirst[column+1] = better(better(before, al.byFirst[column]), here)
		}
	}
	for cell := int(best.cell); cell >= 0; cell = int(al.previous[cell]) {
		al.match[rows[cell/len(columns)]] = columns[cell%len(columns)]
	}
}

func better(a, b chain) chain {
	if b.score > a.score {
		return b
	}
	return a
}

func refill[T any](s []T, n int, value T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = value
	}
	return s
}

// closeGaps pairs what is left between two matches, where both sides have as many items and each pair could be the same code.
func (al *aligner) closeGaps() {
	used := make([]bool, len(al.b))
	for _, j := range al.match {
		if j >= 0 {
			used[j] = true
		}
	}
	first, column := 0, 0
	for end := 0; end <= len(al.a); end++ {
		limit := len(al.b)
		if end < len(al.a) {
			if limit = al.match[end]; limit < 0 {
				continue
			}
		}
		fits := end-first == limit-column
		for n := 0; fits && n < end-first; n++ {
			fits = !used[column+n] && al.score(&al.a[first+n], &al.b[column+n]) >= 1
		}
		for n := 0; fits && n < end-first; n++ {
			al.match[first+n], used[column+n] = column+n, true
		}
		first, column = end+1, limit+1
	}
}

// reorder aligns what is left over or fits badly, and keeps what then fits well.
func (al *aligner) reorder() {
	const badly, well, rounds = 0.3, 0.7, 4
	for range rounds {
		owner := slices.Repeat([]int{-1}, len(al.b))
		var rows, columns []int
		for i, j := range al.match {
			if j >= 0 {
				owner[j] = i
			}
			if j < 0 || al.alike(&al.a[i], &al.b[j]) < badly {
				rows = append(rows, i)
			}
		}
		for j, i := range owner {
			if _, free := slices.BinarySearch(rows, i); i < 0 || free {
				columns = append(columns, j)
			}
		}
		match, found := al.match, slices.Repeat([]int{-1}, len(al.a))
		al.match = found
		al.fill(rows, columns, anyShift, anyShift, reorderCost)
		al.match = match
		changed := false
		for i, j := range found {
			if j < 0 || j == match[i] || al.alike(&al.a[i], &al.b[j]) < well || !al.built && len(al.a[i].calls) == 0 && !al.followsCall(found, i) {
				continue
			}
			if loser := owner[j]; loser >= 0 && match[loser] == j {
				match[loser] = -1
			}
			match[i], changed = j, true
		}
		if !changed {
			return
		}
	}
}

// followsCall reports whether an item moves along with a call nearby. Without the old build, nothing else vouches for a block.
func (al *aligner) followsCall(match []int, i int) bool {
	const nearby = 8
	for n := max(i-nearby, 0); n < min(i+nearby, len(match)); n++ {
		if j := match[n]; j >= 0 && al.b[j].at-al.a[n].at == al.b[match[i]].at-al.a[i].at && dice(al.a[n].calls, al.b[j].calls) > 0 {
			return true
		}
	}
	return false
}
