package perfdata

import (
	"errors"
	"slices"

	"github.com/profconv/profconv/formats/internal/perfcount"
)

// selector leaves out the samples that the options do not choose. Without such options its selection is nil.
type selector struct {
	selection *perfcount.Selection
	passed    perfcount.Passed
	// earliest is the time of the oldest sample so far. It becomes the origin when the first is judged.
	earliest    uint64
	originFixed bool
}

// originMoved says that a sample has come which is older than what was taken for the first.
func (q *selector) originMoved() bool {
	return q.originFixed && q.selection.Relative() && q.earliest < q.selection.Origin
}

// choose takes out of a block the samples that are not chosen. Their processes must have been looked up.
func (q *selector) choose(b *block) {
	if len(b.samples)+len(b.deferred) == 0 {
		return
	}
	if !q.originFixed {
		q.selection.Origin, q.originFixed = q.earliest, true
	}
	passOver := func(s sample) bool {
		process := perfcount.Process{PID: s.pid, Name: q.selection.NameOf(s.time, s.pid)}
		if q.selection.Takes(s.time, process, 1, &q.passed) {
			return false
		}
		s.event.Samples--
		return true
	}
	b.samples = slices.DeleteFunc(b.samples, passOver)
	b.deferred = slices.DeleteFunc(b.deferred, func(s deferredSample) bool { return passOver(s.sample) })
}

// rename follows the command names. A new one is a change like any other, which must not come late.
func (q *sequencer) rename(c change) {
	if c.kind == forkChange {
		c.name = q.selection.NameOf(c.time, c.parent)
	} else if c.kind == nameChange && q.selection.ByName() {
		q.processes.Touch(c.time, c.pid)
	}
	if c.kind != mapChange {
		q.selection.Rename(c.time, c.pid, c.name)
	}
}

// checkSelection refuses to choose by what the samples do not say.
func (s *scanner) checkSelection() error {
	switch {
	case s.events.anonymous && (s.selection.ByProcess() || s.selection.ByName()):
		return errors.New("its samples do not say which process they are of; leave out the options pid and comm")
	case s.events.untimed && s.selection.ByTime():
		return errors.New("its samples have no times; record with -T, or leave out the options since and until")
	case s.spe != nil && s.selection.Relative():
		return errors.New("an Arm SPE trace does not show its first record in time; give since and until in seconds as perf script prints them")
	}
	return nil
}
