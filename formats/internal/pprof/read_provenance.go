package pprof

import (
	"time"

	"github.com/profconv/profconv/internal/recorded/provenance"
	"github.com/profconv/profconv/symbolmap"
)

// noteProvenance counts the samples by the mapping of their innermost location.
func (r *reader) noteProvenance(p *symbolmap.Provenance) {
	chosen, period := r.profile.SampleType[r.index], uint64(1)
	if t := r.profile.PeriodType; t != nil && t.Type == chosen.Type && t.Unit == chosen.Unit && t.Unit != "count" {
		period = uint64(max(r.profile.Period, 1))
	}
	values := map[symbolmap.BinaryID]uint64{}
	for _, s := range r.profile.Sample {
		var id symbolmap.BinaryID
		if m := s.Location[0].Mapping; m != nil {
			id = identify(m)
		}
		values[id] = symbolmap.Add(values[id], r.value(s))
	}
	for id, value := range values {
		p.Add(provenance.Source(id, eventOf(chosen), max(value/period, 1), uint64(max(r.profile.TimeNanos, 0)/int64(time.Second))))
	}
}
