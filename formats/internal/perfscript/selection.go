package perfscript

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
)

// identity is what a heading says that only a selection needs.
type identity struct {
	comm           string
	task           int32
	time           uint64
	hasTask, timed bool
}

// timedHeading finds the task by its place before the processor and the time, as a command name may hold numbers.
var timedHeading = textio.Pattern(`^\s*(?:(.*?)\s+)??(?:(\d+)(?:/-?\d+)?\s+)?(?:\[\d+\]\s+)?(\d+\.\d+):`)

func identify(h heading) (id identity) {
	if fields := timedHeading().FindSubmatch(h.text); h.timed && fields != nil {
		task, err := strconv.ParseInt(string(fields[2]), 10, 32)
		id.comm, id.task, id.hasTask = string(fields[1]), int32(task), err == nil
		id.time, id.timed = perfcount.ParseTime(string(fields[3]))
		return id
	}
	// Without a time, the command name is all before the first number.
	var comm []string
	for _, word := range strings.Fields(string(h.text)) {
		pid, _, _ := strings.Cut(word, "/")
		if value, isHex := parseHex([]byte(word)); textio.IsDecimal([]byte(pid)) || isHex && value == h.ip || strings.HasSuffix(word, ":") || word[0] == '[' {
			id.task, id.hasTask = h.task, h.task != 0 || pid == "0"
			break
		}
		comm = append(comm, word)
	}
	id.comm = strings.Join(comm, " ")
	return id
}

// chosen reports whether n samples like the one at hand count. If the text cannot tell, it notes the field that is lacking.
func (p *parser) chosen(n uint64) bool {
	s, id := p.tasks.selection, p.identity
	process := perfcount.Process{PID: id.task, Name: id.comm}
	if pid, known := p.tasks.pids[id.task]; known && id.hasTask {
		// A heading names the thread, and a record the process.
		process = perfcount.Process{PID: pid, Name: cmp.Or(s.NameOf(0, pid), id.comm)}
	}
	switch {
	case s.ByProcess() && !id.hasTask:
		p.lacking = "pid"
	case s.ByName() && process.Name == "":
		p.lacking = "comm"
	case s.ByTime() && !id.timed:
		p.lacking = "time"
	}
	if !p.started {
		s.Origin, p.started = id.time, true
	}
	return s.Takes(id.time, process, n, &p.passed)
}
