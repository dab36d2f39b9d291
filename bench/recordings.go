package main

import (
	"os"
	"path/filepath"
)

const usualRepeats = 3

func recordingBenchmarks() []benchmark {
	var all []benchmark
	for _, b := range []struct {
		binary, recording, workload string
		quick                       bool
		goal                        target
		agree                       agreement
	}{
		{"js.line", "lbr", "js", true, target{timesFaster: 30}, sameBytes},
		{"json.line", "lbr", "json", true, target{timesFaster: 30}, sameBytes},
		{"js.probe", "lbr", "js", true, target{timesFaster: 25}, sameSamples},
		{"json.probe", "lbr", "json", true, target{timesFaster: 25}, sameSamples},
		{"js.aarch64", "lbr", "js-aarch64", false, target{}, sameBytes},
		{"big.line", "lbr", "big-line", false, target{timesFaster: 45, memory: 110}, sameBytes},
		{"js.line", "huge", "js-huge", false, target{timesFaster: 40, timesCat: 2.5, memory: 100}, sameBytes},
	} {
		name := b.binary + "." + b.recording
		all = append(all, benchmark{"recordings", name, b.quick, []string{b.workload}, racing(name, b.goal, usualRepeats, func(l *lab) (race, error) {
			return l.branchRace(l.inCorpus(b.binary), l.inCorpus(name+".data"), b.agree), nil
		})})
	}
	return append(all, contextBenchmark("js", 18), contextBenchmark("json", 14))
}

func (l *lab) branchRace(binary, recording string, agree agreement) race {
	return race{
		ours:  l.convert("--binary", binary, recording, "--to", "sample-extbinary"),
		peer:  command{profgen, "--binary", binary, "--perfdata", recording},
		input: recording, agree: agree,
	}
}

func contextBenchmark(program string, timesFaster float64) benchmark {
	name := program + ".probe.cs"
	return benchmark{"recordings", name, program == "js", []string{program},
		racing(name, target{timesFaster: timesFaster}, usualRepeats, func(l *lab) (race, error) { return l.contextRace(program) })}
}

// contextRace gives the peer ready text, as it misreads the call stacks that perf prints for it.
func (l *lab) contextRace(program string) (race, error) {
	binary, recording := l.inCorpus(program+".probe"), l.inCorpus(program+".probe.cs.data")
	text, err := l.derive(filepath.Base(recording)+".txt", func(path string) error {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = l.stream(command{l.script("branchrec", "stack-script"), recording}, f)
		return err
	})
	r := l.branchRace(binary, recording, nearlySameSamples)
	r.peer = command{profgen, "--binary", binary, "--perfscript", text}
	return r, err
}
