package callorder

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrder(t *testing.T) {
	for name, test := range map[string]struct {
		sizes, weights []uint64
		calls          []Call
		want           []int
	}{
		"by density":                    {[]uint64{100, 10, 10, 10}, []uint64{200, 0, 10, 30}, nil, []int{3, 0, 2}},
		"behind the heaviest caller":    {[]uint64{10, 10, 10}, []uint64{10, 15, 30}, []Call{{0, 2, 9}, {1, 2, 3}}, []int{0, 2, 1}},
		"not behind a far colder one":   {[]uint64{10, 10, 10}, []uint64{1, 15, 30}, []Call{{0, 2, 9}}, []int{2, 1, 0}},
		"not behind a very large one":   {[]uint64{1 << 20, 10, 10}, []uint64{1 << 20, 15, 30}, []Call{{0, 2, 9}}, []int{2, 1, 0}},
		"a cycle":                       {[]uint64{10, 10}, []uint64{10, 20}, []Call{{0, 1, 5}, {1, 0, 5}, {1, 1, 99}}, []int{0, 1}},
		"a call proves that both ran":   {[]uint64{0, 0, 0}, []uint64{0, 0, 0}, []Call{{2, 1, 5}, {0, 1, 0}}, []int{2, 1}},
		"saturated weights do not wrap": {[]uint64{1, 1, 1}, []uint64{math.MaxUint64, math.MaxUint64, 9}, []Call{{1, 0, 1}}, []int{1, 0, 2}},
	} {
		g := New(len(test.sizes))
		g.Sizes, g.Weights = test.sizes, test.weights
		for _, call := range test.calls {
			g.AddCall(call.From, call.To, call.Count)
		}
		if got := g.Order(); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestHot(t *testing.T) {
	g := New(4)
	g.Sizes, g.Weights = []uint64{100, 100, 100, 100}, []uint64{9, 900, 0, 91}
	if got := g.Hot(); !slices.Equal(got, []bool{true, true, false, true}) {
		t.Errorf("in small code, got %v", got)
	}
	g.Sizes[0] = 1 << 20
	if got := g.Hot(); !slices.Equal(got, []bool{false, true, false, true}) {
		t.Errorf("got %v", got)
	}
}

func TestOrderHasEachFunctionThatRanOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n := 1 + r.IntN(60)
		g := New(n)
		for f := range n {
			g.Sizes[f] = r.Uint64N(2000)
			g.AddWeight(f, g.Sizes[f]*r.Uint64N(4))
			g.AddCall(r.IntN(n), r.IntN(n), r.Uint64N(3))
		}
		var ran []int
		for f, weight := range g.Weights {
			if weight > 0 {
				ran = append(ran, f)
			}
		}
		order := g.Order()
		if !slices.Equal(slices.Sorted(slices.Values(order)), ran) || !slices.Equal(order, g.Order()) {
			t.Fatalf("%v ran, and the order is %v, then %v", ran, order, g.Order())
		}
	}
}
