package exttsp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func blocksOf(n int) []Block {
	return slices.Repeat([]Block{{Size: 16, Count: 1}}, n)
}

func edge(from, to int, count uint64) Edge {
	return Edge{From: int32(from), To: int32(to), Count: count}
}

func TestOrder(t *testing.T) {
	const most = math.MaxUint64
	for name, test := range map[string]struct {
		edges []Edge
		want  []int32
	}{
		"the hot side follows":    {[]Edge{edge(0, 1, 1), edge(0, 2, 99), edge(1, 3, 1), edge(2, 3, 99)}, []int32{0, 2, 3, 1}},
		"a tie stays":             {[]Edge{edge(0, 1, 50), edge(0, 2, 50), edge(1, 3, 50), edge(2, 3, 50), edge(3, 0, 99)}, nil},
		"no edges":                {nil, []int32{0, 1, 2, 3}},
		"the entry stays first":   {[]Edge{edge(3, 2, 9), edge(2, 1, 9), edge(1, 0, 99), edge(0, 3, 1)}, []int32{0, 3, 2, 1}},
		"saturated counts":        {[]Edge{edge(0, 1, 1), edge(0, 2, most), edge(2, 1, most), edge(1, 3, most)}, []int32{0, 2, 1, 3}},
		"a table cannot fall":     {[]Edge{edge(0, 1, 20), {From: 1, To: 2, Count: 100, Indirect: true}, edge(3, 2, 30), edge(2, 1, 100), edge(0, 3, 30)}, []int32{0, 3, 2, 1}},
		"a chain is cut to fit 3": {[]Edge{edge(0, 1, 100), edge(1, 2, 60), edge(1, 3, 40), edge(3, 2, 40)}, []int32{0, 1, 3, 2}},
	} {
		got := Order(blocksOf(4), test.edges)
		if test.want == nil && got[1] != 1 || test.want != nil && !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

// walk returns the edges of a random walk through blocks with up to two ways out.
func walk(r *rand.Rand, n, steps int) (edges []Edge) {
	ways, odds, counts := make([][2]int, n), make([]float64, n), make([][2]uint64, n)
	for b := range ways {
		ways[b], odds[b] = [2]int{(b + 1) % n, (b + 2 + r.IntN(min(n-1, 40))) % n}, r.Float64()
	}
	for b := 0; steps > 0; steps-- {
		way := 0
		if r.Float64() < odds[b] {
			way = 1
		}
		counts[b][way]++
		b = ways[b][way]
	}
	for b := range ways {
		for way, count := range counts[b] {
			if count > 0 {
				edges = append(edges, edge(b, ways[b][way], count))
			}
		}
	}
	return edges
}

func fallThroughs(order []int32, edges []Edge) (sum uint64) {
	places := make([]int, len(order))
	for i, b := range order {
		places[b] = i
	}
	for _, e := range edges {
		if places[e.To] == places[e.From]+1 && !e.Indirect {
			sum += e.Count
		}
	}
	return sum
}

func mostFallThroughs(order []int32, fixed int, edges []Edge) uint64 {
	most := fallThroughs(order, edges)
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		most = max(most, mostFallThroughs(order, fixed+1, edges))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return most
}

func checkPermutation(t *testing.T, order []int32, n int) {
	t.Helper()
	sorted := slices.Compact(slices.Sorted(slices.Values(order)))
	if len(order) != n || len(sorted) != n || order[0] != 0 || int(sorted[n-1]) != n-1 {
		t.Fatalf("%d blocks give an order of %d, with %d distinct, that starts with %d", n, len(order), len(sorted), order[0])
	}
}

func TestOrderComesNearTheBest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var got, best uint64
	for range 200 {
		n := 3 + r.IntN(5)
		edges := walk(r, n, 1000)
		order := Order(blocksOf(n), edges)
		checkPermutation(t, order, n)
		r.Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
		if again := Order(blocksOf(n), edges); !slices.Equal(again, order) {
			t.Fatalf("%v gives %v, and shuffled %v", edges, order, again)
		}
		got += fallThroughs(order, edges)
		best += mostFallThroughs(order, 1, edges)
	}
	if got < best*97/100 {
		t.Errorf("%d edges fall through, and %d could", got, best)
	}
}

// The gains of all merges add up to the score of the chains.
func TestGainsAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		n := 3 + r.IntN(100)
		m := newMerger(newGraph(blocksOf(n), walk(r, n, 10000)))
		m.run()
		for _, c := range m.chains {
			var want int64
			for _, i := range c.inner {
				j := &m.jumps[i]
				want += j.score(m.places[j.from].offset+m.size(j.from), m.places[j.to].offset)
			}
			if c.score != want {
				t.Fatalf("the chain %v has the score %d, want %d", c.blocks, c.score, want)
			}
		}
	}
}

type shapeOfFunction struct {
	name  string
	edges []Edge
	// falls is the number of fall-throughs that the shape allows, or zero if that is not known.
	falls uint64
}

func largeShapes(n int) []shapeOfFunction {
	var backwards, diamonds, star []Edge
	for b := 1; b < n; b++ {
		backwards = append(backwards, edge((b+1)%n, b, 7))
		star = append(star, Edge{To: int32(b), Count: 5, Indirect: true})
		if b > 1 {
			star = append(star, edge(b, 1, 5))
		}
	}
	for b := 0; b+3 < n; b += 3 {
		diamonds = append(diamonds, edge(b, b+1, 1), edge(b, b+2, 9), edge(b+1, b+3, 1), edge(b+2, b+3, 9))
	}
	return []shapeOfFunction{
		{"backwards", backwards, 7 * uint64(n-1)}, {"diamonds", diamonds, 18 * uint64((n-1)/3)}, {"switch", star, 5},
		{"random", walk(rand.New(rand.NewPCG(5, 6)), n, 100*n), 0},
	}
}

// These pass the limits on the length of a chain that is cut, and on work.
func TestLargeFunctions(t *testing.T) {
	const n = 5000
	for _, shape := range largeShapes(n) {
		order := Order(blocksOf(n), shape.edges)
		checkPermutation(t, order, n)
		if got := fallThroughs(order, shape.edges); shape.falls > 0 && got != shape.falls {
			t.Errorf("%s: %d edges fall through, want %d", shape.name, got, shape.falls)
		}
	}
}

func BenchmarkFiftyThousandBlocks(b *testing.B) {
	const n = 50000
	for _, shape := range largeShapes(n) {
		b.Run(shape.name, func(b *testing.B) {
			for b.Loop() {
				Order(blocksOf(n), shape.edges)
			}
		})
	}
}
