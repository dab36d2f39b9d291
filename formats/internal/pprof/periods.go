package pprof

import (
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	periodsOption = "periods"
	nanoseconds   = "nanoseconds"
)

// periods says what the counts of the chosen sample type stand for.
type periods struct {
	// column is the sample type that sums the periods. Without one it is negative, and fixed is the period, if that is known.
	column int
	fixed  uint64
	unit   string
	// samples and sum are those of the whole file.
	samples, sum uint64
}

func (r *reader) findPeriods() periods {
	p, chosen, found := r.profile, r.profile.SampleType[r.index], periods{column: -1}
	if cpuRank(chosen) != countsSamples || !r.env.Options.Flag(periodsOption) {
		return found
	}
	event, isPerf := strings.CutSuffix(chosen.Type, perfSamples)
	found.column = slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool {
		return isPerf && t.Type == event+perfPeriods || !isPerf && t.Type == "cpu" && t.Unit == nanoseconds
	})
	if found.samples, found.unit = totalOf(p, r.index), nanoseconds; isPerf {
		found.unit = counts.UnitOf(event)
	}
	if found.column >= 0 {
		found.sum = totalOf(p, found.column)
	} else {
		found.fixed = timePeriod(p)
		found.sum = symbolmap.Multiply(found.samples, found.fixed)
	}
	return found
}

// mean returns zero if the periods are not known.
func (p periods) mean() uint64 {
	if p.sum < p.samples || p.samples == 0 {
		return 0
	}
	return symbolmap.Add(p.sum, p.samples/2) / p.samples
}

// timePeriod returns the nanoseconds between the samples of a profile, or zero.
func timePeriod(p *profile.Profile) uint64 {
	if p.PeriodType == nil || p.PeriodType.Unit != nanoseconds {
		return 0
	}
	return uint64(max(p.Period, 0))
}

// weighByPeriods makes a value of 1 stand for a period. Each remainder is carried to the next sample, since most values are small.
func (r *reader) weighByPeriods(period uint64) {
	remainder := period / 2
	r.profile.Sample = slices.DeleteFunc(r.profile.Sample, func(s *profile.Sample) bool {
		sum := symbolmap.Multiply(r.value(s), r.periods.fixed)
		if r.periods.column >= 0 {
			sum = uint64(max(s.Value[r.periods.column], 0))
		}
		sum = symbolmap.Add(sum, remainder)
		s.Value[r.index], remainder = int64(min(sum/period, math.MaxInt64)), sum%period
		return s.Value[r.index] == 0
	})
}

// shortestPeriod returns the shortest time between samples if the files differ in that, and else zero.
// Counts by line carry no period, so they have to be on one scale before they are merged. Whoever reads a file reports what is wrong with it.
func shortestPeriod(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (uint64, error) {
	files := slices.DeleteFunc(slices.Clone(inputs), func(input plugins.Input) bool { return input.Path == "" })
	if len(files) < 2 || !env.Options.Flag(periodsOption) || env.Options.Flag(goEdgesOption) {
		return 0, nil
	}
	found := make([]uint64, len(files))
	differ := func(periodOf func(io.Reader) uint64) (bool, error) {
		err := parallel.For(ctx, env.Threads(), len(files), func(_, i int) error {
			found[i] = 0
			if r, err := files[i].Open(); err == nil {
				defer r.Close()
				found[i] = periodOf(r)
			}
			return nil
		})
		known := slices.DeleteFunc(slices.Clone(found), func(period uint64) bool { return period == 0 })
		return err == nil && len(slices.Compact(known)) > 1, err
	}
	// Files nearly always agree, which is seen without decoding them.
	for _, periodOf := range []func(io.Reader) uint64{statedPeriod, decodedPeriod} {
		if differs, err := differ(periodOf); !differs {
			return 0, err
		}
	}
	return slices.Min(slices.DeleteFunc(found, func(period uint64) bool { return period == 0 })), nil
}

// statedPeriod returns the period in whatever unit. Go writes it first, and pprof last.
func statedPeriod(r io.Reader) uint64 {
	const periodField, head = 12, 256
	var data []byte
	for _, limit := range []int64{head, math.MaxInt64} {
		more, _ := io.ReadAll(io.LimitReader(r, limit))
		data = append(data, more...)
		for rest := data; ; {
			field, wire, size := protowire.ConsumeField(rest)
			if size < 0 {
				break
			}
			if field == periodField && wire == protowire.VarintType {
				period, _ := protowire.ConsumeVarint(rest[protowire.SizeTag(field):])
				return period
			}
			rest = rest[size:]
		}
	}
	return 0
}

func decodedPeriod(r io.Reader) uint64 {
	data, _ := io.ReadAll(r)
	p, err := parse(&plugins.Env{}, data)
	if err != nil {
		return 0
	}
	return timePeriod(p)
}
