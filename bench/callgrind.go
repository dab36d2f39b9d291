package main

import (
	"fmt"
	"os"
)

func callgrindBenchmarks() []benchmark {
	return []benchmark{callgrindBenchmark("js"), callgrindBenchmark("json")}
}

// callgrindBenchmark compares the profile from callgrind with the one from branchrec's exact counts.
func callgrindBenchmark(program string) benchmark {
	const needed = 95
	name := program + ".callgrind"
	return benchmark{"quality", name, false, []string{program}, func(l *lab) error {
		r, err := l.callgrindRace(program)
		if err != nil {
			return err
		}
		exact, err := l.deriveFrom(program+".line.exact.prof", r.peer)
		if err != nil {
			return err
		}
		if err := l.do(r.ours.to(l.inWork("callgrind.prof"))); err != nil {
			return err
		}
		share, err := l.similarity(exact, l.inWork("callgrind.prof"))
		if err != nil {
			return err
		}
		l.report.add("Similarity of callgrind's profile to exact counts", cell{"Recording", name},
			cell{"profconv", fmt.Sprintf("%.1f%%", share)}, cell{"Target", verdict(fmt.Sprintf("%d%%", needed), share >= needed)})
		return nil
	}}
}

// callgrindRace gives the peer, which cannot read callgrind, branchrec's exact counts of the same input.
func (l *lab) callgrindRace(program string) (race, error) {
	binary := l.inCorpus(program + ".line")
	counts, err := l.derive(program+".callgrind", func(path string) error {
		// valgrind 3.19 cannot read clang's DWARF 5.
		stripped := l.inWork("stripped/" + program + ".line")
		if err := os.MkdirAll(l.inWork("stripped"), 0o777); err != nil {
			return err
		}
		if err := l.do(command{"strip", "-g", binary}.to(stripped)); err != nil {
			return err
		}
		input := map[string]string{"js": "train.js", "json": "train"}[program]
		_, err := l.output(command{"valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--callgrind-out-file=" + path, stripped, input})
		return err
	})
	return race{ours: l.convert("--binary", binary, counts), peer: command{profgen, "--binary", binary, "--unsymbolized-profile", binary + ".exact"}}, err
}
