package infer

// network solves for the potentials of nodes that are joined by conductances, which is the linear system of every
// step towards a conserved flow. It takes nodes out one by one, joining their neighbours. Control flow is nearly
// a tree of series and parallel pieces, so with the fewest neighbours first the work is nearly linear.
type network struct {
	// stars are the nodes in the order of removal. Node 0 stays, at potential zero.
	stars []star
	rays  []ray
	// meshes has, star by star, the link between each pair of its rays.
	meshes []int32
	// conductance is by link. Link 0 stands for all that join a node to itself.
	conductance, resistance []float64
	// potential and total are by node. The total is the conductance of its star.
	potential, total []float64
}

type star struct{ node, rays int32 }

type ray struct{ node, link int32 }

// workPerLink bounds the pairs that are joined, on average. Compiled code needs two or three.
const workPerLink = 64

// newNetwork sets the link of each arc. It returns nil if the graph is too tangled to solve in linear time.
func newNetwork(nodes int32, arcs []arc) *network {
	w := wiring{rays: make([][]ray, nodes), degree: make([]int32, nodes), seen: make([]ray, nodes), hubs: map[int32]map[int32]int32{}}
	var link [1]int32
	for i := range arcs {
		if arcs[i].link = 0; arcs[i].from != arcs[i].to {
			arcs[i].link = w.join(link[:0], arcs[i].from, []ray{{node: arcs[i].to}})[0]
		}
	}
	for node := nodes - 1; node > 0; node-- {
		w.enqueue(node)
	}
	n := &network{}
	for node := w.next(); node > 0; node = w.next() {
		degree := int(w.degree[node])
		if len(n.meshes)+max(degree*degree/2, fewestPairs(int(nodes)-1-len(n.stars), int(w.links)-len(n.rays))) > workPerLink*len(arcs) {
			return nil
		}
		n.remove(&w, node)
	}
	n.conductance, n.resistance = make([]float64, w.links+1), make([]float64, w.links+1)
	n.potential, n.total = make([]float64, nodes), make([]float64, nodes)
	return n
}

// fewestPairs bounds the work that is left, so a tangle is given up early. Each link will be a ray of one star,
// and the pairs of rays are fewest if all stars have as many.
func fewestPairs(nodes, links int) int { return links * (links/nodes - 1) / 2 }

func (n *network) remove(w *wiring, node int32) {
	first := len(n.rays)
	for _, r := range w.rays[node] {
		if w.degree[r.node] != removed {
			n.rays = append(n.rays, r)
			w.degree[r.node]--
		}
	}
	rays := n.rays[first:]
	w.degree[node], n.stars = removed, append(n.stars, star{node, int32(len(rays))})
	for i, a := range rays {
		n.meshes = w.join(n.meshes, a.node, rays[:i])
	}
	for _, r := range rays {
		w.enqueue(r.node)
	}
}

// wiring is the graph while nodes are taken out.
type wiring struct {
	links  int32
	rays   [][]ray
	degree []int32
	// seen has, by node, the last node whose rays were searched and led to it, and that link.
	seen []ray
	// hubs has the links of nodes with too many rays to search, by neighbour.
	hubs map[int32]map[int32]int32
	// queue holds nodes by the degree that they had when they entered it.
	queue  [][]int32
	lowest int32
}

const removed = -1

// join appends the link from a node to each of some others, and makes those that are missing.
// One map of all links would outgrow the cache in a tangled function: see BenchmarkJoin.
func (w *wiring) join(links []int32, node int32, others []ray) []int32 {
	const raysPerLookUp = 64
	var hub map[int32]int32
	switch rays := w.rays[node]; {
	case len(others) == 0:
		return links
	case len(rays) <= raysPerLookUp*len(others):
		for _, r := range rays {
			w.seen[r.node] = ray{node, r.link}
		}
	default:
		if hub = w.hubs[node]; hub == nil {
			hub = map[int32]int32{}
			w.hubs[node] = hub
		}
		for _, r := range rays[len(hub):] {
			hub[r.node] = r.link
		}
	}
	for _, other := range others {
		link := hub[other.node]
		if seen := w.seen[other.node]; hub == nil && seen.node == node {
			link = seen.link
		}
		if link == 0 {
			w.links++
			link = w.links
			w.rays[node], w.rays[other.node] = append(w.rays[node], ray{other.node, link}), append(w.rays[other.node], ray{node, link})
			w.degree[node]++
			w.degree[other.node]++
		}
		links = append(links, link)
	}
	return links
}

func (w *wiring) enqueue(node int32) {
	degree := w.degree[node]
	for int(degree) >= len(w.queue) {
		w.queue = append(w.queue, nil)
	}
	w.queue[degree], w.lowest = append(w.queue[degree], node), min(w.lowest, degree)
}

// next returns a node of the lowest degree, or 0 if no other is left.
func (w *wiring) next() int32 {
	for ; int(w.lowest) < len(w.queue); w.lowest++ {
		for q := &w.queue[w.lowest]; len(*q) > 0; {
			node := (*q)[len(*q)-1]
			if *q = (*q)[:len(*q)-1]; node > 0 && w.degree[node] == w.lowest {
				return node
			}
		}
	}
	return 0
}

// solve finds the potentials, which until then hold the current that is fed into each node.
// It uses up the conductances.
func (n *network) solve() {
	values, totals := n.potential, n.total
	c, rest, meshes := n.conductance, n.rays, n.meshes
	for _, s := range n.stars {
		rays := rest[:s.rays]
		rest = rest[s.rays:]
		var total float64
		for _, r := range rays {
			total += c[r.link]
		}
		totals[s.node] = total
		for i, a := range rays {
			share := c[a.link] / total
			values[a.node] += mul(share, values[s.node])
			for j, b := range rays[:i] {
				c[meshes[j]] += mul(share, c[b.link])
			}
			meshes = meshes[i:]
		}
	}
	values[0], rest = 0, n.rays
	for i := len(n.stars) - 1; i >= 0; i-- {
		s := n.stars[i]
		sum := values[s.node]
		for _, r := range rest[len(rest)-int(s.rays):] {
			sum += mul(c[r.link], values[r.node])
		}
		values[s.node], rest = sum/totals[s.node], rest[:len(rest)-int(s.rays)]
	}
}

// findResistances sets the effective resistance across each link, after solve.
func (n *network) findResistances() {
	r, totals := n.resistance, n.total
	c, rest, meshes := n.conductance, n.rays, n.meshes
	for i := len(n.stars) - 1; i >= 0; i-- {
		s := n.stars[i]
		rays, total := rest[len(rest)-int(s.rays):], totals[s.node]
		rest, meshes = rest[:len(rest)-len(rays)], meshes[:len(meshes)-len(rays)*(len(rays)-1)/2]
		for _, a := range rays {
			r[a.link] = 0
		}
		var spread float64
		pairs := meshes[len(meshes):cap(meshes)]
		for i, a := range rays {
			for j, b := range rays[:i] {
				between, shareA, shareB := r[pairs[j]], c[a.link]/total, c[b.link]/total
				r[a.link] += mul(shareB, between)
				r[b.link] += mul(shareA, between)
				spread += mul(shareA*shareB, between)
			}
			pairs = pairs[i:]
		}
		for _, a := range rays {
			r[a.link] += 1/total - spread
		}
	}
}

// mul keeps the compiler from fusing a product with a sum, which it does only for some processors.
func mul(a, b float64) float64 { return float64(a * b) }
