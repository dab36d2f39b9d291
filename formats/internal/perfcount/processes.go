package perfcount

import (
	"math"
	"sort"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/symbolmap"
)

// KernelPID is the process that the mappings of the kernel and its modules belong to.
const KernelPID = -1

// KernelPath is the path of the kernel itself.
const KernelPath = objfile.KernelPath

// Mapping is an MMAP or MMAP2 record.
type Mapping struct {
	Start, Size, Offset uint64
	Path                string
	// BuildID is set, in place of Inode, by perf record --buildid-mmap.
	BuildID string
	Inode   Inode
	// Data says that it cannot be executed, so it only removes what it overlaps.
	Data bool
	// ImageBase says that it is a whole image of Windows, in which offsets count from the base.
	ImageBase bool
}

// Processes follows the address space of each process through time. The zero value knows none.
// Changes should come in the order of time, and before the samples that depend on them.
type Processes struct {
	// Late counts the changes that came after something that they should have preceded.
	Late uint64

	// Forgetful lets a process with very many changes forget the oldest. A question about their time then counts as Late.
	// It is for a reader that can start again, and [Processes.During] does not allow for it.
	Forgetful bool

	forgot    bool
	dsos      dsos
	kernel    timeline
	timelines map[int32]*timeline
	recent    *timeline
	recentPID int32
}

type timeline struct {
	moments []moment
	// open is the earliest time at which a change would not alter an answer already given.
	open uint64
	// known is the earliest time that is not forgotten.
	known uint64
	// hidden has the code of files that anonymous data now covers.
	hidden *node
}

type moment struct {
	since uint64
	tree  *node
}

func (t *timeline) at(time uint64) *node {
	i := len(t.moments)
	if i > 0 && t.moments[i-1].since > time {
		i = sort.Search(i, func(i int) bool { return t.moments[i].since > time })
	}
	if i == 0 {
		return nil
	}
	return t.moments[i-1].tree
}

func (p *Processes) timeline(pid int32) *timeline {
	if pid == KernelPID {
		return &p.kernel
	}
	if p.recent == nil || p.recentPID != pid {
		if p.recent, p.recentPID = p.timelines[pid], pid; p.recent == nil {
			if p.timelines == nil {
				p.timelines = map[int32]*timeline{}
			}
			p.recent = &timeline{}
			p.timelines[pid] = p.recent
		}
	}
	return p.recent
}

func (p *Processes) set(t *timeline, time uint64, tree *node) {
	if time < t.open {
		p.Late++
	}
	t.open = max(t.open, time)
	if last := len(t.moments) - 1; last >= 0 && t.moments[last].since >= time {
		t.moments[last].tree = tree
	} else {
		t.moments = append(t.moments, moment{time, tree})
	}
	if p.Forgetful && len(t.moments) >= 2*keptMoments {
		t.moments = append(make([]moment, 0, 2*keptMoments), t.moments[len(t.moments)-keptMoments:]...)
		t.known, p.forgot = t.moments[0].since, true
	}
}

// keptMoments is more changes than a block of records holds. Only a JIT compiler makes so many.
const keptMoments = 1 << 13

// Remember ends [Processes.Forgetful]. If anything is forgotten already, it comes Late.
func (p *Processes) Remember() {
	if p.Forgetful = false; p.forgot {
		p.Late++
	}
}

func (p *Processes) recall(t *timeline, time uint64) *node {
	if time < t.known {
		p.Late++
	}
	return t.at(time)
}

// At returns the space that a sample of a process sees.
func (p *Processes) At(time uint64, pid int32) Space {
	t := p.timeline(pid)
	t.open, p.kernel.open = max(t.open, time+1), max(p.kernel.open, time+1)
	return Space{own: p.recall(t, time), kernel: p.recall(&p.kernel, time)}
}

// Interval is the times from First to Last.
type Interval struct{ First, Last uint64 }

// Always is all times.
var Always = Interval{Last: math.MaxUint64}

// Holds reports whether a time lies in the interval.
func (i Interval) Holds(time uint64) bool { return i.First <= time && time <= i.Last }

// During is [Processes.At] for any number of goroutines, while nothing changes. It narrows an interval to the times
// that have the same space. It does not note the question, so a later change is not seen to be late.
func (p *Processes) During(time uint64, pid int32, same *Interval) Space {
	return Space{own: p.timelines[pid].during(time, same), kernel: p.kernel.during(time, same)}
}

func (t *timeline) during(time uint64, same *Interval) *node {
	if t == nil {
		return nil
	}
	n := sort.Search(len(t.moments), func(i int) bool { return t.moments[i].since > time })
	if n < len(t.moments) {
		same.Last = min(same.Last, t.moments[n].since-1)
	}
	if n == 0 {
		return nil
	}
	same.First = max(same.First, t.moments[n-1].since)
	return t.moments[n-1].tree
}

// Fork starts a process with the mappings of its parent.
func (p *Processes) Fork(time uint64, pid, parent int32) {
	if pid == parent || pid == KernelPID {
		return // a thread
	}
	t := p.timeline(parent)
	t.open = max(t.open, time)
	p.set(p.timeline(pid), time, p.recall(t, time))
}

// Touch marks a change of a process that leaves its mappings alone.
func (p *Processes) Touch(time uint64, pid int32) {
	if pid != KernelPID {
		t := p.timeline(pid)
		p.set(t, time, t.at(math.MaxUint64))
	}
}

// Exec takes all mappings from a process.
func (p *Processes) Exec(time uint64, pid int32) {
	if pid != KernelPID {
		p.set(p.timeline(pid), time, nil)
		p.timeline(pid).hidden = nil
	}
}

// Map adds a mapping to a process, in place of what it overlaps.
func (p *Processes) Map(time uint64, pid int32, m Mapping) {
	if m.Size == 0 {
		return
	}
	a := area{span: span{m.Start, symbolmap.Add(m.Start, m.Size-1)}, bias: m.Offset - m.Start}
	origin := symbolmap.FileStart
	if anchor, isKernel := strings.CutPrefix(m.Path, KernelPath); isKernel {
		if m.Start == 0 && m.Offset == 0 {
			return // kptr_restrict hid where the kernel is
		}
		// Offset is the address of the anchor. Old recordings give 0 for Start.
		if m.Offset != 0 && m.Offset <= a.last {
			a.first, a.bias = max(a.first, m.Offset), -m.Offset
		} else {
			a.bias = -m.Start
		}
		if m.Path, origin = KernelPath, symbolmap.KernelText; anchor == "_stext" {
			origin = symbolmap.KernelStext
		}
	}
	if m.ImageBase {
		// Images start at multiples of 64 KiB. Offset is the address of the code within, whichever of the two Start is.
		a.bias, origin = -(m.Start &^ 0xffff), symbolmap.CodePage
	}
	if !m.Data {
		a.dso = p.dsos.intern(file{symbolmap.BinaryID{Path: m.Path, BuildID: m.BuildID, Origin: origin}, m.Inode})
	}
	t := p.timeline(pid)
	p.set(t, time, t.withMapping(a, m.Path))
}

// Unplaced returns the space of samples that come with no mappings: each address is that of the linker.
func (p *Processes) Unplaced() Space {
	whole := p.dsos.intern(file{BinaryID: symbolmap.BinaryID{Origin: symbolmap.AddressZero}})
	return Space{own: newNode(area{span: span{1, math.MaxUint64 - 1}, dso: whole})}
}

// SetBuildID records an entry of the recording's table of build ids. It may come at any time.
func (p *Processes) SetBuildID(path, buildID string) { p.dsos.setBuildID(path, buildID) }
