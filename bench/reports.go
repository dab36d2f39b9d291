package main

import (
	"errors"
	"fmt"
	"regexp"
)

// reportBenchmarks race diff and show, whose output is thrown away once it is checked.
func reportBenchmarks() []benchmark {
	return []benchmark{
		{"reports", "big.sample.reports", false, []string{"big-line"}, func(l *lab) error {
			r := l.branchRace(l.inCorpus("big.line"), l.inCorpus("big.line.lbr.data"), nil)
			a, err := l.deriveFrom("big.line.peer.prof", r.peer)
			if err != nil {
				return err
			}
			b, err := l.deriveFrom("big.line.tripled.prof", command{profdata, "merge", "--sample", "--extbinary", "--weighted-input=3," + a})
			if err != nil {
				return err
			}
			return l.raceReports("big.sample", a, b, "--sample", `Whole program profile similarity: (\S+)`)
		}},
		{"reports", "big.instr.reports", false, []string{"big", "big-fleet"}, func(l *lab) error {
			a, err := l.deriveFrom("big.peer.profdata", command{profdata, "merge", l.inCorpus("big.profraw")})
			if err != nil {
				return err
			}
			b, err := l.deriveFrom("big.other.profdata", command{profdata, "merge", l.inCorpus("big.instr.fleet/001.profraw")})
			if err != nil {
				return err
			}
			return l.raceReports("big.instr", a, b, "--instr", `Edge profile overlap: (\S+)`)
		}},
	}
}

func (l *lab) raceReports(name, a, b, kind, similarity string) error {
	showAll := command{"show", kind, "--all-functions", a}
	peerShow := command{profdata}.with(showAll...)
	return errors.Join(
		l.raceReport(name+", `diff`", command{l.profconv, "diff", a, b}, command{profdata, "overlap", kind, a, b}, `similarity: (\S+)`, similarity),
		l.raceReport(name+", `show --top 0`", command{l.profconv, "show", "--top", "0", a}, peerShow, "", ""),
		l.raceReport(name+", `llvm-profdata show`", command{l.profconv, "llvm-profdata"}.with(showAll...), peerShow, wholeText, wholeText))
}

// wholeText is a pattern that needs no search.
const wholeText = `(?s)(.*)`

// raceReport wants the two patterns, if there are any, to find the same in the two outputs.
func (l *lab) raceReport(name string, ours, peer command, oursPattern, peerPattern string) error {
	const repeats = 11
	commands, found := [2]command{ours, peer}, [2]string{}
	for i, pattern := range []string{oursPattern, peerPattern} {
		text, err := l.output(commands[i])
		if err != nil {
			return err
		}
		if pattern == wholeText {
			found[i] = text
		} else if match := regexp.MustCompile(pattern).FindStringSubmatch(text); len(match) > 1 {
			found[i] = match[1]
		}
	}
	if found[0] != found[1] || found[0] == "" && oursPattern != "" {
		return fmt.Errorf("the outputs do not agree:\n  %s\n  %s", ours, peer)
	}
	m, err := l.inTurns(repeats, ours, peer)
	if err != nil {
		return err
	}
	l.report.add("Reports", cell{"Job", name}, cell{"profconv", seconds(m[0].wall)}, cell{"Peer", seconds(m[1].wall)},
		cell{"Times faster", times(m[1].wall / m[0].wall)}, cell{"In CPU time", times(m[1].cpu / m[0].cpu)},
		cell{"Memory", mebibytes(m[0].memory)}, cell{"Peer's memory", mebibytes(m[1].memory)},
		cell{"Target", target{timesFaster: 5}.judge(standings{ours: m[0], peer: m[1]})})
	return nil
}
