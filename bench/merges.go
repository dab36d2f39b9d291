package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func mergeBenchmarks() []benchmark {
	merge := func(name, workload string, quick bool, goal target, repeats int, prepare func(*lab) (race, error)) benchmark {
		return benchmark{"merges", name, quick, []string{workload}, racing(name, goal, repeats, prepare)}
	}
	return []benchmark{
		merge("small.profraw", "js", true, target{timesFaster: 1}, 21, func(l *lab) (race, error) {
			r := l.counterRace(l.inCorpus("js.profraw"))
			r.peer = command{profdata, "merge", r.input}
			return r, nil
		}),
		merge("big.instr.fleet", "big-fleet", false, target{timesFaster: 14, memoryShare: 1}, usualRepeats, func(l *lab) (race, error) {
			return l.counterRace(l.inCorpus("big.instr.fleet")), nil
		}),
		merge("big.lite.fleet", "big-fleet", false, target{timesFaster: 20, memoryShare: 1}, usualRepeats, func(l *lab) (race, error) {
			r, binary := l.counterRace(l.inCorpus("big.lite.fleet")), l.inCorpus("big.lite")
			r.ours, r.peer = r.ours.with("--binary", binary), r.peer.with("--debug-info", binary)
			return r, nil
		}),
		merge("big.sample.fleet", "big-line", false, target{timesFaster: 20, memoryShare: 0.1}, usualRepeats, sampleMergeRace),
		{"merges", "order", false, nil, racing("order", target{timesFaster: 1}, usualRepeats, orderRace)},
		{"merges", "heap", false, nil, racing("heap", target{timesFaster: 10, memoryShare: 0.5}, 11, heapRace)},
	}
}

func (l *lab) counterRace(input string) race {
	return race{ours: l.convert(input, "--for", "clang-22"), peer: command{profdata, "merge", "-j", "2", input}, input: input, agree: sameCounters}
}

// sampleMergeRace merges profiles of one shape. Each has another weight, so no two files are equal.
func sampleMergeRace(l *lab) (race, error) {
	const profiles = 50
	r := l.branchRace(l.inCorpus("big.line"), l.inCorpus("big.line.lbr.data"), nil)
	profile, err := l.deriveFrom("big.line.peer.prof", r.peer)
	if err != nil {
		return r, err
	}
	merge := command{profdata, "merge", "--sample", "--extbinary"}
	folder, err := l.derive("big.sample.fleet", func(path string) error {
		err := os.Mkdir(path, 0o777)
		for weight := 1; weight <= profiles && err == nil; weight++ {
			err = l.do(merge.with(fmt.Sprintf("--weighted-input=%d,%s", weight, profile)).to(filepath.Join(path, fmt.Sprintf("%02d.prof", weight))))
		}
		return err
	})
	return race{ours: l.convert(folder, "--to", "sample-extbinary"), peer: merge.with(folder), input: folder, agree: sameBytes}, err
}
