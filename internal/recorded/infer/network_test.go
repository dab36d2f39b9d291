package infer

import "testing"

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
