package spetest

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"iter"
	"os"
	"slices"
)

// Recording says how [Recording.Write] lays out a perf.data, like that of perf record -a -e arm_spe_0//u.
type Recording struct {
	// Switches names threads by context switches, and not by packets.
	Switches bool
	// Version2 is the header of perf 6.12 and later, in which older ones find no samples.
	Version2 bool
	// Turn is the number of records that a thread gets before the next runs, and Buffer that which a processor gathers.
	Turn, Buffer int
}

// Process is a program, and what was sampled of it.
type Process struct {
	Run        *Run
	Operations iter.Seq[Operation]
}

const (
	cpus    = 4
	pmuType = 9
	// A tick is 25 ns, a multiple of which is added to timeZero.
	tick, timeShift, timeZero = 25, 24, 7e9
	traceID, trackingID       = 11, 12
	headerSize, attrSize      = 104, 128
)

type writer struct {
	Recording
	*bufio.Writer
	size    uint64
	ticks   uint64
	traces  [cpus][]byte
	offsets [cpus]uint64
}

// Write makes a file in which the second threads of the processes take turns on four processors.
func (r Recording) Write(path string, processes ...Process) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := &writer{Recording: r, Writer: bufio.NewWriter(f), ticks: 1 << 33}
	attrs := w.attrs()
	w.put(make([]byte, headerSize), uint64(traceID), uint64(trackingID), attrs[0], uint64(headerSize), uint64(8), attrs[1], uint64(headerSize+8), uint64(8))
	start := w.size
	w.writeData(processes)
	end := w.size
	features := w.writeFeatures(attrs)
	header := pack([]byte("PERFILE2"), []uint64{headerSize, attrSize + 16, headerSize + 16, start - headerSize - 16, start, end - start, 0, 0, features})
	if err = w.Flush(); err == nil {
		_, err = f.WriteAt(header, 0)
	}
	return errors.Join(err, f.Close())
}

// pack ends a string with NULs up to a whole word.
func pack(values ...any) (data []byte) {
	for _, value := range values {
		if text, isText := value.(string); isText {
			value = append([]byte(text), make([]byte, 8-len(text)%8)...)
		}
		var err error
		if data, err = binary.Append(data, order, value); err != nil {
			panic(err)
		}
	}
	return data
}

// put leaves errors to Flush.
func (w *writer) put(values ...any) {
	n, _ := w.Writer.Write(pack(values...))
	w.size += uint64(n)
}

func (w *writer) record(kind uint32, misc uint16, values ...any) {
	body := pack(values...)
	w.put(kind, misc, uint16(8+len(body)), body)
}

func (w *writer) trailer(pid, tid uint32, cpu int) []byte {
	w.ticks += 2
	return pack(pid, tid, timeZero+w.ticks*tick, uint64(cpu), uint64(trackingID))
}

func (w *writer) attrs() [2][]byte {
	const (
		fields             = 1<<0 | 1<<1 | 1<<2 | 1<<7 | 1<<16 // ip, tid, time, cpu, identifier
		user               = 1<<5 | 1<<6 | 1<<18               // and trailers
		tracking, switches = 1<<8 | 1<<9 | 1<<13 | 1<<23, 1 << 26
		software, dummy    = 1, 9
	)
	attr := func(kind uint32, config, period, flags uint64) []byte {
		return pack(kind, uint32(attrSize), []uint64{config, period, fields, 0, flags}, make([]byte, attrSize-48))
	}
	flags := uint64(user | tracking)
	if w.Switches {
		flags |= switches
	}
	return [2][]byte{attr(pmuType, 1, 4096, user), attr(software, dummy, 1, flags)}
}

func (w *writer) writeFeatures(attrs [2][]byte) (present uint64) {
	const arch, numCPUs, cpuID, eventNames = 6, 7, 9, 12
	text := func(s string) []byte { return pack(uint32(len(pack(s))), s) }
	features := [][]byte{text("aarch64"), pack(uint32(cpus), uint32(cpus)), text("0x00000000410fd401"), pack(uint32(2), uint32(attrSize),
		attrs[0], uint32(1), text("arm_spe_0//u"), uint64(traceID), attrs[1], uint32(1), text("dummy:u"), uint64(trackingID))}
	at := w.size + 16*uint64(len(features))
	for _, feature := range features {
		w.put(at, uint64(len(feature)))
		at += uint64(len(feature))
	}
	w.put(slices.Concat(features...))
	return 1<<arch | 1<<numCPUs | 1<<cpuID | 1<<eventNames
}

// The PERF_RECORD_* types.
const (
	comm, fork, mmap2, aux, switchCPUWide               = 3, 7, 10, 11, 15
	finishedRound, auxtraceInfo, auxtrace, timeConverts = 68, 70, 71, 79
)

func (w *writer) writeData(processes []Process) {
	w.record(timeConverts, 0, []uint64{timeShift, tick << timeShift, timeZero, 0, 1<<56 - 1, 1})
	info := []uint64{pmuType, 1}
	if w.Version2 {
		info = []uint64{2, 4, pmuType, cpus}
		for cpu := range uint64(cpus) {
			info = append(info, 0x1010101010101010, cpu, 3, 0x410fd401, pmuType, 1024)
		}
	}
	w.record(auxtraceInfo, 0, uint64(4), info)
	type task struct {
		pid  uint32
		next func() (Operation, bool)
	}
	var running []task
	for i, p := range processes {
		next, stop := iter.Pull(p.Operations)
		defer stop()
		running = append(running, task{uint32(1000 + 10*i), next})
		w.start(running[i].pid, p.Run)
	}
	for turn := 0; len(running) > 0; turn++ {
		t, cpu := running[0], turn%cpus
		if running = running[1:]; w.runTurn(t.pid, cpu, t.next) {
			running = append(running, t)
		}
		if len(w.traces[cpu]) >= w.Buffer*RecordSize {
			w.endRound()
		}
	}
	w.endRound()
}

func (w *writer) start(pid uint32, r *Run) {
	const user, exec, hasBuildID = 2, 1 << 13, 1 << 14
	w.record(comm, exec, pid, pid, "app", w.trailer(pid, pid, 0))
	id, _ := hex.DecodeString(r.buildID) // objfile has encoded it
	var identity [24]byte
	identity[0] = byte(copy(identity[4:], id))
	w.record(mmap2, user|hasBuildID, pid, pid, []uint64{programStart, r.size, r.offset}, identity, []uint32{5, 2}, r.path, w.trailer(pid, pid, 0))
	w.record(mmap2, user, pid, pid, []uint64{libraryStart, 1 << 12, 0, 0, 0, 0}, []uint32{5, 2}, "/no/such/library.so", w.trailer(pid, pid, 0))
	trailer := w.trailer(pid, pid, 0)
	w.record(fork, 0, pid, pid, pid+1, pid, trailer[8:16], trailer)
}

// runTurn reports whether the process goes on.
func (w *writer) runTurn(pid uint32, cpu int, next func() (Operation, bool)) (more bool) {
	thread := pid + 1
	if w.Switches {
		w.switchTo(cpu, [2]uint32{}, [2]uint32{pid, thread})
		defer w.switchTo(cpu, [2]uint32{pid, thread}, [2]uint32{})
		thread = 0
	}
	for range w.Turn {
		o, found := next()
		if !found {
			return false
		}
		w.ticks += 2
		w.traces[cpu] = o.Append(w.traces[cpu], thread, w.ticks)
	}
	return true
}

// switchTo takes each task as its process and its thread.
func (w *writer) switchTo(cpu int, leaving, entering [2]uint32) {
	const out = 1 << 13
	w.record(switchCPUWide, out, entering, w.trailer(leaving[0], leaving[1], cpu))
	w.record(switchCPUWide, 0, leaving, w.trailer(entering[0], entering[1], cpu))
}

func (w *writer) endRound() {
	for cpu, trace := range w.traces {
		if size := uint64(len(trace)); size > 0 {
			w.record(aux, 0, w.offsets[cpu], size, uint64(0), w.trailer(0, 0, cpu))
			w.record(auxtrace, 0, size, w.offsets[cpu], w.ticks, uint32(cpu), int32(-1), uint64(cpu))
			w.put(trace)
			w.traces[cpu], w.offsets[cpu] = trace[:0], w.offsets[cpu]+size
		}
	}
	w.record(finishedRound, 0)
}
