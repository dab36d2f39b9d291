package perfdata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// finish makes the map of a whole pass, and says what the user should know about the recording.
func (s *scanner) finish(ctx context.Context) (*symbolmap.Map, error) {
	if len(s.events.all) == 0 {
		return nil, damaged(errors.New("it describes no event"))
	}
	samples := s.strays
	events := make([]*perfcount.Event, len(s.events.all))
	for i, e := range s.events.all {
		e.Counters = slices.DeleteFunc(e.byWorker[:], func(c *perfcount.Counter) bool { return c == nil })
		events[i] = &e.Event
		samples += e.Samples
	}
	var traced *traceOutcome
	if s.spe != nil {
		var err error
		if traced, err = s.spe.addToEvent(); err != nil {
			return nil, err
		}
		samples += traced.records
	}
	kept := samples - s.strays
	samples += s.passed.Total()
	if err := cmp.Or(s.explainTrace(samples), s.checkSelection()); err != nil {
		return nil, err
	}
	if s.originMoved() {
		s.env.Notef("a stream is not in the order of time, so since and until count from a sample %v after the first", time.Duration(s.selection.Origin-s.earliest))
	}
	if s.selection != nil && !s.selection.Report(s.env, &s.passed, kept) {
		return &symbolmap.Map{}, nil
	}
	m, chosen, err := perfcount.Fill(ctx, s.env, &s.processes, events)
	if err != nil {
		return nil, err
	}
	for _, e := range s.events.all {
		if e.Samples > 0 && slices.Contains(chosen, &e.Event) {
			if s.explainEvent(e, m); traced != nil && e == traced.event {
				traced.explain()
			}
		}
	}
	if s.strays > 0 {
		m.Addresses.AddEvent(symbolmap.Event{Name: "(unknown)", Samples: s.strays})
		s.env.Tally("samples", "of no known event", s.strays)
	}
	if n := s.deferrals.unpaired; n > 0 {
		s.env.Notef("the recording lacks the deferred user call chains of %s, whose call stacks end with the kernel's frames", textio.Plural(n, "sample"))
	}
	s.warnOfLosses(samples)
	return m, nil
}

// explainTrace deals with hardware traces, of which all but Arm SPE are left to perf.
func (s *scanner) explainTrace(samples uint64) error {
	var name, itrace string
	switch s.trace {
	case 0:
		return nil
	case 1:
		name, itrace = "an Intel PT", "i100usle"
	case 3:
		name, itrace = "a CoreSight", "i100000il"
	case traceSPE:
		if samples == 0 {
			return errors.New("its Arm SPE trace is empty; record a longer run, or with a shorter period (-c) or fewer filters")
		}
		return nil
	default:
		// Of the others, such as Intel BTS, perf inject is not known to make branch stacks.
		if samples == 0 {
			return errors.New("it holds a hardware trace that is not decoded, and no samples; record with perf record -b, or without branch stacks")
		}
		s.env.Notef("a hardware trace in the recording is not decoded")
		return nil
	}
	command := fmt.Sprintf("perf inject --itrace=%s --strip -i perf.data -o branches.data", itrace)
	if samples == 0 {
		return fmt.Errorf("it holds %s trace and no samples; to make branch stacks of it, run where the recorded binaries are: %s", name, command)
	}
	s.env.Notef("%s trace in the recording is not decoded; to make branch stacks of it, run: %s", name, command)
	return nil
}

func (s *scanner) explainEvent(e *event, m *symbolmap.Map) {
	if e.has(sampleUserStack) && s.env.Options.Flag(perfcount.StacksOption) {
		s.env.Notef("the user stacks of --call-graph dwarf are not unwound, so only the sampled instruction counts; for call stacks record with --call-graph fp or lbr")
	}
	switch e.branchUse() {
	case someBranches:
		s.env.Warnf("filtered-branches", e.Samples, "%s recorded only some kinds of branch, from which no ranges follow, so only its sampled instructions count; record with -b or -j any,u", e.Name)
	case allBranches:
		for counted := range m.Addresses.Events() {
			if !counted.Branches {
				s.env.Warnf("empty-branch-stacks", e.Samples, "every branch stack of %s is empty, so only its sampled instructions count; a virtual machine may not pass branch records on", e.Name)
			}
			break
		}
	}
}

func (s *scanner) warnOfLosses(samples uint64) {
	// Since Linux 6.0 perf repeats, as lost samples, what the kernel has reported as lost records.
	perfcount.WarnOfLost(s.env, max(s.lostRecords, s.lostSamples), samples)
	s.env.Warnf("unread-data", min(s.trailing, 1), "%s after the end of the recording are left out; if files were joined, give each as an input of its own", textio.Plural(s.trailing, "byte"))
	s.env.Warnf("late-mappings", s.processes.Late, "mappings came too long after their samples for a stream to wait, so some samples may be lost or misplaced; save the recording to a file and give that")
	switch {
	case s.unfinished:
		s.env.Warnf("unfinished-recording", 1, "perf was killed or still runs, so the recording lacks its table of build ids; its whole records are used, with %s, and %s left out",
			textio.Plural(samples, "sample"), textio.Plural(s.abandoned, "byte"))
	case s.abandoned > 0:
		s.env.Warnf("unfinished-recording", 1, "perf did not write all of its last compressed record, which is left out")
	}
}
