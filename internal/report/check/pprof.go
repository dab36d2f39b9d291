package check

import (
	"bytes"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/symbolmap"
)

const pprofFormat = "pprof"

// goEdges returns what Go's compiler takes from a pprof file: the calls among the two innermost
// locations of each sample, as counts of their callers. It notes why Go would refuse the file.
func (v *Verdict) goEdges(file []byte) *symbolmap.Map {
	const remedy = "convert it with --for go --binary FILE"
	m := &symbolmap.Map{}
	p, err := parseProto(file)
	if err != nil {
		v.problemf("Go reads only pprof's protocol buffer, plain or in gzip; %s", remedy)
		return m
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == "nanoseconds"
	})
	if column < 0 {
		v.problemf("it has neither of the sample types that Go reads, samples/count and cpu/nanoseconds; %s", remedy)
		return m
	}
	if !slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return f.StartLine != 0 }) {
		v.problemf("its functions have no start lines, which Go needs; %s", remedy)
		return m
	}
	period := int64(1)
	if p.SampleType[column].Type == "cpu" {
		period = max(p.Period, 1)
	}
	for _, sample := range p.Sample {
		if value := sample.Value[column]; value > 0 {
			addEdges(&m.Samples, sample.Location, uint64(max(value/period, 1)))
		}
	}
	return m
}

// parseProto leaves out the older formats that profile.Parse also takes.
func parseProto(file []byte) (*profile.Profile, error) {
	if inflate.IsGzip(file) {
		plain, err := inflate.NewStream(bytes.NewReader(file), file)
		if err != nil {
			return nil, err
		}
		defer plain.Close()
		if file, err = io.ReadAll(plain); err != nil {
			return nil, err
		}
	}
	p, err := profile.ParseUncompressed(file)
	if err != nil {
		return nil, err
	}
	return p, p.CheckValid()
}

func addEdges(s *symbolmap.Samples, stack []*profile.Location, n uint64) {
	calls := false
	for _, location := range stack[:min(len(stack), 2)] {
		for _, line := range location.Line {
			if calls && line.Function.Name != "" {
				caller := s.Root(line.Function.Name)
				caller.Total = symbolmap.Add(caller.Total, n)
				caller.AddCount(symbolmap.Position{Offset: uint32(line.Line - line.Function.StartLine)}, n)
			}
			calls = true
		}
	}
}
