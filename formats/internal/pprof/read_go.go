package pprof

import (
	"errors"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const goEdgesOption = "go-edges"

// readGoEdges returns what Go's compiler takes from a file: the calls among the two innermost locations of each
// sample, as counts of their callers. It refuses what Go refuses.
func readGoEdges(env *plugins.Env, data []byte) (*symbolmap.Map, error) {
	const remedy = "convert it with --for go --binary FILE"
	if !isProto(data[:min(len(data), plugins.HeadSize)]) {
		return nil, errors.New("the Go compiler reads only pprof's protocol buffer, plain or in gzip; " + remedy)
	}
	p, err := parse(env, data)
	if err != nil {
		return nil, err
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == nanoseconds
	})
	if column < 0 {
		return nil, errors.New("it has neither of the sample types that Go reads, samples/count and cpu/nanoseconds; " + remedy)
	}
	if !slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return f.StartLine != 0 }) {
		return nil, errors.New("its functions have no start lines, which Go needs; " + remedy)
	}
	period := int64(1)
	if p.SampleType[column].Type == "cpu" {
		period = max(p.Period, 1)
	}
	m := &symbolmap.Map{}
	for _, sample := range p.Sample {
		if value := sample.Value[column]; value > 0 {
			addGoEdges(&m.Samples, sample.Location, uint64(max(value/period, 1)))
		}
	}
	return m, nil
}

func addGoEdges(s *symbolmap.Samples, stack []*profile.Location, n uint64) {
	var callee *profile.Function
	for _, location := range stack[:min(len(stack), 2)] {
		for _, line := range location.Line {
			if callee != nil && line.Function.Name != "" {
				caller, at := s.Root(line.Function.Name), positionOf(line)
				caller.Total = symbolmap.Add(caller.Total, n)
				if caller.AddCount(at, n); callee.Name != "" {
					caller.AddTarget(at, callee.Name, n)
				}
			}
			callee = line.Function
		}
	}
}
