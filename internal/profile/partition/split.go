package partition

import (
	"cmp"
	"math"
	"slices"
)

// splitter halves one part at a time, and reuses its storage.
type splitter struct {
	// groups is indexed by the number of a group. Between splits, all their sizes are zero.
	groups []sides
	// open lists the groups that this split can cut.
	open []int32
	// savings[n] is how much a half's cost falls when a group's n members there get one more.
	savings []float32

	functions []function
	side      []uint8
	moves     [2][]move
	right     []function
}

// sides is a group's members in each half, and what it gains when one of them leaves that half.
type sides struct {
	members [2]int32
	gain    [2]float32
	weight  float32
}

type move struct {
	gain     float32
	function int32
}

const (
	maxRounds = 40
	// noise is a gain that rounding may have made.
	noise = 1e-4
)

// split moves the first half to the front and returns its length. Each half keeps its order.
func (s *splitter) split(functions []function, weights []float32) (middle int) {
	s.start(functions, weights)
	for round := 0; round < maxRounds && len(s.open) > 0 && s.improve(); round++ {
	}
	for _, g := range s.open {
		s.groups[g].members = [2]int32{}
	}
	s.right = s.right[:0]
	for i, f := range functions {
		if s.side[i] == 0 {
			functions[middle] = f
			middle++
		} else {
			s.right = append(s.right, f)
		}
	}
	copy(functions[middle:], s.right)
	return middle
}

// start cuts near the middle, and forgets the groups with one function or with all, which no cut changes.
func (s *splitter) start(functions []function, weights []float32) {
	if s.groups == nil {
		s.groups = make([]sides, len(weights))
	}
	// A half with n members of a group costs -n log(n+1), so the cost falls as the members gather.
	for n := float64(len(s.savings)); len(s.savings) <= len(functions); n++ {
		s.savings = append(s.savings, float32(float64((n+1)*math.Log2(n+2))-float64(n*math.Log2(n+1))))
	}
	s.functions, s.side, s.open = functions, s.side[:0], s.open[:0]
	middle := len(functions) / 2
	if len(functions) > functionsInPage { // a cut within a page is wasted
		middle = (middle + functionsInPage/2) / functionsInPage * functionsInPage
	}
	for i, f := range functions {
		var side uint8
		if i >= middle {
			side = 1
		}
		s.side = append(s.side, side)
		for _, g := range f.groups {
			if s.groups[g].members == [2]int32{} {
				s.open = append(s.open, g)
			}
			s.groups[g].members[side]++
		}
	}
	s.open = slices.DeleteFunc(s.open, func(g int32) bool {
		group := &s.groups[g]
		if size := int(group.members[0] + group.members[1]); size == 1 || size == len(functions) {
			*group = sides{}
			return true
		}
		group.weight = weights[g]
		s.weigh(group)
		return false
	})
	for i := range functions {
		f := &functions[i]
		f.groups = slices.DeleteFunc(f.groups, func(g int32) bool { return s.groups[g].weight == 0 })
	}
}

func (s *splitter) weigh(g *sides) {
	left, right := g.members[0], g.members[1]
	g.gain[0] = g.weight * (s.savings[right] - s.savings[max(left, 1)-1])
	g.gain[1] = g.weight * (s.savings[left] - s.savings[max(right, 1)-1])
}

// gain is what moving a function to the other half would save now.
func (s *splitter) gain(function int32) (gain float32) {
	side := s.side[function] & 1
	for _, g := range s.functions[function].groups {
		gain += s.groups[g].gain[side]
	}
	return gain
}

func (s *splitter) move(function int32) {
	from := s.side[function] & 1
	s.side[function] = from ^ 1
	for _, g := range s.functions[function].groups {
		group := &s.groups[g]
		group.members[from]--
		group.members[from^1]++
		s.weigh(group)
	}
}

// improve swaps the functions that gain most, and reports whether it found any. Each swap is weighed
// again after those before it, so the cost only falls, and no chance is needed to end a swinging.
func (s *splitter) improve() (improved bool) {
	s.moves = [2][]move{s.moves[0][:0], s.moves[1][:0]}
	best := [2]float32{-math.MaxFloat32, -math.MaxFloat32}
	for i, side := range s.side {
		gain := s.gain(int32(i))
		s.moves[side], best[side] = append(s.moves[side], move{gain, int32(i)}), max(best[side], gain)
	}
	for side := range s.moves {
		s.moves[side] = slices.DeleteFunc(s.moves[side], func(m move) bool { return m.gain+best[side^1] <= noise })
		slices.SortFunc(s.moves[side], func(a, b move) int { return cmp.Or(cmp.Compare(b.gain, a.gain), int(a.function-b.function)) })
	}
	for left, right := s.moves[0], s.moves[1]; len(left) > 0 && len(right) > 0 && left[0].gain+right[0].gain > noise; {
		a, b := left[0].function, right[0].function
		gain := s.gain(a)
		s.move(a)
		if gain+s.gain(b) > noise {
			s.move(b)
			left, right, improved = left[1:], right[1:], true
			continue
		}
		s.move(a)
		// Pass over the one whose gain has fallen more.
		if left[0].gain-gain > right[0].gain-s.gain(b) {
			left = left[1:]
		} else {
			right = right[1:]
		}
	}
	return improved
}
