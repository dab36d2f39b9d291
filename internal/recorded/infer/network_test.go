package infer

import (
	"math/rand/v2"
	"testing"
)

// A bridge is neither series nor parallel. With 1 ohm everywhere, it has 1/2 across the middle and 5/8 across a side.
func TestNetworkSolvesABridge(t *testing.T) {
	arcs := []arc{{from: 0, to: 1}, {from: 0, to: 2}, {from: 1, to: 3}, {from: 2, to: 3}, {from: 1, to: 2}}
	n := newNetwork(4, arcs)
	for _, a := range arcs {
		n.conductance[a.link]++
	}
	n.potential[3] = 2
	n.solve()
	n.findResistances()
	for node, want := range []float64{0, 1, 1, 2} {
		wantNear(t, "a potential", n.potential[node], want, 1e-12)
	}
	for i, want := range []float64{0.625, 0.625, 0.625, 0.625, 0.5} {
		wantNear(t, "a resistance", n.resistance[arcs[i].link], want, 1e-12)
	}
}

func TestFewestPairs(t *testing.T) {
	if got := fewestPairs(10, 10*7); got != 10*21 {
		t.Errorf("ten stars of seven rays have %d pairs, want 210", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		stars, rays, pairs := 1+random.IntN(20), 0, 0
		for range stars {
			n := random.IntN(8)
			rays, pairs = rays+n, pairs+n*(n-1)/2
		}
		if least := fewestPairs(stars, rays); least > pairs {
			t.Fatalf("%d stars with %d rays have %d pairs, but the bound is %d", stars, rays, pairs, least)
		}
	}
}

// It makes the links that taking apart a tangled function needs: a long one with jumps across some dozen blocks.
func BenchmarkJoin(b *testing.B) {
	const nodes, reach = 50_000, 40
	var arcs []arc
	random := rand.New(rand.NewPCG(1, 2))
	for node := range int32(nodes - 1) {
		arcs = append(arcs, arc{from: node, to: node + 1}, arc{from: node, to: min(node+1+random.Int32N(reach), nodes-1)})
	}
	n := newNetwork(nodes, arcs)
	run := func(join func(w *wiring, links []int32, node int32, others []ray) []int32) {
		w := &wiring{rays: make([][]ray, nodes), degree: make([]int32, nodes), seen: make([]ray, nodes), hubs: map[int32]map[int32]int32{}}
		rest, links := n.rays, []int32(nil)
		for _, s := range n.stars {
			for i, a := range rest[:s.rays] {
				links = join(w, links[:0], a.node, rest[:i])
			}
			rest = rest[s.rays:]
		}
	}
	b.Run("by rays", func(b *testing.B) {
		for b.Loop() {
			run((*wiring).join)
		}
	})
	b.Run("one map", func(b *testing.B) {
		for b.Loop() {
			all := map[[2]int32]int32{}
			run(func(w *wiring, links []int32, node int32, others []ray) []int32 {
				for _, other := range others {
					ends := [2]int32{min(node, other.node), max(node, other.node)}
					link := all[ends]
					if link == 0 {
						w.links++
						link, all[ends] = w.links, w.links
						w.rays[node], w.rays[other.node] = append(w.rays[node], ray{other.node, link}), append(w.rays[other.node], ray{node, link})
					}
					links = append(links, link)
				}
				return links
			})
		}
	})
}
