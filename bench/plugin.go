package main

import (
	"fmt"
	"regexp"
	"strconv"
)

// pluginBenchmark runs BenchmarkRoundTrip of plugins/host.
func pluginBenchmark() benchmark {
	return benchmark{group: "plugins", name: "round-trip", run: func(l *lab) error {
		once := command{"go", "-C", l.root, "test", "./plugins/host", "-run", "^$", "-bench", "^BenchmarkRoundTrip$", "-benchtime", "1x"}
		var plugin, text []float64
		for range l.repeatsOr(usualRepeats) {
			output, err := l.output(once)
			if err != nil {
				return fmt.Errorf("%w%s", err, output)
			}
			for name, runs := range map[string]*[]float64{"plugin": &plugin, "text": &text} {
				s, err := secondsOf("BenchmarkRoundTrip/"+name, output)
				if err != nil {
					return err
				}
				*runs = append(*runs, s)
			}
		}
		ratio := median(plugin) / median(text)
		l.report.add("A map of a million nodes, out and back",
			cell{"Through a plugin", seconds(median(plugin))}, cell{"As text", seconds(median(text))},
			cell{"Ratio", times(ratio)}, cell{"Target", verdict("no slower", ratio <= 1)})
		return nil
	}}
}

// secondsOf finds a benchmark's time in the output of go test.
func secondsOf(name, output string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `(?:-\d+)?\s+\d+\s+([0-9.]+) ns/op`).FindStringSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("go test gives no time for %s:\n%s", name, output)
	}
	nanoseconds, err := strconv.ParseFloat(match[1], 64)
	return nanoseconds / 1e9, err
}
