// Package partition orders functions so that a program touches few pages while it starts.
//
// It is balanced partitioning (Hoag and others, "Optimizing Function Layout for Mobile Applications"): ever longer
// beginnings of each trace form groups, and the functions are halved again and again so that few groups are cut.
// A part where that gains nothing goes back to the order of first calls.
package partition

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// Order returns the names of the functions in the traces of c, in the order in which to lay them out. A local function
// is FILE;NAME, as in the profile. Functions whose names the profile lacks are left out, and counted.
// The order depends only on the traces and their weights.
func Order(ctx context.Context, threads int, c *symbolmap.Counters) (names []string, nameless int, err error) {
	order, err := OrderTraces(ctx, threads, slices.Collect(c.Traces()))
	known := c.NamesByGUID()
	for _, guid := range order {
		if name, found := known[guid]; found {
			names = append(names, name)
		}
	}
	return names, len(order) - len(names), err
}

// OrderTraces is [Order] for some traces, and returns GUIDs.
func OrderTraces(ctx context.Context, threads int, traces []symbolmap.Trace) ([]uint64, error) {
	functions, traceWeights := gather(traces)
	weights := group(functions, traces, traceWeights)
	splitters := make([]splitter, threads)
	var levels [][][]function
	// The parts of one level are independent, and each is split in place.
	for level := [][]function{functions}; len(level) > 0 && len(functions) > smallestPart; {
		levels = append(levels, level)
		halves := make([][]function, 2*len(level))
		err := parallel.For(ctx, threads, len(level), func(worker, i int) error {
			middle := splitters[worker].split(level[i], weights)
			halves[2*i], halves[2*i+1] = level[i][:middle], level[i][middle:]
			return nil
		})
		if err != nil {
			return nil, err
		}
		level = slices.DeleteFunc(halves, func(half []function) bool { return len(half) <= smallestPart })
	}
	judges := make([]judge, threads)
	for _, level := range slices.Backward(levels) {
		err := parallel.For(ctx, threads, len(level), func(worker, i int) error {
			judges[worker].review(level[i], traceWeights)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	order := make([]uint64, len(functions))
	for i, f := range functions {
		order[i] = f.guid
	}
	return order, nil
}

// smallestPart keeps the order of first calls. So few functions share a page anyway.
const smallestPart = 4

type function struct {
	guid uint64
	// first is its earliest place in any trace.
	first int
	calls []call
	// groups shrinks to those that can still be cut.
	groups []int32
}

// call is a function's place in a trace, counted from the end.
type call struct{ trace, rest int32 }

func byFirstCall(a, b function) int { return cmp.Or(a.first-b.first, cmp.Compare(a.guid, b.guid)) }

// gather returns the functions by their first calls, and the weight of each trace as a share of the largest.
func gather(traces []symbolmap.Trace) (functions []function, weights []float64) {
	heaviest := uint64(1)
	for _, trace := range traces {
		heaviest = max(heaviest, trace.Weight)
	}
	numbers := map[uint64]int{}
	for i, trace := range traces {
		weights = append(weights, float64(max(trace.Weight, 1))/float64(heaviest))
		for at, guid := range trace.Functions {
			number, found := numbers[guid]
			if !found {
				number, numbers[guid] = len(functions), len(functions)
				functions = append(functions, function{guid: guid, first: at})
			}
			// A program and its library may both have a function, and then the trace has it twice.
			if f := &functions[number]; !found || f.calls[len(f.calls)-1].trace != int32(i) {
				f.first, f.calls = min(f.first, at), append(f.calls, call{int32(i), int32(len(trace.Functions) - at)})
			}
		}
	}
	slices.SortFunc(functions, byFirstCall)
	return functions, weights
}

// group puts the functions into groups, and returns the weight of each. A group of over half of all functions is
// left out: every order spreads it.
func group(functions []function, traces []symbolmap.Trace, traceWeights []float64) (weights []float32) {
	lengths, ends := make([][]int, len(traces)), make([]int, len(traces))
	for i, trace := range traces {
		lengths[i] = slices.DeleteFunc(groupLengths(len(trace.Functions), i), func(length int) bool { return 2*length > len(functions) })
		for _, length := range lengths[i] {
			// A long group stands for more of the run.
			weights = append(weights, float32(traceWeights[i]*math.Sqrt(float64(length)/float64(len(trace.Functions)))))
		}
		ends[i] = len(weights)
	}
	for i := range functions {
		f := &functions[i]
		for _, c := range f.calls {
			at, g := len(traces[c.trace].Functions)-int(c.rest), ends[c.trace]
			for _, length := range slices.Backward(lengths[c.trace]) {
				if g--; length <= at {
					break
				}
				f.groups = append(f.groups, int32(g))
			}
		}
	}
	return weights
}

// groupLengths returns ascending lengths up to that of the nth trace, each about three fifths of the next.
// They are staggered from trace to trace, so that traces which are alike tell more than one would.
func groupLengths(length, nth int) (lengths []int) {
	if length == 0 {
		return nil
	}
	lengths = append(lengths, length)
	for n := length * (46 + nth*21%34) / 100; n > 1; n = n * 3 / 5 {
		lengths = append(lengths, n)
	}
	slices.Reverse(lengths)
	return lengths
}

// functionsInPage is LLVM's guess, as a profile has no sizes.
const functionsInPage = 32

// Area judges an order as llvm-profdata does: at each ordered function of each trace, it adds the pages that the trace has touched so far.
func Area(order []uint64, traces []symbolmap.Trace) (area uint64) {
	pages := make(map[uint64]int, len(order))
	for i, guid := range order {
		pages[guid] = i / functionsInPage
	}
	for _, trace := range traces {
		touched := map[int]bool{}
		for _, guid := range trace.Functions {
			if page, found := pages[guid]; found {
				touched[page] = true
				area += uint64(len(touched))
			}
		}
	}
	return area
}
