package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// timerRuns is the number of recordings that make-corpus makes of each program.
const timerRuns = 5

func qualityBenchmarks() []benchmark {
	return []benchmark{
		qualityBenchmark("js", "js-timer", 88, true), qualityBenchmark("json", "json-timer", 93, true), qualityBenchmark("pack", "pack-timer", 87, false),
		qualityBenchmark("graph", "graph", 80, false), qualityBenchmark("site", "site", 80, false), qualityBenchmark("query", "query", 80, false),
	}
}

// qualityBenchmark compares profiles from timer samples with the one from exact counts.
func qualityBenchmark(program, workload string, needed float64, quick bool) benchmark {
	const mostUnsampled = 1
	name := program + ".line.ip"
	return benchmark{"quality", name, quick, []string{workload}, func(l *lab) error {
		binary := l.inCorpus(program + ".line")
		exact, err := l.deriveFrom(program+".line.exact.prof", command{profgen, "--binary", binary, "--unsymbolized-profile", binary + ".exact"})
		if err != nil {
			return err
		}
		var estimated, raw []float64
		var unsampled float64
		for run := 1; run <= timerRuns; run++ {
			recording := l.inCorpus(name + strings.TrimPrefix(strconv.Itoa(run), "1") + ".data")
			ours := l.convert("--binary", binary, recording, "--to", "sample-text")
			similarity, text, err := l.compare(exact, ours)
			if err != nil {
				return err
			}
			rawSimilarity, rawText, err := l.compare(exact, ours.with("--step", "symbolize:no-infer"))
			if err != nil {
				return err
			}
			estimated, raw, unsampled = append(estimated, similarity), append(raw, rawSimilarity), max(unsampled, largestUnsampled(text, rawText))
		}
		r, err := l.plainRace(program)
		if err != nil {
			return err
		}
		peer, _, err := l.compare(exact, r.peer)
		if err != nil {
			return err
		}
		l.report.add("Similarity of plain samples to exact counts", cell{"Recording", name},
			cell{"profconv", fmt.Sprintf("%.1f%% (%.1f to %.1f)", median(estimated), slices.Min(estimated), slices.Max(estimated))},
			cell{"With `symbolize:no-infer`", fmt.Sprintf("%.1f%%", median(raw))}, cell{"Peer, first recording", fmt.Sprintf("%.1f%%", peer)},
			cell{"Largest function without samples", fmt.Sprintf("%.2f%%", unsampled)},
			cell{"Target", verdict(fmt.Sprintf("%g%%", needed), median(estimated) >= needed) + "; " + verdict(fmt.Sprintf("%d%% without samples", mostUnsampled), unsampled <= mostUnsampled)})
		return nil
	}}
}

// compare returns the similarity of the profile that a command makes, and the profile.
func (l *lab) compare(exact string, c command) (float64, string, error) {
	path := l.inWork("plain.prof")
	if err := l.do(c.to(path)); err != nil {
		return 0, "", err
	}
	similarity, err := l.similarity(exact, path)
	if err != nil {
		return 0, "", err
	}
	profile, err := os.ReadFile(path)
	return similarity, string(profile), err
}

// largestUnsampled returns, in percent, the largest share in one text profile of a function that has no count in another.
func largestUnsampled(estimated, raw string) float64 {
	totals := func(text string) map[string]float64 {
		byName := map[string]float64{}
		for _, match := range regexp.MustCompile(`(?m)^(\S.*):(\d+):\d+$`).FindAllStringSubmatch(text, -1) {
			byName[match[1]], _ = strconv.ParseFloat(match[2], 64)
		}
		return byName
	}
	var sum, largest float64
	sampled := totals(raw)
	for name, total := range totals(estimated) {
		if sum += total; sampled[name] == 0 {
			largest = max(largest, total)
		}
	}
	return 100 * largest / sum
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
