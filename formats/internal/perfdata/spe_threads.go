package perfdata

import (
	"slices"
	"sort"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/formats/internal/spe"
	"github.com/profconv/profconv/internal/cursor"
)

// threads finds the process that a record of a trace belongs to, which a sample would name itself.
type threads struct {
	// byThread has the processes that had a thread of each id, and byCPU those that ran on each processor.
	byThread, byCPU map[int32]succession
	switchCount     int
	// mappers counts up to two of the processes that have mappings, and mapper is the first.
	mappers int
	mapper  int32
}

// succession is processes in the order of time.
type succession []tenure

type tenure struct {
	since uint64
	pid   int32
}

func (s succession) with(since uint64, pid int32) succession {
	if last := len(s) - 1; last >= 0 {
		if s[last].pid == pid {
			return s
		}
		since = max(since, s[last].since)
	}
	return append(s, tenure{since, pid})
}

// before returns how many tenures have begun at a time.
func (s succession) before(time uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].since > time })
}

// at narrows an interval to the times that give the same answer.
func (s succession) at(time uint64, during *perfcount.Interval) (pid int32, known bool) {
	n := s.before(time)
	if n < len(s) {
		during.Last = min(during.Last, s[n].since-1)
	}
	if n == 0 {
		return 0, false
	}
	during.First = max(during.First, s[n-1].since)
	return s[n-1].pid, true
}

// read takes any record, after its header. One that is too short is passed over.
func (t *threads) read(events *eventList, kind uint32, misc uint16, c *cursor.Cursor) {
	switch kind {
	case recordMmap, recordMmap2, recordComm, recordTraceStart:
		pid, tid := int32(c.U32()), int32(c.U32())
		if c.Err() != nil || pid == perfcount.KernelPID {
			return
		}
		t.addThread(events.timeOf(c.Rest()), pid, tid)
		if (kind == recordMmap || kind == recordMmap2) && misc&miscMode != modeKernel && (t.mappers == 0 || t.mappers == 1 && pid != t.mapper) {
			t.mappers, t.mapper = t.mappers+1, pid
		}
	case recordFork:
		pid, _, tid, _, time := int32(c.U32()), c.U32(), int32(c.U32()), c.U32(), c.U64()
		if c.Err() == nil {
			t.addThread(time, pid, tid)
		}
	case recordSwitch, recordSwitchCPUWide:
		t.readSwitch(events, kind == recordSwitchCPUWide, misc&miscSwitchOut != 0, c)
	}
}

// addThread lets the first process that is known of a thread hold from the start.
func (t *threads) addThread(time uint64, pid, tid int32) {
	if t.byThread == nil {
		t.byThread = map[int32]succession{}
	}
	for _, id := range [...]int32{pid, tid} {
		if known := t.byThread[id]; len(known) == 0 {
			t.byThread[id] = succession{{0, pid}}
		} else {
			t.byThread[id] = known.with(time, pid)
		}
	}
}

// readSwitch takes a context switch. Only in a recording of whole processors does it name the other task too.
func (t *threads) readSwitch(events *eventList, namesOther, out bool, c *cursor.Cursor) {
	var other int32
	if namesOther {
		other = int32(c.U32())
		c.Skip(4)
	}
	pid, tid, cpu, found := events.taskOf(c.Rest())
	if !found || events.untimed {
		return
	}
	time := events.timeOf(c.Rest())
	if pid > 0 {
		t.addThread(time, pid, tid)
	}
	leaving, entering := other, pid
	if out {
		leaving, entering = pid, other
	}
	old := t.byCPU[cpu]
	ran := old
	if len(ran) == 0 && (out || namesOther) {
		ran = ran.with(0, leaving)
	}
	if !out || namesOther {
		ran = ran.with(time, entering)
	}
	if t.byCPU == nil {
		t.byCPU = map[int32]succession{}
	}
	t.byCPU[cpu], t.switchCount = ran, t.switchCount+len(ran)-len(old)
}

// forgetSwitches drops those of a processor that no record from a time on depends on.
func (t *threads) forgetSwitches(cpu int32, time uint64) {
	if n := t.byCPU[cpu].before(time) - 1; n > 0 {
		t.byCPU[cpu], t.switchCount = slices.Delete(t.byCPU[cpu], 0, n), t.switchCount-n
	}
}

// processOf asks the best witness that a record has, and narrows an interval to the times that give the same answer.
func (t *threads) processOf(b *buffer, thread int64, time uint64, timed bool, during *perfcount.Interval) (pid int32, known bool) {
	// In a container the context is a thread's id outside, which no record has.
	if thread != spe.NoThread {
		if pid, known = t.byThread[int32(thread)].at(time, during); known {
			return pid, true
		}
	}
	perThread := b.cpu < 0
	if timed && !perThread {
		if pid, known = t.byCPU[b.cpu].at(time, during); known {
			return pid, true
		}
	}
	// The buffer of a processor names the thread that perf started, which needed no switch to run.
	if b.tid > 0 && (perThread || timed && len(t.byCPU) > 0) {
		if pid, known = t.byThread[b.tid].at(time, during); known {
			return pid, true
		}
	}
	return t.mapper, t.mappers == 1 && thread == spe.NoThread
}
