package perfdata

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/profconv/profconv/formats/internal/perfcount"
)

// The PERF_SAMPLE_* bits of sample_type.
const (
	sampleIP = 1 << iota
	sampleTID
	sampleTime
	sampleAddr
	sampleRead
	sampleCallchain
	sampleID
	sampleCPU
	samplePeriod
	sampleStreamID
	sampleRaw
	sampleBranchStack
	sampleUserStack  = 1 << 13
	sampleIdentifier = 1 << 16
)

// The PERF_SAMPLE_BRANCH_* bits of branch_sample_type.
const (
	branchAny = 1 << 3
	// branchKinds are the filters for calls, returns, jumps, conditional branches and transactions.
	branchKinds     = 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<8 | 1<<10 | 1<<12 | 1<<13
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
)

// Positions among the flags of perf_event_attr.
const (
	flagExcludeUser   = 4
	flagExcludeKernel = 5
	flagFrequency     = 10
	flagSampleIDAll   = 18
	flagDeferChain    = 38
)

// firstAttrSize is that of the oldest perf_event_attr.
const firstAttrSize = 64

// event is a perf_event_attr, and the samples that belong to it.
type event struct {
	perfcount.Event
	sampleType, readFormat, branchType uint64
	// pmu is its type, and configs say what that is to count.
	pmu     uint32
	configs [4]uint64
	// trailers says that records other than samples end in a sample_id.
	trailers bool
	// period is that of samples that give none, and zero in frequency mode.
	period uint64
	// defers says that call chains may end in a cookie.
	defers bool
	// The offsets of the fields of a sample that come before any of varying size, and where they end.
	ipAt, pidAt, timeAt, fixedSize int
	// byWorker has the counter of each goroutine that has met the event.
	byWorker [maxWorkers]*perfcount.Counter
}

func (e *event) has(field uint64) bool { return e.sampleType&field != 0 }

// sizeOf returns the size of those of the fields that the event has. Each must be one word.
func (e *event) sizeOf(fields uint64) int { return 8 * bits.OnesCount64(e.sampleType&fields) }

func (e *event) rename(name string) {
	if name != "" {
		e.Name = name
	}
}

// branchUse says what the branch stacks of an event are good for.
type branchUse uint8

const (
	noBranches branchUse = iota
	allBranches
	someBranches // a filter left gaps, across which ranges would be false
	openCalls    // --call-graph lbr
)

func (e *event) branchUse() branchUse {
	switch {
	case !e.has(sampleBranchStack):
		return noBranches
	case e.branchType&branchCallStack != 0:
		return openCalls
	case e.branchType&branchAny == 0 && e.branchType&branchKinds != 0:
		return someBranches
	}
	return allBranches // perf inject sets no kind at all
}

// eventList finds the event of a record.
type eventList struct {
	order byteOrder
	all   []*event
	byID  map[uint64]*event
	// untimed says that some records have no time, so the order of the file must do for all.
	untimed bool
	// anonymous says that some samples name no process, so all share one address space.
	anonymous bool
}

func (l *eventList) add(attr, ids []byte) error {
	if len(l.all) == perfcount.MaxEvents {
		return damaged(fmt.Errorf("it has more than the limit of %d events", perfcount.MaxEvents))
	}
	if len(attr) < firstAttrSize {
		return damaged(errors.New("the description of an event is too short"))
	}
	kind, size, config, flags := l.order.u32(attr), l.order.u32(attr[4:]), l.order.u64(attr[8:]), l.order.u64(attr[40:])
	flag := func(position int) bool { return l.order.field(flags, position, 1) != 0 }
	e := &event{sampleType: l.order.u64(attr[24:]), readFormat: l.order.u64(attr[32:]), trailers: flag(flagSampleIDAll)}
	if e.defers = flag(flagDeferChain) && e.has(sampleCallchain); !flag(flagFrequency) {
		e.period = l.order.u64(attr[16:])
	}
	if size >= 80 && len(attr) >= 80 {
		e.branchType = l.order.u64(attr[72:])
	}
	e.pmu = kind
	for i, at := range [len(e.configs)]int{8, 56, 64, 128} {
		if at+8 <= min(len(attr), max(int(size), firstAttrSize)) {
			e.configs[i] = l.order.u64(attr[at:])
		}
	}
	switch e.Name = genericName(kind, config); {
	case flag(flagExcludeKernel):
		e.Name += ":u"
	case flag(flagExcludeUser):
		e.Name += ":k"
	}
	e.ipAt = recordHeaderSize + e.sizeOf(sampleIdentifier)
	e.pidAt = e.ipAt + e.sizeOf(sampleIP)
	e.timeAt = e.pidAt + e.sizeOf(sampleTID)
	e.fixedSize = e.timeAt + e.sizeOf(sampleTime|sampleAddr|sampleID|sampleStreamID|sampleCPU|samplePeriod)

	l.all = append(l.all, e)
	l.untimed = l.untimed || !e.has(sampleTime) || !e.trailers
	l.anonymous = l.anonymous || !e.has(sampleTID)
	for ; len(ids) >= 8; ids = ids[8:] {
		l.byID[l.order.u64(ids)] = e
	}
	return nil
}

// ofSample returns nil for a sample that no event owns. perf sees to it that all events have their id in one place.
func (l *eventList) ofSample(record []byte) *event {
	if len(l.all) == 0 {
		return nil
	}
	first := l.all[0]
	if len(l.all) == 1 || !first.has(sampleIdentifier|sampleID) {
		return first
	}
	at := recordHeaderSize
	if !first.has(sampleIdentifier) {
		at = first.timeAt + first.sizeOf(sampleTime|sampleAddr)
	}
	if len(record) < at+8 {
		return first // and too short for it
	}
	id := l.order.u64(record[at:])
	if e := l.byID[id]; e != nil || id != 0 {
		return e
	}
	return first
}

// timeOf finds the time in what follows the fields of a record that is no sample. Records that
// perf makes up for what ran before it have the time zero.
func (l *eventList) timeOf(trailer []byte) uint64 {
	e := l.ofTrailer(trailer)
	if e == nil {
		return 0
	}
	at := len(trailer) - e.sizeOf(sampleTime|sampleID|sampleStreamID|sampleCPU|sampleIdentifier)
	if at < 0 || !e.has(sampleTime) {
		return 0
	}
	if time := l.order.u64(trailer[at:]); time != noTime {
		return time
	}
	return 0
}

// taskOf finds the task and the processor in a trailer.
func (l *eventList) taskOf(trailer []byte) (pid, tid, cpu int32, found bool) {
	e := l.ofTrailer(trailer)
	if e == nil || !e.has(sampleTID) || !e.has(sampleCPU) {
		return 0, 0, 0, false
	}
	at := len(trailer) - e.sizeOf(sampleTID|sampleTime|sampleID|sampleStreamID|sampleCPU|sampleIdentifier)
	if at < 0 {
		return 0, 0, 0, false
	}
	cpuAt := len(trailer) - e.sizeOf(sampleCPU|sampleIdentifier)
	return int32(l.order.u32(trailer[at:])), int32(l.order.u32(trailer[at+4:])), int32(l.order.u32(trailer[cpuAt:])), true
}

func (l *eventList) ofTrailer(trailer []byte) *event {
	if len(l.all) == 0 || len(trailer) < 8 {
		return nil
	}
	if owner := l.byID[l.order.u64(trailer[len(trailer)-8:])]; owner != nil && l.all[0].has(sampleIdentifier) {
		return owner
	}
	return l.all[0]
}

const noTime = 1<<64 - 1

// genericName names an event as perf does, for recordings that hold no names.
func genericName(kind uint32, config uint64) string {
	const hardware, software, raw = 0, 1, 4
	var names []string
	switch kind {
	case hardware:
		config &= 1<<32 - 1 // the rest is the PMU of a hybrid processor
		names = []string{
			"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
			"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
		}
	case software:
		names = []string{
			"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
			"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
		}
	case raw:
		return fmt.Sprintf("r%x", config)
	}
	if config < uint64(len(names)) {
		return names[config]
	}
	return fmt.Sprintf("type-%d-config-%#x", kind, config)
}
