package host

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// processorTicks returns the processor time that the group has used, in hundredths of a second.
func (g *group) processorTicks() (ticks uint64, known bool) {
	// The fields of /proc/PID/stat after the name: the group, and the times of the process and of its ended children.
	const groupField, firstTime, endOfTimes = 2, 11, 15
	id, own := strconv.Itoa(g.id), fmt.Sprintf("/proc/%d/stat", g.command.Process.Pid)
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // the process may have ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < endOfTimes || fields[groupField] != id && path != own {
			continue
		}
		known = true
		for _, field := range fields[firstTime:endOfTimes] {
			n, _ := strconv.ParseUint(field, 10, 64)
			ticks += n
		}
	}
	return ticks, known
}
