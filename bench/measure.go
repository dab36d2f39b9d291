package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// measurement is one run, in seconds and MiB.
type measurement struct{ wall, cpu, memory float64 }

// measure asks GNU time for the peak memory. The figure that Go gets for a child is never below the peak of this process.
func (l *lab) measure(c command) (measurement, error) {
	figure := l.inWork("memory")
	start := time.Now()
	state, err := l.stream(command{"time", "-f", "%M", "-o", figure}.with(c...), nil)
	wall := time.Since(start)
	if err != nil {
		return measurement{}, err
	}
	text, err := os.ReadFile(figure)
	if err != nil {
		return measurement{}, err
	}
	kib, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if err != nil {
		return measurement{}, fmt.Errorf("time does not give the peak memory (Debian package: time): %w", err)
	}
	return measurement{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), kib / 1024}, nil
}

// typical returns the median of each figure.
func typical(runs []measurement) measurement {
	var wall, cpu, memory []float64
	for _, m := range runs {
		wall, cpu, memory = append(wall, m.wall), append(cpu, m.cpu), append(memory, m.memory)
	}
	return measurement{median(wall), median(cpu), median(memory)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// inTurns returns the typical run of each command. The flag -repeats overrides repeats.
func (l *lab) inTurns(repeats int, commands ...command) ([]measurement, error) {
	runs := make([][]measurement, len(commands))
	for range l.repeatsOr(repeats) {
		for i, c := range commands {
			m, err := l.measure(c)
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], m)
		}
	}
	typicals := make([]measurement, len(commands))
	for i := range runs {
		typicals[i] = typical(runs[i])
	}
	return typicals, nil
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
