package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/profconv/profconv/internal/binary/objfile"
)

func qualityBenchmarks() []benchmark {
	return []benchmark{qualityBenchmark("js", 68), qualityBenchmark("json", 75), qualityBenchmark("pack", 75)}
}

// qualityBenchmark compares profiles from timer samples with the one from exact counts.
func qualityBenchmark(program string, needed float64) benchmark {
	const wanted = 80
	name := program + ".line.ip"
	return benchmark{"quality", name, program != "pack", []string{program}, func(l *lab) error {
		binary := l.inCorpus(program + ".line")
		exact, err := l.deriveFrom(program+".line.exact.prof", command{profgen, "--binary", binary, "--unsymbolized-profile", binary + ".exact"})
		if err != nil {
			return err
		}
		r, err := l.plainRace(program)
		if err != nil {
			return err
		}
		var shares []float64
		for _, c := range []command{r.ours, r.ours.with("--step", "symbolize:no-infer"), r.peer} {
			if err := l.do(c.to(l.inWork("plain.prof"))); err != nil {
				return err
			}
			share, err := l.similarity(exact, l.inWork("plain.prof"))
			if err != nil {
				return err
			}
			shares = append(shares, share)
		}
		percent := func(i int) string { return fmt.Sprintf("%.1f%%", shares[i]) }
		l.report.add("Similarity of plain samples to exact counts",
			cell{"Recording", name}, cell{"profconv", percent(0)}, cell{"With `symbolize:no-infer`", percent(1)}, cell{"Peer", percent(2)},
			cell{"Target", verdict(fmt.Sprintf("%g%%", needed), shares[0] >= needed) + "; " + verdict(fmt.Sprintf("%d%%", wanted), shares[0] >= wanted)})
		return nil
	}}
}

// plainRace gives the peer, which refuses plain samples, a range of one instruction for each. Its outputs are not meant to agree.
func (l *lab) plainRace(program string) (race, error) {
	binary, recording := l.inCorpus(program+".line"), l.inCorpus(program+".line.ip.data")
	ranges, err := l.derive(program+".line.ip.ranges", func(path string) error {
		script, err := l.output(command{"perf", "script", "--show-mmap-events", "-F", "ip", "-i", recording})
		if err != nil {
			return err
		}
		f, err := objfile.Open(binary)
		if err != nil {
			return err
		}
		defer f.Close()
		counts := newSpans(f)
		for _, offset := range sampledOffsets(script, program+".line") {
			if address, found := f.AddressOf(offset); found {
				counts.addRange(address, address, 1)
			}
		}
		if len(counts.ranges) == 0 {
			return errors.New("perf script shows no sample in the program")
		}
		return counts.write(path)
	})
	r := l.branchRace(binary, recording, nil)
	r.peer = command{profgen, "--binary", binary, "--unsymbolized-profile", ranges}
	return r, err
}

// sampledOffsets returns the file offsets of the samples in a program, from the text of perf script for one process.
func sampledOffsets(script, program string) []uint64 {
	mapping := regexp.MustCompile(`\[0x(\w+)\(0x(\w+)\) @ (?:0x)?(\w+) .*\]: r-xp .*/` + regexp.QuoteMeta(program) + "\n").FindStringSubmatch(script)
	if mapping == nil {
		return nil
	}
	hex := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 16, 64)
		return n
	}
	start, size, offset := hex(mapping[1]), hex(mapping[2]), hex(mapping[3])
	var offsets []uint64
	for _, sample := range regexp.MustCompile(`(?m)^ *([0-9a-f]+) *$`).FindAllStringSubmatch(script, -1) {
		if inside := hex(sample[1]) - start; inside < size {
			offsets = append(offsets, offset+inside)
		}
	}
	return offsets
}
