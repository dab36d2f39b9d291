package main

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// recordMachine makes what perf record -a -b --buildid-mmap -o - would of a machine with so many programs, as branchrec
// follows only one. Each is a workload under a build id of its own, and its process replays that workload's recording.
func (l *lab) recordMachine(folder string, programs int, build, kind string) error {
	const recordAttr, recordFinishedRound, turn = 64, 68, 64
	if err := os.MkdirAll(filepath.Join(folder, "bin"), 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(folder, "perf.data"))
	if err != nil {
		return err
	}
	defer file.Close()
	out, order := bufio.NewWriter(file), binary.LittleEndian
	var processes [][][]byte
	for i := range programs {
		workload := []string{"js", "json", "pack"}[i%3] + "." + build
		path := filepath.Join(folder, "bin", fmt.Sprint(workload, i))
		id, err := copyAsAnotherBuild(l.inCorpus(workload), path)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(l.inCorpus(workload + "." + kind + ".data"))
		if err != nil {
			return err
		}
		if i == 0 {
			attr := data[order.Uint64(data[24:]):]
			out.Write(order.AppendUint64([]byte("PERFILE2"), 16))
			out.Write(perfRecord(recordAttr, 0, attr[:order.Uint32(attr[4:])]))
		}
		processes = append(processes, replay(data[order.Uint64(data[40:]):][:order.Uint64(data[48:])], uint32(100+i), workload, "/srv/"+filepath.Base(path), id))
	}
	for len(processes) > 0 {
		for i, records := range processes {
			n := min(turn, len(records))
			out.Write(slices.Concat(records[:n]...))
			processes[i] = records[n:]
		}
		out.Write(perfRecord(recordFinishedRound, 0))
		processes = slices.DeleteFunc(processes, func(records [][]byte) bool { return len(records) == 0 })
	}
	return errors.Join(out.Flush(), file.Close())
}

func copyAsAnotherBuild(from, to string) (id []byte, err error) {
	f, err := objfile.Open(from)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	old, _ := hex.DecodeString(f.BuildID)
	data, err := os.ReadFile(from)
	if err != nil || len(old) == 0 || len(old) > sha1.Size {
		return nil, errors.Join(err, fmt.Errorf("%s has no build id to replace", from))
	}
	sum := sha1.Sum([]byte(filepath.Base(to)))
	return sum[:len(old)], os.WriteFile(to, bytes.Replace(data, old, sum[:len(old)], 1), 0o777)
}

// replay returns the mappings and samples of branchrec as those of another process, which runs another program.
func replay(data []byte, pid uint32, oldName, path string, id []byte) (records [][]byte) {
	const recordSample, recordMmap2, miscBuildID = 9, 10, 1 << 14
	order := binary.LittleEndian
	for len(data) > 0 {
		record := data[:order.Uint16(data[6:])]
		data = data[len(record):]
		switch order.Uint32(record) {
		case recordSample:
			order.PutUint64(record[16:], uint64(pid)<<32|uint64(pid))
		case recordMmap2:
			order.PutUint64(record[8:], uint64(pid)<<32|uint64(pid))
			if name, _, _ := bytes.Cut(record[72:], []byte{0}); filepath.Base(string(name)) == oldName {
				identity := make([]byte, 24)
				identity[0] = byte(copy(identity[4:], id))
				record = perfRecord(recordMmap2, order.Uint16(record[4:])|miscBuildID,
					record[8:40], identity, record[64:72], []byte(path), make([]byte, 8-len(path)%8), record[72+len(name)&^7+8:])
			}
		default:
			continue
		}
		records = append(records, record)
	}
	return records
}

func perfRecord(kind uint32, misc uint16, fields ...[]byte) []byte {
	order, body := binary.LittleEndian, slices.Concat(fields...)
	return append(order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, kind), misc), uint16(8+len(body))), body...)
}
