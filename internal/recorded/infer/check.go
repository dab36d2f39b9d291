package infer

// What samples, or a lack of them, can hide.
const (
	// From brisk times the typical speed on, the flow of a function is held back. Nothing runs faster than swiftest times.
	brisk, swiftest = 4, 8
	// No function runs slower than at this fraction of it, though all its loads wait for memory.
	slowest = 1.0 / 64
	// luck is the number of samples that chance may withhold.
	luck = 3
	// window is the number of instructions that may always retire along with others, and so never be sampled.
	window = 8
)

// plausible returns the most instructions that code with so many samples can have run, in the unit of samples.
func plausible(samples float64) float64 { return mul(swiftest, samples+luck) }

// instructions returns the number that the function ran by the estimate, in the unit of samples.
func (g *graph) instructions() (sum float64) {
	for i := range g.blocks {
		sum += mul(g.arcs[i].flow, g.blocks[i].size())
	}
	return sum
}

// brake returns what each instruction costs beyond its own evidence, whose pull is limited.
// It is zero until the function as a whole has too few samples for its flow.
func (g *graph) brake() float64 {
	return max(1.0/brisk-(g.samples+luck)/g.instructions(), 0)
}

// checkAll returns the names of the refuted functions that would have held a notable share of the profile.
// Callers must come before the functions that ran only by their word.
func checkAll(ran []*graph) (refuted []string) {
	const notable = 0.01
	var samples float64
	for _, g := range ran {
		samples += g.samples
	}
	for _, g := range ran {
		if g.followCallers(); g.check() > notable*samples {
			refuted = append(refuted, g.name)
		}
	}
	return refuted
}

// check is the last word of the samples on a function. If they refute its flow, it returns the instructions that
// the flow claimed. The blocks then get the averages of their own samples or, if there are none, what could go unseen.
// A flow that is too small for the samples is only raised, since the function may well have been waiting.
func (g *graph) check() (refuted float64) {
	if claimed := g.instructions(); claimed > plausible(g.samples) {
		if refuted = claimed; g.samples == 0 {
			g.multiply(luck / claimed)
		} else {
			g.network = nil
			g.average()
		}
	} else if least := mul(slowest, g.samples); claimed < least {
		g.multiply(least / claimed)
	}
	for i := range g.blocks {
		if b := &g.blocks[i]; b.size() > window {
			g.arcs[i].flow = min(g.arcs[i].flow, plausible(b.samples)/(b.size()-window))
		}
	}
	return refuted
}

func (g *graph) multiply(factor float64) {
	for i := range g.arcs {
		g.arcs[i].flow = mul(g.arcs[i].flow, factor)
	}
}
