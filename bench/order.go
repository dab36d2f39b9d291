package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const (
	orderTraces, testTraces = 100, 20
	// pageSize is in functions, as llvm-profdata has it.
	pageSize = 32
)

// orderRace orders the functions of generated traces. The last traces are kept from both tools, and judge them.
func orderRace(l *lab) (race, error) {
	traces := startups()
	var text strings.Builder
	fmt.Fprintf(&text, ":ir\n:temporal_prof_traces\n%d\n%[1]d\n", len(traces))
	functions := map[string]bool{}
	for _, trace := range traces {
		fmt.Fprintf(&text, "1\n%s\n", strings.Join(trace, ","))
		for _, name := range trace {
			functions[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		fmt.Fprintf(&text, "\n%s\n1\n1\n1\n", name)
	}
	source := l.inWork("startups.proftext")
	if err := os.WriteFile(source, []byte(text.String()), 0o666); err != nil {
		return race{}, err
	}
	input, err := l.deriveFrom("startups.profdata", command{profdata, "merge", source})
	arguments := []string{"order", fmt.Sprint("--num-test-traces=", testTraces), input}
	return race{
		ours: command{l.profconv, "llvm-profdata"}.with(arguments...), peer: command{profdata}.with(arguments...), input: input,
		agree: func(_ *lab, ours, peer string) (string, error) {
			return compareOrders(ours, peer, traces[len(traces)-testTraces:])
		},
	}, err
}

// startups are the runs of a program with 200 features. Each run uses some, in a loose order, and skips a tenth of their functions.
func startups() [][]string {
	random := rand.New(rand.NewPCG(1, 2))
	type feature struct {
		number, functions int
		chance, time      float64
	}
	features := make([]feature, 200)
	for i := range features {
		features[i] = feature{number: i, functions: 5 + random.IntN(115), chance: []float64{1, 0.8, 0.3, 0.1, 0.05}[random.IntN(5)]}
	}
	traces := make([][]string, orderTraces)
	for i := range traces {
		for j := range features {
			features[j].time = float64(features[j].number) + 30*random.NormFloat64()
		}
		slices.SortFunc(features, func(a, b feature) int { return cmp.Compare(a.time, b.time) })
		for _, f := range features {
			if random.Float64() >= f.chance {
				continue
			}
			for j := range f.functions {
				if random.IntN(10) > 0 {
					traces[i] = append(traces[i], fmt.Sprintf("f%d_%d", f.number, j))
				}
			}
		}
	}
	return traces
}

func compareOrders(ours, peer string, traces [][]string) (string, error) {
	var pages, areas [2]float64
	var listed [2][]string
	for i, path := range []string{ours, peer} {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		pageOf := map[string]int{}
		for line := range strings.Lines(string(text)) {
			if name := strings.TrimSpace(line); !strings.HasPrefix(name, "#") {
				pageOf[name], listed[i] = len(listed[i])/pageSize, append(listed[i], name)
			}
		}
		slices.Sort(listed[i])
		for _, trace := range traces {
			touched := map[int]bool{}
			for _, name := range trace {
				if page, found := pageOf[name]; found {
					touched[page] = true
					areas[i] += float64(len(touched))
				}
			}
			pages[i] += float64(len(touched))
		}
	}
	if !slices.Equal(listed[0], listed[1]) {
		return "", errors.New("they order different functions")
	}
	pageShare, areaShare := pages[0]/pages[1], areas[0]/areas[1]
	return fmt.Sprintf("on unseen traces, %.3f of the peer's pages and %.3f of its area; %s", pageShare, areaShare,
		verdict("at most 1.05", max(pageShare, areaShare) <= 1.05)), nil
}
