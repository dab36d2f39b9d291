package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// perfReaderThreads is the most that one perf.data file is read with.
const perfReaderThreads = 4

// coreBenchmarks run jobs in this process, as only there the stages can be told apart.
func coreBenchmarks() []benchmark {
	var all []benchmark
	for _, b := range []struct{ workload, binary, input, to string }{
		{"js", "js.line", "js.line.lbr.data", "sample-extbinary"},
		{"json", "json.probe", "json.probe.cs.data", "sample-extbinary"},
		{"big-line", "big.line", "big.line.lbr.data", "sample-extbinary"},
		{"js-huge", "js.line", "js.line.huge.data", "sample-extbinary"},
		{"big-fleet", "", "big.instr.fleet", "instr-indexed"},
	} {
		all = append(all, benchmark{"cores", "cores." + b.input, false, []string{b.workload}, func(l *lab) error {
			job := converters.Job{Inputs: []converters.Input{{Path: l.inCorpus(b.input)}}, To: b.to, Output: l.inWork("ours.out")}
			if b.binary == "" {
				return l.project(b.input, job, 0)
			}
			job.Binaries = []string{l.inCorpus(b.binary)}
			return l.project(b.input, job, perfReaderThreads)
		}})
	}
	return all
}

// The stages of a job. The last is all that lies between the plugins.
const (
	readStage = iota
	symbolizeStage
	writeStage
	otherStage
)

var stageNames = [...]string{"reading", "symbolizing", "writing", "the rest"}

type stages [len(stageNames)]measurement

// serial returns the time that a stage would take on any number of cores, by Amdahl's law.
func (m measurement) serial(cores int) float64 {
	return min(max((float64(cores)*m.wall-m.cpu)/float64(cores-1), 0), m.cpu)
}

// projected returns the time of a stage, measured on some cores, on others.
func (m measurement) projected(measuredOn, cores int) float64 {
	serial := m.serial(measuredOn)
	return serial + (m.cpu-serial)/float64(cores)
}

// project reports the serial share of each stage. If readers is not zero, reading uses no more threads than that.
func (l *lab) project(name string, job converters.Job, readers int) error {
	cores := runtime.GOMAXPROCS(0)
	if cores < 2 {
		return errors.New("a serial share shows only on two cores or more")
	}
	var runs [len(stageNames)][]measurement
	var starts []measurement
	for range l.repeatsOr(usualRepeats) {
		spent, err := timeStages(l.ctx, job)
		if err != nil {
			return err
		}
		for i, m := range spent {
			runs[i] = append(runs[i], m)
		}
		start, err := l.measure(command{l.profconv, "version"})
		if err != nil {
			return err
		}
		starts = append(starts, start)
	}
	start := typical(starts)
	row, whole, on16, on64 := []cell{{"Job", name}, {"Start", seconds(start.wall)}}, start, start.wall, start.wall
	for i := range runs {
		m := typical(runs[i])
		usable := func(n int) int {
			if i == readStage && readers > 0 {
				return min(n, readers)
			}
			return n
		}
		whole.wall, whole.cpu = whole.wall+m.wall, whole.cpu+m.cpu
		on16, on64 = on16+m.projected(usable(cores), usable(16)), on64+m.projected(usable(cores), usable(64))
		row = append(row, cell{"CPU time of " + stageNames[i], fmt.Sprintf("%s, %.0f%% serial", seconds(m.cpu), 100*m.serial(usable(cores))/max(m.cpu, 1e-9))})
	}
	l.report.add("Serial shares, and a projection from them", append(row, cell{"Wall time", seconds(whole.wall)},
		cell{"CPU over wall", times(whole.cpu / whole.wall)}, cell{"Projected, 16 cores", seconds(on16)}, cell{"Projected, 64 cores", seconds(on64)})...)
	return nil
}

func timeStages(ctx context.Context, job converters.Job) (spent stages, err error) {
	job.Plugins = slices.Concat(formats.Builtin(), converters.Builtin())
	for i, p := range job.Plugins {
		if p.Read != nil {
			job.Plugins[i].Read = func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
				defer spent[readStage].clock()()
				return p.Read(ctx, env, inputs)
			}
		}
		if p.Transform != nil {
			job.Plugins[i].Transform = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
				defer spent[symbolizeStage].clock()()
				return p.Transform(ctx, env, m)
			}
		}
		if p.Write != nil {
			job.Plugins[i].Write = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
				defer spent[writeStage].clock()()
				return p.Write(ctx, env, m, w)
			}
		}
	}
	debug.FreeOSMemory() // a new process pays for its pages too
	rest := &spent[otherStage]
	stop := rest.clock()
	_, err = converters.Run(ctx, job)
	stop()
	for _, m := range spent[:otherStage] {
		rest.wall, rest.cpu = rest.wall-m.wall, rest.cpu-m.cpu
	}
	return spent, err
}

// clock adds to m the times of this process until stop is called.
func (m *measurement) clock() (stop func()) {
	start, used := time.Now(), processTime()
	return func() {
		m.wall, m.cpu = m.wall+time.Since(start).Seconds(), m.cpu+(processTime()-used).Seconds()
	}
}
