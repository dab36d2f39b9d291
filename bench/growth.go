package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const growthFactor = 10

func growthBenchmarks() []benchmark {
	return []benchmark{
		growthBenchmark("growth.samples", "js", false, moreSamples),
		growthBenchmark("growth.files", "big-fleet", false, moreFiles),
		growthBenchmark("growth.binary", "big-line", true, largerBinary),
	}
}

func change(unit func(float64) string, before, after float64) string {
	return fmt.Sprintf("%s to %s, %s", unit(before), unit(after), times(after/before))
}

// growthBenchmark compares a job with a larger one. Memory may grow only if the larger holds more that is distinct.
func growthBenchmark(name, workload string, moreIsDistinct bool, prepare func(*lab) (small, large race, factor float64, err error)) benchmark {
	return benchmark{"growth", name, false, []string{workload}, func(l *lab) error {
		small, large, factor, err := prepare(l)
		if err != nil {
			return err
		}
		// The peer runs once, to check the output: on the larger inputs it takes minutes.
		a, err := small.run(l, l.repeatsOr(usualRepeats), 1)
		if err != nil {
			return err
		}
		b, err := large.run(l, l.repeatsOr(usualRepeats), 1)
		if err != nil {
			return err
		}
		memoryLimit := 1.25 // the collector's timing alone moves the peak
		if moreIsDistinct {
			memoryLimit = factor
		}
		l.report.add("Growth", cell{"Job", name}, cell{"Input", times(factor)},
			cell{"Time", change(seconds, a.ours.wall, b.ours.wall)}, cell{"Memory", change(mebibytes, a.ours.memory, b.ours.memory)},
			cell{"Peer's time", change(seconds, a.peer.wall, b.peer.wall)}, cell{"Peer's memory", change(mebibytes, a.peer.memory, b.peer.memory)},
			cell{"Outputs", b.agreement},
			cell{"Target", verdict("time "+times(factor), b.ours.wall <= factor*a.ours.wall) + "; " +
				verdict("memory "+times(memoryLimit), b.ours.memory <= memoryLimit*a.ours.memory)})
		return nil
	}}
}

func moreSamples(l *lab) (small, large race, factor float64, err error) {
	const period = "997" // a prime, and a tenth of the period in make-corpus
	binary := l.inCorpus("js.line")
	recording, err := l.derive("js.line.dense.data", func(path string) error {
		return l.do(command{l.script("branchrec", "branchrec"), "-c", period, "-o", path, "--", binary, "train.js"})
	})
	return l.branchRace(binary, binary+".lbr.data", sameBytes), l.branchRace(binary, recording, sameBytes), growthFactor, err
}

// moreFiles links to each file many times, so the larger fleet fits in the page cache too.
func moreFiles(l *lab) (small, large race, factor float64, err error) {
	fleet := l.inCorpus("big.instr.fleet")
	folder, err := l.derive("big.instr.fleet.large", func(path string) error {
		files, err := filesOf(fleet)
		if err == nil {
			err = os.Mkdir(path, 0o777)
		}
		for i := 0; i < len(files)*growthFactor && err == nil; i++ {
			err = os.Symlink(files[i%len(files)], filepath.Join(path, fmt.Sprintf("%04d.profraw", i)))
		}
		return err
	})
	if err != nil {
		return small, large, 0, err
	}
	links, err := filesOf(folder)
	large = l.counterRace(folder)
	// The peer passes over links in a folder.
	large.peer = command{profdata, "merge", "-j", "2"}.with(links...)
	return l.counterRace(fleet), large, growthFactor, err
}

func largerBinary(l *lab) (small, large race, factor float64, err error) {
	corpus := l.inWork(fmt.Sprint("scale-", l.scale))
	err = l.do(command{"env", fmt.Sprint("SCALE=", l.scale), l.script("workloads", "make-corpus"), corpus, "big-line"})
	in := func(folder string) race {
		return l.branchRace(filepath.Join(folder, "big.line"), filepath.Join(folder, "big.line.lbr.data"), sameBytes)
	}
	return in(l.corpus), in(corpus), l.scale, err
}
