package perfdata

import (
	"errors"
	"slices"
	"strings"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
)

// traceOutcome is what became of the records of a trace.
type traceOutcome struct {
	*trace
	event                                   *event
	records, notRetired, ownerless, damaged uint64
}

// addToEvent makes the records samples of the event that traced.
func (t *trace) addToEvent() (*traceOutcome, error) {
	i := slices.IndexFunc(t.events.all, func(e *event) bool { return e.pmu == t.pmu && t.pmu != 0 })
	if i < 0 {
		i = slices.IndexFunc(t.events.all, func(e *event) bool { return strings.HasPrefix(e.Name, "arm_spe") })
	}
	if i < 0 {
		return nil, damaged(errors.New("it holds an Arm SPE trace, and no event that made one"))
	}
	o := &traceOutcome{trace: t, event: t.events.all[i]}
	var period uint64
	if t.env.Options.Flag(perfcount.PeriodsOption) {
		period = o.event.period
	}
	for i := range t.decoders {
		d := &t.decoders[i]
		o.records, o.notRetired, o.ownerless, o.damaged = o.records+d.records, o.notRetired+d.notRetired, o.ownerless+d.ownerless, o.damaged+d.damaged
		if t.passed.Add(d.passed); d.records > 0 {
			o.event.Counters = append(o.event.Counters, d.operations.Counter(period, d.notRetired))
		}
	}
	o.event.Samples += o.records
	if o.damaged > o.records+t.passed.Total() {
		return nil, damaged(errors.New("most of its Arm SPE trace cannot be decoded"))
	}
	return o, nil
}

// explain says what the user should know about a trace that is counted.
func (o *traceOutcome) explain() {
	o.env.Tally("samples", "dropped: not retired", o.notRetired)
	o.env.Warnf("damaged-trace", o.damaged, "the Arm SPE trace has %s cut or not decodable, and left out; if they are many, copy the file again, or record without --snapshot",
		textio.Plural(o.damaged, "record"))
	o.env.Warnf("lost-records", o.truncated, "the buffer of the Arm SPE trace was full %s, so parts of the run are missing; record with a larger one (-m,PAGES) or a longer period (-c)",
		textio.Plural(o.truncated, "time"))
	o.env.Warnf("unknown-threads", o.ownerless, "the Arm SPE trace does not show which process %s of its records belong to, so they lie outside any mapping; record with ts_enable=1 and --switch-events, or with --per-thread",
		textio.Percent(o.ownerless, o.records))
	if filter := o.event.biasingFilter(); filter != "" {
		o.env.Warnf("filtered-trace", o.records, "%s was recorded with %s, so its counts do not say how often code ran; record with branch_filter=1 and no other filter", o.event.Name, filter)
	}
	if o.collided > 0 {
		o.env.Notef("in %s of the Arm SPE trace's pieces the processor dropped samples that overlapped others; a longer period (-c) avoids that", textio.Percent(o.collided, o.handovers))
	}
}

// biasingFilter names a term of an arm_spe event that favours some branches or operations. Keeping only retired ones does not.
func (e *event) biasingFilter() string {
	const branches, loadsAndStores, retired, latency = 1 << 32, 3 << 33, 1 << 1, 1<<16 - 1
	switch {
	case e.configs[1]&^retired != 0:
		return "event_filter"
	case e.configs[2]&latency != 0:
		return "min_latency"
	case e.configs[3] != 0:
		return "inv_event_filter"
	case e.configs[0]&loadsAndStores != 0 && e.configs[0]&branches == 0:
		return "load_filter or store_filter"
	}
	return ""
}
