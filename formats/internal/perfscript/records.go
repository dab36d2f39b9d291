package perfscript

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// cutRecord splits a line such as "app 7 1.5: PERF_RECORD_MMAP2 7/7: ...". The kind is empty for other lines.
// A prefix without a kind runs straight into a record.
func cutRecord(line []byte) (prefix, kind, fields []byte) {
	prefix, rest, found := bytes.Cut(line, []byte("PERF_RECORD_"))
	if !found {
		return nil, nil, nil
	}
	if len(prefix) > 0 && !textio.IsBlank(prefix[len(prefix)-1]) {
		return prefix, nil, nil
	}
	fields = bytes.TrimLeft(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2")
	return prefix, rest[:len(rest)-len(fields)], fields
}

// anyPID is a process that has the mappings of all, for samples that do not say whose they are.
const anyPID = math.MinInt32

// tasks follows the records that perf script shows. It has put them in the order of time, so every time is zero here.
type tasks struct {
	processes perfcount.Processes
	unplaced  perfcount.Space
	// pids has the process of each known process and thread.
	pids   map[int32]int32
	byPath map[string][]perfcount.Mapping
	// largestOffset is the end of what any file has mapped.
	largestOffset uint64
	// clashes counts the mappings that hide another file in the process anyPID.
	clashes uint64
	lost    uint64
	// selection is nil if all samples count.
	selection *perfcount.Selection
}

func newTasks() *tasks {
	t := &tasks{pids: map[int32]int32{}, byPath: map[string][]perfcount.Mapping{}}
	t.unplaced = t.processes.Unplaced()
	return t
}

// space also reports whether the task is known.
func (t *tasks) space(task int32) (perfcount.Space, bool) {
	if len(t.byPath) == 0 {
		return t.unplaced, false
	}
	all := t.processes.At(0, anyPID)
	pid, known := t.pids[task]
	if !known || task == 0 {
		return all, false
	}
	// Without --show-task-events, what a process has inherited is known only from the others.
	return t.processes.At(0, pid).Or(all), true
}

func (t *tasks) read(kind, fields string) (ok bool) {
	switch kind {
	case "MMAP", "MMAP2":
		return t.readMapping(fields)
	case "FORK": // (pid:tid):(ppid:ptid)
		ids, ok := parseIDs(fields, 4)
		if ok {
			t.pids[ids[0]], t.pids[ids[1]] = ids[0], ids[0]
			t.processes.Fork(0, ids[0], ids[2])
			if t.selection != nil && ids[0] != ids[2] {
				t.selection.Rename(0, ids[0], t.selection.NameOf(0, ids[2]))
			}
		}
		return ok
	case "COMM": // [exec]: name:pid/tid
		ids, ok := parseIDs(fields[strings.LastIndexByte(fields, ':')+1:], 2)
		if ok {
			if t.pids[ids[1]] = ids[0]; strings.HasPrefix(fields, " exec:") {
				t.processes.Exec(0, ids[0])
			}
			if _, name, found := strings.Cut(fields[:max(strings.LastIndexByte(fields, ':'), 0)], ": "); found && t.selection != nil && ids[0] == ids[1] {
				t.selection.Rename(0, ids[0], name)
			}
		}
		return ok
	case "LOST": // lost N
		n, _ := strconv.ParseUint(fields[strings.LastIndexAny(fields, " :")+1:], 10, 64)
		t.lost = symbolmap.Add(t.lost, n)
	}
	return true
}

func parseIDs(text string, want int) (ids []int32, ok bool) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t():/", r) }) {
		id, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return nil, false
		}
		ids = append(ids, int32(id))
	}
	return ids, len(ids) == want
}

// readMapping takes "pid/tid: [start(size) @ offset identity]: protection path", where the identity
// is "major:minor inode generation", "<build id>" or nothing.
func (t *tasks) readMapping(fields string) bool {
	task, rest, _ := strings.Cut(fields, ": [")
	place, rest, _ := strings.Cut(rest, "]: ")
	protection, path, _ := strings.Cut(rest, " ")
	ids, ok := parseIDs(task, 2)
	words := strings.FieldsFunc(place, func(r rune) bool { return strings.ContainsRune(" ()@", r) })
	if !ok || path == "" || len(words) < 3 {
		return false
	}
	number := func(word string, base int) uint64 {
		n, err := strconv.ParseUint(word, base, 64)
		ok = ok && err == nil
		return n
	}
	pid := ids[0]
	m := perfcount.Mapping{Start: number(words[0], 0), Size: number(words[1], 0), Offset: number(words[2], 0), Path: path}
	m.Data = pid != perfcount.KernelPID && !strings.Contains(protection, "x")
	switch identity := words[3:]; len(identity) {
	case 1:
		m.BuildID = strings.ToLower(strings.Trim(identity[0], "<>"))
		ok = ok && len(m.BuildID)%2 == 0 && strings.Trim(m.BuildID, "0123456789abcdef") == ""
	case 3:
		major, minor, _ := strings.Cut(identity[0], ":")
		m.ImageBase = isWindowsImage(path, identity[1] == "0")
		m.Inode = perfcount.Inode{Device: number(major, 16)<<32 | number(minor, 16), Number: number(identity[1], 10), Generation: number(identity[2], 10)}
	}
	if ok {
		t.add(pid, ids[1], m)
	}
	return ok
}

// isWindowsImage tells the mappings that Intel's SEP prints for llvm-profgen from those of Linux, where a file has an inode.
func isWindowsImage(path string, noInode bool) bool {
	extension := strings.ToLower(path[strings.LastIndexByte(path, '.')+1:])
	return noInode && (strings.Contains(path, `\`) || extension == "exe" || extension == "dll" || extension == "sys")
}

func (t *tasks) add(pid, tid int32, m perfcount.Mapping) {
	if !m.Data {
		t.byPath[m.Path] = append(t.byPath[m.Path], m)
	}
	if pid != perfcount.KernelPID && !m.Data {
		own, _, _ := t.processes.At(0, pid).Find(m.Start)
		if other, _, mapped := t.processes.At(0, anyPID).Find(m.Start); mapped && other != m.Path && other != own {
			t.clashes++
		}
		t.processes.Map(0, anyPID, m)
		t.pids[pid], t.pids[tid] = pid, pid
		if strings.HasPrefix(m.Path, "/") && !strings.HasPrefix(m.Path, "//") {
			t.largestOffset = max(t.largestOffset, m.Offset+m.Size)
		}
	}
	t.processes.Map(0, pid, m)
}

// addressOf returns an address at which a space has an offset of a file.
func (t *tasks) addressOf(space perfcount.Space, path string, offset uint64) (uint64, bool) {
	// The newest mappings nearly always serve. The limit keeps a frame that none serves from costing much.
	const limit = 256
	mappings := t.byPath[path]
	for i := len(mappings) - 1; i >= max(0, len(mappings)-limit); i-- {
		if m := &mappings[i]; offset-m.Offset < m.Size {
			address := m.Start + offset - m.Offset
			if there, at, _ := space.Find(address); there == path && at == offset {
				return address, true
			}
		}
	}
	return 0, false
}
