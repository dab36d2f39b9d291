package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/symbolmap"
)

// releasePair is a workload on two releases of the conda-forge package that it includes.
type releasePair struct {
	program, library, old, new string
	// similarity is the target, in percent.
	similarity float64
}

// buildKind is a way to key a sample profile.
type buildKind struct{ name, flag string }

func stalenessBenchmarks() (list []benchmark) {
	for _, pair := range []releasePair{
		{"json", "nlohmann_json", "3.9.1", "3.10.5", 90}, {"json", "nlohmann_json", "3.10.5", "3.12.0", 80},
		{"hash", "xxhash", "0.8.2", "0.8.3", 90}, {"hash", "xxhash", "0.8.0", "0.8.3", 90},
	} {
		for _, kind := range []buildKind{{"line", "-fdebug-info-for-profiling"}, {"probe", "-fpseudo-probe-for-profiling"}} {
			name := fmt.Sprintf("%s-%s.%s.stale", pair.program, pair.old, kind.name)
			list = append(list, benchmark{"staleness", name, false, nil, func(l *lab) error { return l.staleness(pair, kind) }})
		}
	}
	return list
}

// release is a build without a profile, and the profile of its exact counts.
type release struct {
	program, binary, profile string
	flags                    []string
}

func (l *lab) release(pair releasePair, version string, kind buildKind) (r release, err error) {
	headers, err := l.derive(pair.library+"-"+version, func(path string) error {
		return l.do(command{"micromamba", "create", "-q", "-y", "--no-deps", "--override-channels", "-c", "conda-forge", "-p", path, pair.library + "=" + version})
	})
	if err != nil {
		return r, err
	}
	name := fmt.Sprintf("%s-%s.%s", pair.program, version, kind.name)
	r = release{program: pair.program, profile: l.inWork(name + ".prof"), flags: []string{"-isystem", filepath.Join(headers, "include"), kind.flag}}
	if r.binary, err = l.build(pair.program, name, r.flags...); err != nil {
		return r, err
	}
	exact, err := l.derive(name+".exact", func(path string) error {
		return l.do(l.counting("-c", "1000003", "--exact", path, "--", r.binary, "train"))
	})
	if err != nil {
		return r, err
	}
	return r, l.do(l.convert("--binary", r.binary, exact).to(r.profile))
}

// counting runs branchrec for its counts, not for its samples.
func (l *lab) counting(args ...string) command {
	return command{l.script("branchrec", "branchrec"), "-o", l.inWork("unused.data")}.with(args...)
}

func (l *lab) staleness(pair releasePair, kind buildKind) error {
	old, err := l.release(pair, pair.old, kind)
	if err != nil {
		return err
	}
	head, err := l.release(pair, pair.new, kind)
	if err != nil {
		return err
	}
	refreshed, alone := l.inWork("refreshed.prof"), l.inWork("alone.prof")
	for path, spec := range map[string]string{refreshed: "refresh:old=" + old.binary + ",new=" + head.binary, alone: "refresh:new=" + head.binary} {
		if err := l.do(l.convert(old.profile, "--step", spec).to(path)); err != nil {
			return err
		}
	}
	var fits [3]fit
	for i, profile := range []string{old.profile, refreshed, alone} {
		if fits[i], err = l.fit(profile, head); err != nil {
			return err
		}
	}
	before, after := fits[0], fits[1]
	label := []cell{{"Releases", fmt.Sprintf("%s %s to %s", pair.library, pair.old, pair.new)}, {"Profile", kind.name + "s"}}
	percent := func(x float64) string { return fmt.Sprintf("%.1f%%", x) }
	l.report.add("Stale profiles: similarity to the new build's own, and the match of `check` (with the share that lands right)", append(label,
		cell{"Stale", percent(before.similarity)}, cell{"Refreshed", percent(after.similarity)}, cell{"Without `old`", percent(fits[2].similarity)},
		cell{"`check` before", percent(before.match) + " (" + percent(before.landed) + ")"}, cell{"`check` after", percent(after.match) + " (" + percent(after.landed) + ")"},
		cell{"Target", verdict(fmt.Sprintf("%g%%", pair.similarity), after.similarity >= max(pair.similarity, before.similarity)) + "; " +
			verdict("10 points", math.Abs(before.match-before.landed) <= 10 && math.Abs(after.match-after.landed) <= 10)})...)
	return l.staleGain(head, old.profile, refreshed, kind, label)
}

// fit is how well a profile fits a build, in percent.
type fit struct{ similarity, match, landed float64 }

func (l *lab) fit(profile string, head release) (f fit, err error) {
	if f.similarity, err = l.similarity(head.profile, profile); err != nil {
		return f, err
	}
	text, err := l.output(command{l.profconv, "check", "--json", "--binary", head.binary, profile})
	var verdict struct{ Match *struct{ Share float64 } }
	if json.Unmarshal([]byte(text), &verdict) != nil || verdict.Match == nil { // it also fails where nothing matches
		return f, fmt.Errorf("check gives no match: %w", err)
	}
	f.match = 100 * verdict.Match.Share
	var maps [2]*symbolmap.Map
	for i, path := range []string{profile, head.profile} {
		result, err := converters.Run(l.ctx, converters.Job{Inputs: []converters.Input{{Path: path}}, Plugins: formats.Builtin()})
		if err != nil {
			return f, err
		}
		maps[i] = result.Map
	}
	var landed, all float64
	for root := range maps[0].Samples.Roots() {
		right, sum := landing(root.Symbol, maps[1].Samples.Find(root.Name()))
		landed, all = landed+right, all+sum
	}
	f.landed = 100 * landed / all
	return f, nil
}

// landing sums the counts of a tree as far as the exact profile of the new build has them too, at the same place and checksum.
func landing(s, exact *symbolmap.Symbol) (landed, all float64) {
	if exact == nil || exact.Checksum != s.Checksum {
		exact = &symbolmap.Symbol{}
	}
	for at, n := range s.Counts() {
		right, _ := exact.Count(at)
		landed, all = landed+float64(min(n, right)), all+float64(n)
	}
	for at, callee := range s.Inlined() {
		right, sum := landing(callee, exact.FindInlined(at, callee.Name()))
		landed, all = landed+right, all+sum
	}
	return landed, all
}

func (l *lab) staleGain(head release, stale, refreshed string, kind buildKind, row []cell) error {
	none, checksum, err := l.instructions(head.binary)
	if err != nil {
		return err
	}
	row = append(row, cell{"No profile", fmt.Sprintf("%.1f million", none/1e6)})
	var gains []float64
	for _, build := range []struct{ name, profile, salvage string }{
		{"Stale", stale, "false"}, {"Salvaged", stale, "true"}, {"Refreshed", refreshed, "false"}, {"Fresh", head.profile, "false"},
	} {
		content, err := os.ReadFile(build.profile)
		if err != nil {
			return err
		}
		flags := command(head.flags).with("-mllvm", "-salvage-stale-profile="+build.salvage)
		digest := sha256.Sum256(fmt.Append(content, flags))
		binary, err := l.build(head.program, fmt.Sprintf("%s.%x", head.program, digest[:8]), flags.with("-fprofile-sample-use="+build.profile)...)
		if err != nil {
			return err
		}
		n, printed, err := l.instructions(binary)
		if err != nil {
			return err
		}
		if printed != checksum {
			return fmt.Errorf("%s prints %q, and %s prints %q", binary, printed, head.binary, checksum)
		}
		gains = append(gains, 100*(1-n/none))
		row = append(row, cell{build.name, fmt.Sprintf("%.1f (%+.1f%%)", n/1e6, 100*(n/none-1))})
	}
	judgement := verdict("no worse than salvaged", gains[2] >= gains[1])
	if lost := gains[3] - gains[0]; kind.name == "line" && lost <= 0 {
		judgement = "nothing was lost"
	} else if kind.name == "line" {
		judgement = verdict(fmt.Sprintf("%.0f%% won back, of 75%%", 100*(gains[2]-gains[0])/lost), gains[2]-gains[0] >= 0.75*lost)
	}
	l.report.add("Stale profiles: instructions executed by the new release, built with each", append(row, cell{"Target", judgement})...)
	return nil
}

// instructions returns how many a build executes on the training input, with those of its libraries, and the checksum that it prints.
func (l *lab) instructions(binary string) (n float64, checksum string, err error) {
	path, err := l.derive(filepath.Base(binary)+".instructions", func(path string) error {
		text, err := l.output(command{"sh", "-c", `"$@" 2>&1`, "sh"}.with(l.counting("--timer", "100000007", "--", binary, "train")...))
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(text), 0o666)
	})
	if err != nil {
		return 0, "", err
	}
	text, err := os.ReadFile(path)
	match := regexp.MustCompile(`branchrec: (\d+) instructions`).FindSubmatch(text)
	if err != nil || match == nil {
		return 0, "", fmt.Errorf("%s has no count of instructions; remove it", path)
	}
	checksum, _, _ = strings.Cut(string(text), "\n")
	n, err = strconv.ParseFloat(string(match[1]), 64)
	return n, checksum, err
}

// refreshSpeedBenchmark refreshes to the instrumented build, in which every function differs.
func refreshSpeedBenchmark() benchmark {
	const repeats, allowed = 3, 3
	return benchmark{"staleness", "big.refresh", false, []string{"big"}, func(l *lab) error {
		binary, profile := l.inCorpus("big.line"), l.inWork("big.prof")
		commands := []command{l.convert("--binary", binary, l.inCorpus("big.line.lbr.data")).to(profile)}
		specs := []string{"new=big.line", "old=big.line,new=big.line", "new=big.instr", "old=big.line,new=big.instr"}
		for _, spec := range specs {
			commands = append(commands, l.convert(profile, "--step", "refresh:"+spec).to(l.inWork("refreshed.prof")))
		}
		runs, err := l.inTurns(repeats, commands...)
		if err != nil {
			return err
		}
		for i, spec := range specs {
			conversion, m := runs[0], runs[1+i]
			l.report.add("Refreshing the profile of big", cell{"Options", "`" + spec + "`"}, cell{"Conversion", seconds(conversion.wall)},
				cell{"Refresh", seconds(m.wall)}, cell{"Ratio", times(m.wall / conversion.wall)}, cell{"In CPU time", times(m.cpu / conversion.cpu)},
				cell{"Memory", mebibytes(m.memory)}, cell{"Target", verdict(times(allowed), m.wall <= allowed*conversion.wall)})
		}
		return nil
	}}
}
