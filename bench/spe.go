package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/testing/spetest"
)

func speBenchmarks() []benchmark {
	workloads := []string{"js-aarch64"}
	return []benchmark{
		{"spe", "spe.decode", false, workloads, racing("spe.decode", target{timesFaster: 20, memory: 100}, 1, (*lab).speRace)},
		{"spe", "spe.quality", false, workloads, (*lab).speQuality},
	}
}

// speTrace makes up a trace of js.aarch64 from its exact counts, as with branch_filter=1 and buffers of 2 MiB.
func (l *lab) speTrace(records int) (string, error) {
	return l.derive(fmt.Sprintf("js.aarch64.%d.spe.data", records), func(path string) error {
		run, err := spetest.LoadRun(l.inCorpus("js.aarch64"), l.inCorpus("js.aarch64.exact"), true)
		if err != nil {
			return err
		}
		recording := spetest.Recording{Switches: true, Turn: 1000, Buffer: 2 << 20 / spetest.RecordSize}
		return recording.Write(path, spetest.Process{Run: run, Operations: run.Draw(records)})
	})
}

// speRace lets perf print a line for each record, and only counts those.
func (l *lab) speRace() (race, error) {
	trace, err := l.speTrace(l.traceMegabytes * 1e6 / spetest.RecordSize)
	return race{
		ours:  l.convert("--binary", l.inCorpus("js.aarch64"), trace, "--to", "sample-extbinary"),
		peer:  command{"bash", "-o", "pipefail", "-c", `perf script -i "$0" --itrace=i1i | wc -l >"$2"`, trace},
		input: trace,
		agree: func(l *lab, _, peer string) (string, error) { return l.sameRecords(trace, peer) },
	}, err
}

func (l *lab) sameRecords(trace, peer string) (string, error) {
	lines, err := os.ReadFile(peer)
	if err != nil {
		return "", err
	}
	text, err := l.output(command{l.profconv, "show", "--json", trace})
	if err != nil {
		return "", err
	}
	var shown struct{ Samples int }
	if err := json.Unmarshal([]byte(text), &shown); err != nil {
		return "", err
	}
	if theirs := strings.TrimSpace(string(lines)); theirs != strconv.Itoa(shown.Samples) {
		return "", fmt.Errorf("we have %d records, and the peer %s", shown.Samples, theirs)
	}
	return "as many records", nil
}

func (l *lab) speQuality() error {
	const least = 95
	binary, ours := l.inCorpus("js.aarch64"), l.inWork("ours.out")
	exact, err := l.deriveFrom("js.aarch64.exact.prof", command{profgen, "--binary", binary, "--unsymbolized-profile", binary + ".exact"})
	if err != nil {
		return err
	}
	for _, records := range []int{30_000, 100_000, 1_000_000} {
		trace, err := l.speTrace(records)
		if err == nil {
			err = l.do(l.convert("--binary", binary, trace, "--to", "sample-extbinary").to(ours))
		}
		if err != nil {
			return err
		}
		share, err := l.similarity(exact, ours)
		if err != nil {
			return err
		}
		l.report.add("Made-up Arm SPE traces against exact counts", cell{"Records", strconv.Itoa(records)},
			cell{"Similarity", fmt.Sprintf("%.1f%%", share)}, cell{"Target", verdict(fmt.Sprintf("%d%%", least), share >= least)})
	}
	return nil
}
