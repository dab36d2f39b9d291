package infer

// Each prior is worth a small part of one sample, so it decides only where the samples say nothing.
const (
	// forkPrior pulls the two ways of a branch towards their usual odds.
	forkPrior = 0.03
	// faintPrior keeps the other arcs above zero.
	faintPrior = 0.005
	// unlikelyCost is that of an unlikely arc, in instructions.
	unlikelyCost = 2
)

// average gives each block the average of its samples, which is the answer for a function without a network.
func (g *graph) average() {
	for i := range g.arcs {
		a := &g.arcs[i]
		if a.kind == body {
			a.flow = g.blocks[i].samples / g.blocks[i].size()
		} else {
			a.flow = g.narrowerEnd(a)
		}
		a.variance = square(a.flow)
	}
}

// start completes the graph, and makes a first guess at its flow.
func (g *graph) start(exits map[uint64]bool, c *costs) {
	const floor = 0.1
	g.cutAtExits(exits)
	g.guessOdds()
	g.close()
	g.average()
	if g.network = newNetwork(g.nodes, g.arcs); g.network == nil {
		return
	}
	for i := range g.arcs {
		g.arcs[i].flow += floor
	}
	g.price(c)
	g.weigh(c)
	for i := range g.arcs {
		a := &g.arcs[i]
		a.slack = (a.samples + 1) / a.flow
	}
}

// narrowerEnd returns the lesser flow of the blocks that an arc touches.
func (g *graph) narrowerEnd(a *arc) float64 {
	from, fromBlock := g.blockOf(a.from)
	to, toBlock := g.blockOf(a.to)
	switch {
	case fromBlock && toBlock:
		return min(g.arcs[from].flow, g.arcs[to].flow)
	case fromBlock:
		return g.arcs[from].flow
	case toBlock:
		return g.arcs[to].flow
	}
	return 0
}

// weigh sets the evidence for each arc, in the light of the present flow.
func (g *graph) weigh(c *costs) {
	brake := g.brake()
	g.blur()
	for i := range g.arcs {
		switch a := &g.arcs[i]; a.kind {
		case body:
			b := &g.blocks[i]
			samples, cost := c.evidence(b, a.flow)
			if b.ran && b.samples == 0 {
				samples = forkPrior
			}
			a.samples, a.cost = samples+faintPrior, cost+faintPrior/a.flow+mul(brake, b.size())
		case sequel, exit:
			a.samples, a.cost = faintPrior, faintPrior/a.flow
		case fork:
			from, _ := g.blockOf(a.from)
			a.samples, a.cost = mul(2*forkPrior, float64(a.odds)), 2*forkPrior/g.arcs[from].flow
		case arrival:
			a.samples, a.cost = faintPrior, 0
		case unlikely:
			a.samples, a.cost = faintPrior, unlikelyCost/(a.flow+1)
		}
	}
}

// step is one of Newton's method, in the primal-dual form that interior-point solvers use. At the most likely flow,
// flow*slack = samples on each arc, and each node passes on what it gets.
func (g *graph) step(withVariances bool) {
	// A step may overshoot zero. It is cut short there, and the next makes up for that.
	const shrink, least = 0.25, 1e-9
	n := g.network
	clear(n.conductance)
	clear(n.potential)
	for i := range g.arcs {
		a := &g.arcs[i]
		conductance, free := a.linear()
		n.conductance[a.link] += conductance
		n.potential[a.to] += free
		n.potential[a.from] -= free
	}
	n.solve()
	if withVariances {
		n.findResistances()
	}
	for i := range g.arcs {
		a := &g.arcs[i]
		conductance, free := a.linear()
		flow := free + mul(conductance, n.potential[a.from]-n.potential[a.to])
		slack := (a.samples - mul(a.slack, flow-a.flow)) / a.flow
		a.flow, a.slack = max(flow, a.flow*shrink, least), max(slack, a.slack*shrink, least)
		if withVariances {
			a.variance = conductance * max(1-mul(conductance, n.resistance[a.link]), least)
		}
	}
}

// linear returns the next flow of an arc as free + conductance * (fall in potential).
func (a *arc) linear() (conductance, free float64) {
	conductance = 1 / (a.slack/a.flow + a.heard.precision)
	return conductance, mul(conductance, a.slack+a.samples/a.flow-a.cost+a.heard.pull)
}
