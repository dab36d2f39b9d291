package perfdata

import (
	"fmt"
	"testing"
)

func (b *builder) comm(time uint64, misc uint16, pid, tid int32, name string) {
	b.add(recordComm, misc, pid, tid, name, b.trailer(time, pid))
}

func TestChoosingProcesses(t *testing.T) {
	const second, base = 1_000_000_000, 0x400000
	b := plain()
	b.comm(0, 0, 7, 7, "shell")
	b.mmap(1, 7, base, "/bin/a")
	b.hit(10*second, 7, base+1)
	b.fork(11*second, 8, 7)
	b.hit(12*second, 8, base+2) // still a shell
	b.comm(13*second, miscCommExec, 8, 8, "a-very-long-nam")
	b.mmap(13*second+1, 8, base, "/bin/a")
	b.comm(13*second+2, 0, 8, 9, "a thread")
	b.hit(14*second, 8, base+3)
	b.hit(16*second, 7, base+4)
	b.comm(15*second, 0, 7, 7, "g++") // later in the file than a sample that it concerns
	b.hit(9*second, 7, base+5)        // the first in time
	for options, want := range map[string][]int{
		"pid=8": {2, 3}, "pid=7+8": {1, 2, 3, 4, 5}, "comm=shell": {1, 2, 5}, "comm=a-very-long-name": {3}, "comm=g++": {4}, "comm=g+++shell,pid=7": {1, 4, 5},
		"since=12,until=14.0": {2, 3}, "since=1s,until=3s": {1, 2}, "until=500ms": {5},
	} {
		var hits []string
		for _, n := range want {
			hits = append(hits, fmt.Sprintf("hit /bin/a 100%d x1", n))
		}
		b.read(t, options).Expect(t, "hit event", append([]string{fmt.Sprintf("event cycles x%d counted", len(want))}, hits...)...)
	}
	b.read(t, "pid=7,since=10").Expect(t, "tally", "tally samples at other times x1", "tally samples counted x2", "tally samples of other processes x2")
	b.read(t, "comm=none,event=cycles").Expect(t, "hit event text",
		"text no sample of a recording fits comm=none; its busiest processes are 7 shell, 7 g++, 8 a-very-long-nam, 8 shell")
}

func TestChoosingInATrace(t *testing.T) {
	b := traced(0, 0)
	b.comm(1, 0, 7, 7, "a")
	b.comm(25, 0, 7, 7, "renamed")
	b.buffer(0, -1, append(jumps(7, 10, 20, 30), jumps(8, 40, 50)...))
	b.read(t, "pid=8").Expect(t, "hit", "hit /b 1010 x2")
	b.read(t, "comm=a").Expect(t, "hit", "hit /a 1010 x2")
	b.read(t, "since=0.00000003,until=0.00000004").Expect(t, "hit", "hit /a 1010 x1", "hit /b 1010 x1")
}
