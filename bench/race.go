package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// race is one job for profconv and for its peer. Neither command names its output yet.
type race struct {
	ours, peer command
	// input is the file or folder that cat reads, as the limit.
	input string
	agree agreement
}

type standings struct {
	ours, peer, cat measurement
	inputBytes      int64
	// agreement says how far the outputs agree.
	agreement string
}

// run lets the three take turns, so that a slow spell of the machine hits them alike.
func (r race) run(l *lab, repeats, peerRepeats int) (standings, error) {
	var s standings
	files, err := filesOf(r.input)
	if err != nil {
		return s, err
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return s, err
		}
		s.inputBytes += info.Size()
	}
	cat := command{"cat"}.with(files...)
	if _, err := l.stream(cat, nil); err != nil { // warms the cache
		return s, err
	}
	oursPath, peerPath := l.inWork("ours.out"), l.inWork("peer.out")
	runners := []struct {
		command command
		output  string
		repeats int
		runs    []measurement
	}{{command: cat, repeats: repeats}, {r.ours.to(oursPath), oursPath, repeats, nil}, {r.peer.to(peerPath), peerPath, peerRepeats, nil}}
	for round := range repeats {
		for i := range runners {
			runner := &runners[i]
			if round >= runner.repeats {
				continue
			}
			// An output of an earlier race must not pass for this one's.
			if err := os.RemoveAll(runner.output); err != nil {
				return s, err
			}
			m, err := l.measure(runner.command)
			if err != nil {
				return s, err
			}
			runner.runs = append(runner.runs, m)
		}
	}
	s.cat, s.ours, s.peer = typical(runners[0].runs), typical(runners[1].runs), typical(runners[2].runs)
	if s.agreement, err = r.agree(l, oursPath, peerPath); err != nil {
		return s, fmt.Errorf("the outputs do not agree: %w\n  %s\n  %s", err, strings.Join(runners[1].command, " "), strings.Join(runners[2].command, " "))
	}
	return s, nil
}

func filesOf(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	return files, err
}

// target is what a race should show. A zero asks for nothing.
type target struct {
	timesFaster float64
	// timesCat is the most time that may be taken, as a multiple of that of cat.
	timesCat float64
	// memoryShare is the most of the peer's memory that may be used, and memory the most in MiB.
	memoryShare, memory float64
}

func (t target) judge(s standings) string {
	var parts []string
	if t.timesFaster > 0 {
		parts = append(parts, verdict(fmt.Sprintf("%g× faster", t.timesFaster), s.peer.wall >= t.timesFaster*s.ours.wall))
	}
	if t.timesCat > 0 {
		parts = append(parts, verdict(fmt.Sprintf("%g× `cat`", t.timesCat), s.ours.wall <= t.timesCat*s.cat.wall))
	}
	if t.memoryShare > 0 {
		parts = append(parts, verdict(fmt.Sprintf("%g× the memory", t.memoryShare), s.ours.memory <= t.memoryShare*s.peer.memory))
	}
	if t.memory > 0 {
		parts = append(parts, verdict(mebibytes(t.memory), s.ours.memory <= t.memory))
	}
	return strings.Join(parts, "; ")
}

// racing returns the run function of a benchmark that is one race.
func racing(name string, goal target, repeats int, prepare func(*lab) (race, error)) func(*lab) error {
	return func(l *lab) error {
		r, err := prepare(l)
		if err != nil {
			return err
		}
		s, err := r.run(l, l.repeatsOr(repeats), l.repeatsOr(repeats))
		if err != nil {
			return err
		}
		l.report.add("Time and peak memory",
			cell{"Job", name}, cell{"Input", megabytes(s.inputBytes)},
			cell{"profconv", seconds(s.ours.wall)}, cell{"Peer", seconds(s.peer.wall)},
			cell{"Times faster", times(s.peer.wall / s.ours.wall)}, cell{"In CPU time", times(s.peer.cpu / s.ours.cpu)},
			cell{"Times `cat`", times(s.ours.wall / s.cat.wall)}, cell{"CPU over wall", times(s.ours.cpu / s.ours.wall)},
			cell{"Memory", mebibytes(s.ours.memory)}, cell{"Peer's memory", mebibytes(s.peer.memory)},
			cell{"Share", times(s.ours.memory / s.peer.memory)},
			cell{"Outputs", s.agreement}, cell{"Target", goal.judge(s)})
		return nil
	}
}
