package main

import (
	"fmt"
	"slices"
	"time"
)

func speedupBenchmarks() []benchmark {
	return []benchmark{
		{"speedups", "js.speedup", false, []string{"js"}, func(l *lab) error { return l.speedups("js", "ref.js") }},
		{"speedups", "json.speedup", false, []string{"json"}, func(l *lab) error { return l.speedups("json", "ref") }},
	}
}

// profileKind is one way to get a profile, and the flags that apply it. The profile's path completes the last flag.
type profileKind struct {
	name string
	race
	flags []string
}

func (l *lab) profileKinds(program string) ([]profileKind, error) {
	contexts, err := l.contextRace(program)
	if err != nil {
		return nil, err
	}
	callgrind, err := l.callgrindRace(program)
	if err != nil {
		return nil, err
	}
	plain, err := l.plainRace(program)
	lines := []string{"-fdebug-info-for-profiling", "-fprofile-sample-use="}
	return []profileKind{
		{"instrumented", l.counterRace(l.inCorpus(program + ".profraw")), []string{"-fprofile-use="}},
		{"branch stacks", l.branchRace(l.inCorpus(program+".line"), l.inCorpus(program+".line.lbr.data"), nil), lines},
		{"contexts", contexts, []string{"-fpseudo-probe-for-profiling", "-fprofile-sample-use="}},
		{"plain samples", plain, lines},
		{"callgrind", callgrind, lines},
	}, err
}

// speedups times a program built with each profile, on an input that it was not trained on.
func (l *lab) speedups(program, input string) error {
	const repeats = 11
	kinds, err := l.profileKinds(program)
	if err != nil {
		return err
	}
	base, err := l.build(program, program+".plain")
	if err != nil {
		return err
	}
	builds := []string{base} // then ours and the peer's for each kind
	for _, kind := range kinds {
		for _, makeProfile := range []command{kind.ours, kind.peer} {
			binary, err := l.buildWithProfile(program, makeProfile, kind.flags)
			if err != nil {
				return err
			}
			builds = append(builds, binary)
		}
	}
	runs, err := l.timeInTurns(builds, input, l.repeatsOr(repeats))
	if err != nil {
		return err
	}
	for i, kind := range kinds {
		ours, peer := builds[1+2*i], builds[2+2*i]
		a, b := speedupOf(runs[base], runs[ours]), speedupOf(runs[base], runs[peer])
		judgement := a.against(b)
		if ours == peer {
			judgement = "no slower: met, the same profile"
		}
		l.report.add("Speed-up over a build with no profile: median (quartiles), and best run over best run",
			cell{"Program", program}, cell{"No profile", seconds(median(runs[base]))}, cell{"Profile", kind.name},
			cell{"profconv", a.String()}, cell{"Peer", b.String()}, cell{"Target", judgement})
	}
	return nil
}

func (l *lab) build(program, name string, flags ...string) (string, error) {
	return l.derive(name, func(path string) error {
		return l.do(command{l.script("workloads", "make-corpus"), l.corpus, "--build", program, path}.with(flags...))
	})
}

// buildWithProfile names a build after its profile, so that it is made again only when that changes.
func (l *lab) buildWithProfile(program string, makeProfile command, flags []string) (string, error) {
	profile := l.inWork("applied.prof")
	if err := l.do(makeProfile.to(profile)); err != nil {
		return "", err
	}
	name, err := digest(flags, profile)
	if err != nil {
		return "", err
	}
	flags = slices.Clone(flags)
	flags[len(flags)-1] += profile
	return l.build(program, program+"."+name, flags...)
}

// timeInTurns starts each round with another build, and checks that all print the same checksum.
func (l *lab) timeInTurns(builds []string, input string, rounds int) (map[string][]float64, error) {
	builds = slices.Compact(slices.Sorted(slices.Values(builds)))
	runs := map[string][]float64{}
	var first string
	for round := range rounds {
		for i := range builds {
			binary := builds[(round+i)%len(builds)]
			start := time.Now()
			printed, err := l.output(command{binary, input})
			if err != nil {
				return nil, err
			}
			runs[binary] = append(runs[binary], time.Since(start).Seconds())
			if round+i == 0 {
				first = printed
			}
			if printed != first {
				return nil, fmt.Errorf("%s prints %q, and %s prints %q", binary, printed, builds[0], first)
			}
		}
	}
	return runs, nil
}

// speedup sums up the ratios of the rounds.
type speedup struct{ low, median, high, best float64 }

func speedupOf(base, tuned []float64) speedup {
	ratios := make([]float64, len(base))
	for i := range ratios {
		ratios[i] = base[i] / tuned[i]
	}
	slices.Sort(ratios)
	half := (len(ratios) + 1) / 2
	return speedup{median(ratios[:half]), median(ratios), median(ratios[len(ratios)-half:]), slices.Min(base) / slices.Min(tuned)}
}

func (s speedup) against(peer speedup) string {
	if s.median < peer.median && s.high >= peer.low {
		return "no slower: behind, within the spread"
	}
	return verdict("no slower", s.median >= peer.median)
}

func (s speedup) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f), %.2f", s.median, s.low, s.high, s.best)
}
