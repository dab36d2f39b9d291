package infer

// slot is an instruction, as evidence.
type slot struct {
	samples float32
	class   class
	traits  traits
}

func (s slot) pooled() float64 { return mul(usualCosts[s.class].pooled, factorOf[s.traits]) }

// spread says how readily the cost of an instruction lies far below and far above the typical one of its class.
// Unlike chance, that error does not shrink in a longer recording.
type spread struct{ below, above float64 }

// cost is the number of samples that one unit of flow draws at an instruction.
type cost struct {
	typical float64
	spread
}

// usualCosts were fitted together with the pools, to bring the estimates of some twenty programs near their exact counts.
// So they are no times. An instruction that is wide below mostly retires along with others, and a lack of samples proves
// little. One that is wide above may wait for a mispredicted branch or for memory, and its samples prove little.
var usualCosts = [classes]struct {
	cost
	// pooled is its part in the cost of a pool. That is not learnt, since processors differ far less in the time of a block.
	pooled float64
}{
	atEntry:               {cost{1.3, spread{0.2, 1.5}}, 3.3},
	atReturn:              {cost{0.34, spread{0.23, 1.4}}, 0.22},
	atFallThrough:         {cost{0.06, spread{0.69, 8.2}}, 0.27},
	atTarget:              {cost{0.16, spread{3.9, 0.85}}, 0.37},
	atFallThroughOrTarget: {cost{0.15, spread{3.1, 1.6}}, 0.32},
	atJoin:                {cost{0.33, spread{2.9, 0.4}}, 1.1},

	afterTarget:      {cost{0.5, spread{1.8, 4.2}}, 0.27},
	afterTargetsLoad: {cost{1.2, spread{6.8, 6.3}}, 0.94},
	afterFork:        {cost{0.21, spread{6.9, 3.4}}, 0.1},
	afterForksLoad:   {cost{0.6, spread{1, 4.7}}, 0.27},

	afterCopy:               {cost{0.1, spread{8.6, 0.96}}, 0.028},
	afterComputing:          {cost{0.26, spread{4.2, 0.14}}, 0.4},
	afterDependentComputing: {cost{0.42, spread{5.3, 0.029}}, 0.2},
	beforeBranch:            {cost{0.3, spread{6.6, 0.54}}, 0.18},
	afterMultiplying:        {cost{0.77, spread{27, 0.14}}, 0.99},
	afterCrawling:           {cost{8.2, spread{0.39, 0.45}}, 13},
	afterPop:                {cost{0.4, spread{1.2, 0.15}}, 0.47},
	afterPush:               {cost{0.53, spread{3.8, 0.27}}, 0.42},
	afterLocalStore:         {cost{0.45, spread{3, 0.23}}, 1.7},
	afterStore:              {cost{0.35, spread{0.96, 0.55}}, 0.22},
	afterLocalLoad:          {cost{0.36, spread{0.88, 0.13}}, 0.52},
	afterRepeatedLoad:       {cost{0.51, spread{0.15, 1.7}}, 0.26},
	afterLoad:               {cost{0.55, spread{5.7, 1.3}}, 0.35},
	afterDependentLoad:      {cost{0.66, spread{0.33, 1.4}}, 0.41},
}

// costs is the model of the processor that was recorded.
type costs struct {
	// learnt multiplies the usual cost of each class.
	learnt [classes]float64
	// even says that the samples count instructions, not time.
	even bool
}

func newCosts(graphs []*graph) *costs {
	c := &costs{even: evenlySampled(graphs)}
	for k := range classes {
		c.learnt[k] = 1
	}
	return c
}

func (c *costs) of(s slot) cost {
	of := usualCosts[s.class].cost
	of.typical = mul(of.typical, c.learnt[s.class]*factorOf[s.traits])
	return of
}

// evenlySampled reports whether two samples of a block share an instruction about as seldom as chance has it.
// That is so for a precise count of instructions. With a timer they do several times as often.
func evenlySampled(graphs []*graph) bool {
	const enough, tolerance = 8, 1.3
	var sum, weights float64
	for _, g := range graphs {
		for i := range g.blocks {
			if b := &g.blocks[i]; b.samples > 1 && len(b.slots) > 1 {
				var pairs float64
				for _, s := range b.slots {
					pairs += mul(float64(s.samples), float64(s.samples)-1)
				}
				weight := min(b.samples-1, enough)
				sum, weights = sum+weight*b.size()*pairs/(b.samples*(b.samples-1)), weights+weight
			}
		}
	}
	return sum <= tolerance*weights
}

// trust is the weight of so many samples at a flow. It limits the pull of an instruction that is far off either way,
// so that a stall spoils no more than its own evidence.
func (c *cost) trust(samples, flow float64) float64 {
	return 1 / (1 + mul(c.below*c.typical, flow) + mul(c.above, samples))
}

// tally is the evidence of some instructions: their samples, and what one unit of flow draws there.
type tally struct{ samples, price float64 }

func (t *tally) add(weight, samples, price float64) {
	t.samples, t.price = t.samples+mul(weight, samples), t.price+mul(weight, price)
}

// pool is a way to judge instructions together. Samples move freely among neighbours, so their sum is steadier than
// any one of them. Its cost is a multiple of their pooled costs.
type pool struct {
	weight float64
	cost
	// few is the number of instructions at which the spread is twice that of many.
	few float64
}

var (
	// wholeBlock says above all that a block with few samples cannot have run often.
	wholeBlock = pool{0.15, cost{7.6, spread{0.19, 0.49}}, 0.96}
	// calmPart leaves out the instructions that may wait for any time.
	calmPart = pool{0.16, cost{3.1, spread{0.22, 0.081}}, 7.5}
)

// addTo adds the evidence of so many instructions at a flow.
func (p *pool) addTo(sum *tally, all tally, size, flow float64) {
	if size > 0 {
		widening := 1 + p.few/size
		of := cost{mul(p.typical, all.price), spread{mul(p.below, widening), mul(p.above, widening)}}
		sum.add(p.weight*of.trust(all.samples, flow), all.samples, of.typical)
	}
}

const (
	// ample is the number of samples in a block at which the error that its instructions share is as large as that of chance.
	ample = 92
	// evenAmple is that for samples that count instructions.
	evenAmple = 10
	// slotWeight is that of an instruction by itself. Its samples also count in the pools.
	slotWeight = 0.34
	// These are the spread below and the weight for an instruction of a block without samples.
	unseenSpread = 5.8
	unseenWeight = 0.78
)

// evidence returns what the instructions of a block say at a flow, as one Poisson count.
func (c *costs) evidence(b *block, flow float64) (samples, price float64) {
	if c.even {
		trust := evenAmple / (evenAmple + flow)
		return mul(trust, b.samples), mul(trust, b.size())
	}
	var sum tally
	if b.blurred == 0 {
		sum.price = unseenWeight * b.pooled / (1 + unseenSpread*b.pooled*flow/b.size())
	} else {
		var all, calm tally
		var calmSize float64
		for _, s := range b.slots {
			of := c.of(s)
			seen := mul(1-b.blur, float64(s.samples)) + mul(b.blur*b.blurred, of.typical)
			sum.add(slotWeight*of.trust(seen, flow), seen, of.typical)
			if all.add(1, seen, s.pooled()); s.class.isCalm() {
				calm.add(1, seen, s.pooled())
				calmSize++
			}
		}
		wholeBlock.addTo(&sum, all, b.size(), flow)
		calmPart.addTo(&sum, calm, calmSize, flow)
	}
	trust := ample / (ample + mul(sum.price, flow))
	return mul(trust, sum.samples), mul(trust, sum.price)
}

// price adds up the costs of each block. Most have no samples, and then what is learnt does not concern them.
func (g *graph) price(c *costs) {
	for i := range g.blocks {
		if b := &g.blocks[i]; b.price == 0 || b.blurred > 0 {
			b.price, b.pooled = c.total(b)
			b.blur, b.blurred = blockBlur, b.samples/b.price
		}
	}
}

func (c *costs) total(b *block) (price, pooled float64) {
	for _, s := range b.slots {
		price += c.of(s).typical
		pooled += s.pooled()
	}
	return price, pooled
}

const (
	// The usual cost of a class is worth priorSamples.
	priorSamples = 20
	// A function with fewer than teaching samples has too vague a flow to learn from.
	teaching = 30
)

// learn fits the costs to the recording. Processors differ above all in where the time of a branch shows.
func (c *costs) learn(graphs []*graph) {
	var seen [classes]tally
	for _, g := range graphs {
		if g.samples < teaching || g.network == nil {
			continue
		}
		for i := range g.blocks {
			if g.blocks[i].blur > forkedBlur {
				continue
			}
			flow := g.arcs[i].flow
			for _, s := range g.blocks[i].slots {
				of := c.of(s)
				seen[s.class].add(of.trust(float64(s.samples), flow), float64(s.samples), mul(flow, of.typical))
			}
		}
	}
	all := tally{priorSamples, priorSamples}
	for _, t := range seen {
		all.add(1, t.samples, t.price)
	}
	// Only the proportions are learnt, so that flows keep their unit.
	for k, t := range seen {
		samples, usual := t.samples*all.price/all.samples, t.price/c.learnt[k]
		c.learnt[k] = (samples + priorSamples) / (usual + priorSamples)
	}
}
