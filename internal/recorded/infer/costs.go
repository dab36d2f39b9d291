package infer

// slot is an instruction, as evidence.
type slot struct {
	samples float32
	class   class
}

// spread says how readily the cost of an instruction lies far below and far above the typical one of its class.
// Unlike chance, that error does not shrink in a longer recording.
type spread struct{ below, above float64 }

var (
	// swift instructions mostly retire along with others, and hardly ever take more than a cycle.
	// So their samples prove that they ran, and a lack of samples proves little.
	swift    = spread{4, 0.25}
	fused    = spread{4, 0.6}
	chained  = spread{1.6, 0.15}
	entering = spread{0.3, 0.4}
	storing  = spread{1, 0.25}
	cached   = spread{1.6, 0.25}
	// The others may wait for any time: for a branch that was mispredicted, or for memory.
	leading = spread{0.6, 2}
	landing = spread{1.5, 2}
	waiting = spread{2, 2}
	// exact is for samples that count instructions.
	exact = spread{0.01, 0.01}
)

// cost is the number of samples that one unit of flow draws at an instruction.
type cost struct {
	typical float64
	spread
}

// usualCosts were fitted to exact counts on AMD Zen 5 and Intel Ice Lake. Learning starts from them.
var usualCosts = [classes]cost{
	atEntry:               {1.2, entering},
	atReturn:              {0.8, leading},
	atFallThrough:         {0.15, leading},
	atTarget:              {0.5, leading},
	atFallThroughOrTarget: {0.3, leading},
	atJoin:                {0.7, leading},

	afterTarget:      {1.4, landing},
	afterTargetsLoad: {2.5, waiting},
	afterFork:        {0.9, landing},
	afterForksLoad:   {1.5, waiting},

	afterCopy:               {0.4, swift},
	afterComputing:          {0.5, swift},
	afterDependentComputing: {0.8, chained},
	beforeBranch:            {0.5, fused},
	afterMultiplying:        {2.3, chained},
	afterCrawling:           {10, waiting},
	afterPop:                {0.7, storing},
	afterLocalStore:         {0.5, storing},
	afterStore:              {0.7, storing},
	afterLocalLoad:          {0.45, cached},
	afterRepeatedLoad:       {1.5, cached},
	afterLoad:               {2, waiting},
	afterDependentLoad:      {3.5, waiting},
}

// costs is the model of the processor that was recorded.
type costs struct {
	of [classes]cost
	// even says that the samples count instructions, not time.
	even bool
}

func newCosts(graphs []*graph) *costs {
	c := &costs{of: usualCosts, even: evenlySampled(graphs)}
	for k := range classes {
		if c.even {
			c.of[k] = cost{1, exact}
		}
	}
	return c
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

const (
	// ample is the number of samples in a block at which the error that its instructions share is as large as that of chance.
	ample = 10
	// unseenSpread is the spread below for an instruction of a block without samples.
	unseenSpread = 0.8
)

// evidence returns what the instructions of a block say at a flow, as one Poisson count.
func (c *costs) evidence(b *block, flow float64) (samples, price float64) {
	if c.even {
		trust := ample / (ample + flow)
		return mul(trust, b.samples), mul(trust, b.size())
	}
	if b.samples == 0 && b.blurred == 0 {
		price = b.price / (1 + unseenSpread*b.price*flow/b.size())
	} else {
		for _, s := range b.slots {
			of := &c.of[s.class]
			seen := mul(1-b.blur, float64(s.samples)) + mul(b.blur*b.blurred, of.typical)
			trust := of.trust(seen, flow)
			samples, price = samples+mul(trust, seen), price+mul(trust, of.typical)
		}
	}
	trust := ample / (ample + mul(price, flow))
	return mul(trust, samples), mul(trust, price)
}

// price adds up the costs of each block.
func (g *graph) price(c *costs) {
	for i := range g.blocks {
		b := &g.blocks[i]
		b.price = 0
		for _, s := range b.slots {
			b.price += c.of[s.class].typical
		}
		b.blur, b.blurred = blockBlur, b.samples/b.price
	}
}

// learn fits the costs to the recording. Processors differ above all in where the time of a branch shows.
func (c *costs) learn(graphs []*graph) {
	// The usual cost of a class is worth prior samples. A function with fewer than enough has too vague a flow to teach.
	const prior, enough = 20, 30
	var seen, flows [classes]float64
	for _, g := range graphs {
		if g.samples < enough || g.network == nil {
			continue
		}
		for i := range g.blocks {
			if g.blocks[i].blur == straightBlur {
				continue
			}
			flow := g.arcs[i].flow
			for _, s := range g.blocks[i].slots {
				trust := c.of[s.class].trust(float64(s.samples), flow)
				seen[s.class] += mul(trust, float64(s.samples))
				flows[s.class] += mul(trust, flow)
			}
		}
	}
	allSeen, allExpected := float64(prior), float64(prior)
	for k := range classes {
		allSeen, allExpected = allSeen+seen[k], allExpected+mul(flows[k], c.of[k].typical)
	}
	// Only the proportions are learnt, so that flows keep their unit.
	for k := range classes {
		c.of[k].typical = (seen[k]*allExpected/allSeen + prior) / (flows[k] + prior/usualCosts[k].typical)
	}
}
