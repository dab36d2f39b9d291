package perfcount

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const pidOption, commOption, sinceOption, untilOption = "pid", "comm", "since", "until"

func selectionOptions() []plugins.Option {
	return []plugins.Option{
		{Name: pidOption, Kind: plugins.Text, Doc: "count only these processes, with all their threads, as 12 or 12+34"},
		{Name: commOption, Kind: plugins.Text, Doc: "count only the processes with these command names, as app or app+worker"},
		{Name: sinceOption, Kind: plugins.Text, Doc: "count only from this time on: seconds as perf script prints them, or with a unit, as 30s, after the first sample"},
		{Name: untilOption, Kind: plugins.Text, Doc: "count only up to this time"},
	}
}

// Check is that of the readers that have [Options].
func Check(env *plugins.Env, _ plugins.Role) error {
	_, err := NewSelection(env.Options)
	return err
}

// maxComm is what the kernel keeps of a command name.
const maxComm = 15

// Selection chooses samples by process and time. A sample must fit every option that is set.
type Selection struct {
	pids         []int32
	comms        []string
	since, until bound
	// Origin is the time of the first sample.
	Origin uint64
	names  map[int32][]naming
	asked  []string
}

// bound is a time in nanoseconds.
type bound struct {
	at            uint64
	set, relative bool
}

type naming struct {
	since uint64
	name  string
}

// NewSelection returns nil if all samples count.
func NewSelection(options plugins.Values) (*Selection, error) {
	s := &Selection{names: map[int32][]naming{}}
	for _, option := range selectionOptions() {
		if value := options[option.Name]; value != "" {
			s.asked = append(s.asked, option.Name+"="+value)
		}
	}
	if s.asked == nil {
		return nil, nil
	}
	separates := func(r rune) bool { return r == '+' || r == ',' }
	for word := range strings.FieldsFuncSeq(options[pidOption], separates) {
		pid, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return nil, plugins.Usagef("pid=%s: %s is no process id; write numbers, as 12 or 12+34", options[pidOption], textio.Excerpt(word))
		}
		s.pids = append(s.pids, int32(pid))
	}
	if options[pidOption] != "" && s.pids == nil {
		return nil, plugins.Usagef("pid=%s names no process; write numbers, as 12 or 12+34", options[pidOption])
	}
	for _, list := range strings.Split(options[commOption], ",") {
		for _, name := range splitNames(list) {
			s.comms = append(s.comms, name[:min(len(name), maxComm)])
		}
	}
	if options[commOption] != "" && s.comms == nil {
		return nil, plugins.Usagef("comm=%s names no command; write app or app+worker", options[commOption])
	}
	for name, into := range map[string]*bound{sinceOption: &s.since, untilOption: &s.until} {
		if text := options[name]; text != "" && !into.parse(text) {
			return nil, plugins.Usagef("%s=%s is no time; write seconds as perf script prints them, as 5120.25, or a time after the first sample, as 30s", name, text)
		}
	}
	if s.since.set && s.until.set && s.since.relative == s.until.relative && s.since.at > s.until.at {
		return nil, plugins.Usagef("since=%s lies after until=%s; swap them", options[sinceOption], options[untilOption])
	}
	return s, nil
}

// splitNames cuts at each plus that a name follows, so g++ is one name and g+++ld two. The whole may be a name too.
func splitNames(list string) (names []string) {
	start := 0
	for i := 1; i+1 < len(list); i++ {
		if list[i] == '+' && list[i+1] != '+' && i > start {
			names, start = append(names, list[start:i]), i+1
		}
	}
	if start > 0 {
		names = append(names, list[start:])
	}
	if list != "" {
		names = append(names, list)
	}
	return names
}

func (b *bound) parse(text string) bool {
	if b.at, b.set = ParseTime(text); b.set {
		return true
	}
	d, err := time.ParseDuration(text)
	b.at, b.set, b.relative = uint64(d), true, true
	return err == nil && d >= 0
}

// ParseTime reads seconds as perf prints them, and returns nanoseconds.
func ParseTime(text string) (nanoseconds uint64, ok bool) {
	if strings.Trim(text, "0123456789.") != "" {
		return 0, false
	}
	d, err := time.ParseDuration(text + "s")
	return uint64(d), err == nil
}

// ByProcess, ByName and ByTime say what a sample must tell, and Relative that Origin matters. A nil selection needs nothing.
func (s *Selection) ByProcess() bool { return s != nil && s.pids != nil }

// ByName is described at [Selection.ByProcess].
func (s *Selection) ByName() bool { return s != nil && s.comms != nil }

// ByTime is described at [Selection.ByProcess].
func (s *Selection) ByTime() bool { return s != nil && (s.since.set || s.until.set) }

// Relative is described at [Selection.ByProcess].
func (s *Selection) Relative() bool { return s != nil && (s.since.relative || s.until.relative) }

// Rename gives a process a command name from a time on.
func (s *Selection) Rename(time uint64, pid int32, name string) {
	names := s.names[pid]
	if last := len(names) - 1; last >= 0 {
		time = max(time, names[last].since)
	}
	s.names[pid] = append(names, naming{time, name})
}

// NameOf returns the command name of a process at a time, or nothing.
func (s *Selection) NameOf(time uint64, pid int32) string {
	names := s.names[pid]
	if n := sort.Search(len(names), func(i int) bool { return names[i].since > time }); n > 0 {
		return names[n-1].name
	}
	return ""
}

// TakesProcess reports whether a process with that command name is chosen.
func (s *Selection) TakesProcess(pid int32, name string) bool {
	return (s.pids == nil || slices.Contains(s.pids, pid)) && (s.comms == nil || slices.Contains(s.comms, name[:min(len(name), maxComm)]))
}

// Times returns those that are chosen.
func (s *Selection) Times() Interval {
	at := func(b bound, open uint64) uint64 {
		switch {
		case !b.set:
			return open
		case b.relative:
			return symbolmap.Add(s.Origin, b.at)
		}
		return b.at
	}
	return Interval{at(s.since, 0), at(s.until, math.MaxUint64)}
}

// Passed is the samples that a selection has left out.
type Passed struct {
	// byProcess counts those of other processes.
	byProcess map[Process]uint64
	// untimely counts those of chosen processes, and span has their times.
	untimely uint64
	span     Interval
}

// Process is one under one command name.
type Process struct {
	PID  int32
	Name string
}

// Takes reports whether n samples are chosen, and counts them if not.
func (s *Selection) Takes(time uint64, process Process, n uint64, passed *Passed) bool {
	switch {
	case !s.TakesProcess(process.PID, process.Name):
		if passed.byProcess == nil {
			passed.byProcess = map[Process]uint64{}
		}
		passed.byProcess[process] = symbolmap.Add(passed.byProcess[process], n)
	case !s.Times().Holds(time):
		passed.Add(Passed{untimely: n, span: Interval{time, time}})
	default:
		return true
	}
	return false
}

// Add adds the samples of other.
func (p *Passed) Add(other Passed) {
	for process, n := range other.byProcess {
		if p.byProcess == nil {
			p.byProcess = map[Process]uint64{}
		}
		p.byProcess[process] = symbolmap.Add(p.byProcess[process], n)
	}
	if p.untimely == 0 {
		p.span = other.span
	} else if other.untimely > 0 {
		p.span = Interval{min(p.span.First, other.span.First), max(p.span.Last, other.span.Last)}
	}
	p.untimely = symbolmap.Add(p.untimely, other.untimely)
}

// Total returns the number of samples.
func (p *Passed) Total() uint64 {
	total := p.untimely
	for _, n := range p.byProcess {
		total = symbolmap.Add(total, n)
	}
	return total
}

// Report tallies what was left out. If that is all, it warns with what the input does hold, and returns false.
func (s *Selection) Report(env *plugins.Env, passed *Passed, kept uint64) (some bool) {
	total := passed.Total()
	env.Tally("samples", "of other processes", total-passed.untimely)
	env.Tally("samples", "at other times", passed.untimely)
	if kept > 0 || total == 0 {
		return true
	}
	there := fmt.Sprintf("its samples lie from %.6f to %.6f", float64(passed.span.First)/1e9, float64(passed.span.Last)/1e9)
	if passed.untimely == 0 {
		var busiest []string
		for _, p := range slices.SortedFunc(maps.Keys(passed.byProcess), func(a, b Process) int {
			return cmp.Or(cmp.Compare(passed.byProcess[b], passed.byProcess[a]), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Name, b.Name))
		}) {
			busiest = append(busiest, strings.TrimSpace(fmt.Sprint(p.PID, " ", p.Name)))
		}
		there = "its busiest processes are " + textio.Some(busiest)
	}
	env.Warnf("nothing-chosen", 1, "no sample of a recording fits %s; %s", strings.Join(s.asked, ","), there)
	return false
}
