package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

func fleetBenchmarks() []benchmark {
	return []benchmark{
		{"fleet", "fleet.each", false, []string{"js", "json", "pack"}, func(l *lab) error { return eachBinary(l, "line", "lbr") }},
		{"fleet", "fleet.each.contexts", false, []string{"js", "json", "pack"}, func(l *lab) error { return eachBinary(l, "probe", "cs") }},
		{"fleet", "fleet.stages", false, []string{"big-line"}, stageCosts},
		{"fleet", "fleet.spark", false, []string{"js", "big-line"}, sparkAgainstOneRun},
		{"fleet", "fleet.growth", false, []string{"js"}, sparkGrowth},
	}
}

func eachBinary(l *lab, build, kind string) error {
	const programs, goal = 20, 5
	folder, err := l.derive("machine."+kind, func(path string) error { return l.recordMachine(path, programs, build, kind) })
	if err != nil {
		return err
	}
	recording, outputs := filepath.Join(folder, "perf.data"), l.inWork("each")
	binaries, err := filesOf(filepath.Join(folder, "bin"))
	if err = cmp.Or(err, os.RemoveAll(outputs), os.Mkdir(outputs, 0o777), l.do(command{"cksum", recording})); err != nil {
		return err
	}
	commands := []command{l.convert(recording, "--output-each", filepath.Join(outputs, "{name}.each"))}
	for _, binary := range binaries {
		commands[0] = commands[0].with("--binary", binary)
		commands = append(commands, l.convert(recording, "--binary", binary).to(filepath.Join(outputs, filepath.Base(binary))))
	}
	runs, err := l.inTurns(usualRepeats, commands...)
	if err != nil {
		return err
	}
	var singles measurement
	for i, binary := range binaries {
		singles.wall, singles.cpu = singles.wall+runs[i+1].wall, singles.cpu+runs[i+1].cpu
		single := filepath.Join(outputs, filepath.Base(binary))
		if _, err := sameBytes(l, single+".each", single); err != nil {
			return fmt.Errorf("%s: %w", single, err)
		}
	}
	l.report.add("One output for each binary", cell{"Binaries", fmt.Sprint(programs, " (", build, ", ", kind, ")")}, cell{"Input", megabytes(sizeOf(recording))},
		cell{"One pass", seconds(runs[0].wall)}, cell{"A run for each", seconds(singles.wall)},
		cell{"Times faster", times(singles.wall / runs[0].wall)}, cell{"In CPU time", times(singles.cpu / runs[0].cpu)},
		cell{"Memory", mebibytes(runs[0].memory)}, cell{"Outputs", "the same bytes"},
		cell{"Target", verdict(fmt.Sprintf("%d× faster", goal), singles.wall >= goal*runs[0].wall)})
	return nil
}

// links returns a folder with so many links to a file of the corpus.
func (l *lab) links(name string, n int) (string, error) {
	return l.derive(fmt.Sprintf("%s.%d", name, n), func(path string) error {
		err := os.Mkdir(path, 0o777)
		for i := 0; i < n && err == nil; i++ {
			err = os.Symlink(l.inCorpus(name), filepath.Join(path, fmt.Sprintf("%05d", i)))
		}
		return err
	})
}

// stageCosts does the work of each kind of task with convert, on one thread.
func stageCosts(l *lab) error {
	const recordings, shards = 4, 16
	batch, err := l.links("big.line.lbr.data", recordings)
	if err != nil {
		return err
	}
	shard, merged, profile := l.inWork("shard.symbolmap"), l.inWork("merged.symbolmap"), l.inWork("ours.out")
	merge := l.convert("-j", "1").to(merged)
	for range shards {
		merge = merge.with(shard)
	}
	runs, err := l.inTurns(usualRepeats, l.convert("-j", "1", batch).to(shard), merge, l.convert("-j", "1", merged, "--binary", "big.line").to(profile))
	if err != nil {
		return err
	}
	for i, stage := range []struct {
		name    string
		in, out int64
	}{
		{fmt.Sprint("map ", recordings, " recordings"), recordings * sizeOf(l.inCorpus("big.line.lbr.data")), sizeOf(shard)},
		{fmt.Sprint("merge ", shards, " shards"), shards * sizeOf(shard), sizeOf(merged)},
		{"finish one binary", sizeOf(merged), sizeOf(profile)},
	} {
		l.report.add("Stages of the Spark job", cell{"Stage", stage.name}, cell{"Input", megabytes(stage.in)}, cell{"Output", megabytes(stage.out)},
			cell{"CPU time", seconds(runs[i].cpu)}, cell{"Memory", mebibytes(runs[i].memory)})
	}
	return nil
}

// spark returns the job in local mode, started by a program of the environment that .ci/run installs.
func (l *lab) spark(starter string, args ...string) (command, error) {
	cache, _ := os.UserCacheDir() // the next error tells
	home := cmp.Or(os.Getenv("PROFCONV_SPARK"), filepath.Join(cache, "profconv-ci", "spark"))
	if _, err := os.Stat(filepath.Join(home, "bin", "spark-submit")); err != nil {
		return nil, fmt.Errorf("%w; run .ci/run spark once, which installs it", err)
	}
	bin := filepath.Join(home, "bin")
	return command{
		"env", "PATH=" + bin + ":" + os.Getenv("PATH"), "JAVA_HOME=" + filepath.Join(home, "lib", "jvm"), "PYSPARK_PYTHON=" + filepath.Join(bin, "python"),
		"SPARK_LOCAL_IP=127.0.0.1", filepath.Join(bin, starter), filepath.Join(l.root, "fleet", "profconv_spark.py"),
		"--profconv", l.profconv, "--work", l.inWork("shards"), "-q",
	}.with(args...), nil
}

// sparkAgainstOneRun takes a job of one small input for the start of Spark.
func sparkAgainstOneRun(l *lab) error {
	const size, goal = 10e9, 2
	n := int(size/max(sizeOf(l.inCorpus("big.line.lbr.data")), 1)) + 1
	folder, err := l.links("big.line.lbr.data", n)
	if err != nil {
		return err
	}
	ours, one := l.inWork("ours.out"), l.inWork("peer.out")
	job, err := l.spark("spark-submit")
	if err != nil {
		return err
	}
	runs, err := l.inTurns(usualRepeats, job.with("js.profraw").to(ours), l.convert(folder, "--binary", "big.line").to(one), job.with(folder, "--binary", "big.line").to(ours))
	if err != nil {
		return err
	}
	agreement, err := sameBytes(l, ours, one)
	if err != nil {
		return err
	}
	started := runs[2].wall - runs[0].wall
	l.report.add("Spark beside one run", cell{"Input", megabytes(int64(n) * sizeOf(l.inCorpus("big.line.lbr.data")))}, cell{"Cores", fmt.Sprint(runtime.NumCPU())},
		cell{"convert", seconds(runs[1].wall)}, cell{"Start of Spark", seconds(runs[0].wall)}, cell{"Spark after that", seconds(started)},
		cell{"Share", times(started / runs[1].wall)}, cell{"Outputs", agreement}, cell{"Target", verdict(times(goal), started <= goal*runs[1].wall)})
	return nil
}

// sparkGrowth starts the job both ways. GNU time sees the JVM under spark-submit, and under python the driver and its last task.
func sparkGrowth(l *lab) error {
	const inputs, memoryLimit = 2000, 1.25
	for _, starter := range []string{"spark-submit", "python"} {
		var commands []command
		for _, n := range []int{inputs, growthFactor * inputs} {
			folder, err := l.links("js.profraw", n)
			if err != nil {
				return err
			}
			job, err := l.spark(starter, folder, "-o", l.inWork("ours.out"))
			if err != nil {
				return err
			}
			commands = append(commands, job, l.convert(folder).to(l.inWork("peer.out")))
		}
		runs, err := l.inTurns(usualRepeats, commands[0], commands[2], commands[3])
		if err != nil {
			return err
		}
		agreement, err := sameBytes(l, l.inWork("ours.out"), l.inWork("peer.out"))
		if err != nil {
			return err
		}
		a, b := runs[0], runs[1]
		l.report.add("Growth of the Spark job", cell{"Started by", starter}, cell{"Inputs", fmt.Sprint(inputs, " to ", growthFactor*inputs)},
			cell{"Time", seconds(a.wall) + " to " + seconds(b.wall)}, cell{"Memory", mebibytes(a.memory) + " to " + mebibytes(b.memory)}, cell{"Outputs", agreement},
			cell{"Target", strings.Join([]string{
				verdict("time "+times(growthFactor), b.wall <= growthFactor*a.wall), verdict("memory "+times(memoryLimit), b.memory <= memoryLimit*a.memory),
			}, "; ")})
	}
	return nil
}
