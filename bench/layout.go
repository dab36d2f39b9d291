package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
)

const (
	llvmBolt  = "llvm-bolt-22"
	perf2bolt = "perf2bolt-22"
)

// layoutFlags make one build that suits every way to lay it out.
var layoutFlags = []string{"-fdebug-info-for-profiling", "-ffunction-sections", "-fbasic-block-address-map", "-Wl,--emit-relocs"}

// subject is a workload, its inputs, and the period of its branch stacks.
type subject struct{ name, train, ref, period string }

func layoutBenchmarks() []benchmark {
	js, json := subject{"js", "train.js", "ref.js", "9973"}, subject{"json", "train", "ref", "10007"}
	var all []benchmark
	for _, s := range []subject{js, json, {"pack", "train", "ref", "10007"}} {
		all = append(all, benchmark{"layout", s.name + ".layout", false, nil, func(l *lab) error { return l.compareLayouts(s) }})
	}
	for _, s := range []subject{js, json} {
		all = append(all, benchmark{"layout", s.name + ".stages", false, nil, func(l *lab) error { return l.stages(s) }})
	}
	return append(all,
		benchmark{"layout", "big.bolt", false, []string{"big-line"}, racing("big.bolt", target{timesFaster: 25, memoryShare: 0.2}, usualRepeats, (*lab).boltRace)},
		benchmark{"layout", "big.propeller", false, nil, (*lab).propellerCost})
}

// original is a build that is to be laid out, and its branch stacks.
type original struct {
	*lab
	subject
	flags            []string
	binary, branches string
}

func (l *lab) newOriginal(s subject, name string, flags []string) (o original, err error) {
	o = original{lab: l, subject: s, flags: flags}
	if o.binary, err = l.build(s.name, name, flags...); err != nil {
		return o, err
	}
	o.branches, err = l.derive(name+".lbr.data", func(path string) error {
		_, err := l.output(l.branchrec("-c", s.period, "-o", path, "--", o.binary, s.train))
		return err
	})
	return o, err
}

// digest names what is derived from files after their content, so that it is made again only when that changes.
func digest(words []string, files ...string) (string, error) {
	sum := sha256.New()
	fmt.Fprint(sum, words)
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		sum.Write(content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8]), nil
}

// bolted rewrites the original with the profile that a command makes.
func (o original) bolted(makeProfile command, flags ...string) (string, error) {
	profile := o.inWork("applied.bolt")
	if err := o.quietly(makeProfile.to(profile)); err != nil {
		return "", err
	}
	name, err := digest(flags, profile, o.binary)
	if err != nil {
		return "", err
	}
	rewrite := command{llvmBolt, o.binary, "--reorder-blocks=ext-tsp", "--reorder-functions=cdsort", "--split-functions", "--split-all-cold"}
	return o.derive(o.name+".bolt."+name, func(path string) error { return o.quietly(rewrite.with(flags...).with(profile).to(path)) })
}

func (l *lab) quietly(c command) error {
	_, err := l.stream(c, nil)
	return err
}

func (o original) byBOLT(recording string) (string, error) {
	return o.bolted(o.convert("--binary", o.binary, recording, "--to", "bolt"), "--pa", "-p")
}

// rebuilt builds the original again, with more flags that name the files.
func (o original) rebuilt(flags []string, files ...string) (string, error) {
	flags = slices.Concat(o.flags, flags, []string{"-Wl,--fatal-warnings"})
	name, err := digest(flags, files...)
	if err != nil {
		return "", err
	}
	return o.build(o.name, o.name+"."+name, flags...)
}

func (o original) byPropeller(recording string) (string, error) {
	clusters, order := o.inWork("clusters.txt"), o.inWork("order.txt")
	if err := o.do(o.convert("--binary", o.binary, recording, "--to", "propeller-clusters:order="+order).to(clusters)); err != nil {
		return "", err
	}
	return o.rebuilt([]string{"-fbasic-block-sections=list=" + clusters, "-Wl,--symbol-ordering-file=" + order}, clusters, order)
}

// byLinker takes the kind symbol or call-graph.
func (o original) byLinker(kind string) (string, error) {
	order := o.inWork("order.txt")
	if err := o.do(o.convert("--binary", o.binary, o.branches, "--to", kind+"-order").to(order)); err != nil {
		return "", err
	}
	return o.rebuilt([]string{"-Wl,--" + kind + "-ordering-file=" + order}, order)
}

// way is one way to lay a program out. judge may be nil, and sees the figures of all ways by name.
type way struct {
	name  string
	build func() (string, error)
	judge func(own figures, all map[string]figures) string
}

func (l *lab) compareLayouts(s subject) error {
	o, err := l.newOriginal(s, s.name+".layout", layoutFlags)
	if err != nil {
		return err
	}
	timer, err := l.derive(s.name+".layout.ip.data", func(path string) error {
		return l.quietly(command{"perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", "50000", "-o", path, "--", o.binary, s.train})
	})
	if err != nil {
		return err
	}
	const plain, peer, timerPeer = "as compiled", "BOLT, perf2bolt", "BOLT, perf2bolt --ba, plain samples"
	likePeer := func(own figures, all map[string]figures) string {
		return verdict("1.02× perf2bolt's", float64(own.taken) <= 1.02*float64(all[peer].taken))
	}
	fewPages := func(own figures, _ map[string]figures) string {
		if s.name != "js" {
			return ""
		}
		return verdict("36 pages", own.pages <= 36)
	}
	return o.try("Code layout", []way{
		{plain, func() (string, error) { return o.binary, nil }, nil},
		{peer, func() (string, error) { return o.bolted(command{perf2bolt, o.binary, "-p", o.branches}, "--data") }, nil},
		{"BOLT", func() (string, error) { return o.byBOLT(o.branches) }, likePeer},
		{timerPeer, func() (string, error) { return o.bolted(command{perf2bolt, o.binary, "--ba", "-p", timer}, "--data") }, nil},
		{"BOLT, plain samples", func() (string, error) { return o.byBOLT(timer) }, func(own figures, all map[string]figures) string {
			if s.name == "js" {
				return verdict("15% below perf2bolt's", float64(own.taken) <= 0.85*float64(all[timerPeer].taken))
			}
			return verdict("below perf2bolt's", own.taken < all[timerPeer].taken)
		}},
		{"Propeller", func() (string, error) { return o.byPropeller(o.branches) }, func(own figures, all map[string]figures) string {
			if s.name == "js" {
				return likePeer(own, all) + "; " + verdict("half the pages", 2*own.pages <= all[plain].pages)
			}
			return likePeer(own, all)
		}},
		{"Propeller, plain samples", func() (string, error) { return o.byPropeller(timer) }, nil},
		{"symbol order", func() (string, error) { return o.byLinker("symbol") }, fewPages},
		{"call graph order", func() (string, error) { return o.byLinker("call-graph") }, fewPages},
	})
}

// stages follows the guide: a profile for the compiler, and then a layout from a recording of that build.
func (l *lab) stages(s subject) error {
	first, err := l.newOriginal(s, s.name+".layout", layoutFlags)
	if err != nil {
		return err
	}
	profile := l.inWork(s.name + ".stage.prof")
	if err := l.do(l.convert("--binary", first.binary, first.branches).to(profile)); err != nil {
		return err
	}
	name, err := digest(layoutFlags, profile)
	if err != nil {
		return err
	}
	second, err := l.newOriginal(s, s.name+".stage."+name, append(slices.Clone(layoutFlags), "-fprofile-sample-use="+profile))
	if err != nil {
		return err
	}
	return first.try("The compiler's profile, then layout", []way{
		{"as compiled", func() (string, error) { return first.binary, nil }, nil},
		{"with a sample profile", func() (string, error) { return second.binary, nil }, nil},
		{"then BOLT", func() (string, error) { return second.byBOLT(second.branches) }, nil},
		{"then Propeller", func() (string, error) { return second.byPropeller(second.branches) }, nil},
	})
}

// try builds each way, of which the first is the original. It counts on the training input, and times on the other.
func (o original) try(title string, ways []way) error {
	const repeats = 11
	builds, all := make([]string, len(ways)), map[string]figures{}
	for i, w := range ways {
		var err error
		if builds[i], err = w.build(); err != nil {
			return err
		}
		if all[w.name], err = o.count(builds[i], o.train, all[ways[0].name]); err != nil {
			return err
		}
	}
	runs, err := o.timeInTurns(builds, o.ref, o.repeatsOr(repeats))
	if err != nil {
		return err
	}
	for i, w := range ways {
		own, pages, judgement := all[w.name], "", ""
		if own.pages > 0 {
			pages = fmt.Sprint(own.pages)
		}
		if w.judge != nil {
			judgement = w.judge(own, all)
		}
		o.report.add(title, cell{"Program", o.name}, cell{"Layout", w.name},
			cell{"Taken branches", fmt.Sprintf("%.1f million", float64(own.taken)/1e6)}, cell{"Hot pages", pages},
			cell{"Speed-up", speedupOf(runs[builds[0]], runs[builds[i]]).String()}, cell{"Target", judgement})
	}
	return nil
}

func (l *lab) boltRace() (race, error) {
	binary, recording := l.inCorpus("big.line"), l.inCorpus("big.line.lbr.data")
	return race{
		ours: l.convert("--binary", binary, recording, "--to", "bolt"), peer: command{perf2bolt, binary, "-p", recording}, input: recording,
		agree: func(l *lab, ours, peer string) (string, error) {
			converted := l.inWork("ours.fdata")
			if err := l.quietly(command{perf2bolt, binary, "--pa", "-p", ours}.to(converted)); err != nil {
				return "", err
			}
			return nearlySameEdges(converted, peer)
		},
	}, nil
}

// nearlySameEdges compares two of BOLT's own profiles, whose lines end in a count.
func nearlySameEdges(ours, peer string) (string, error) {
	var counts [2]map[string]float64
	var total, common float64
	for i, path := range []string{ours, peer} {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		counts[i] = map[string]float64{}
		for line := range strings.Lines(string(text)) {
			var n float64
			last := strings.LastIndexByte(line, ' ') + 1
			if _, err := fmt.Sscan(line[last:], &n); err != nil {
				return "", fmt.Errorf("%s: %q: %w", path, line, err)
			}
			counts[i][line[:last]], total = counts[i][line[:last]]+n, total+n
		}
	}
	for edge, n := range counts[0] {
		common += 2 * min(n, counts[1][edge])
	}
	if common <= 0.99*total {
		return "", fmt.Errorf("only %.0f of %.0f counts are on the same edges", common, total)
	}
	return fmt.Sprintf("%.2f%% similar", 100*common/total), nil
}

// propellerCost has no peer, so it stands beside the conversion of the same recording to a sample profile.
func (l *lab) propellerCost() error {
	o, err := l.newOriginal(subject{name: "big", train: "train", period: "97"}, "big.layout", layoutFlags)
	if err != nil {
		return err
	}
	samples := l.convert("--binary", o.binary, o.branches)
	r := race{ours: samples.with("--to", "propeller-clusters:order="+l.inWork("order.txt")), peer: samples.with("--to", "sample-extbinary"), input: o.branches,
		agree: func(*lab, string, string) (string, error) { return "", nil }}
	s, err := r.run(l, l.repeatsOr(usualRepeats), l.repeatsOr(usualRepeats))
	if err != nil {
		return err
	}
	l.report.add("Propeller beside a sample conversion", cell{"Program", o.name}, cell{"Propeller", seconds(s.ours.wall)}, cell{"Samples", seconds(s.peer.wall)},
		cell{"Times as long", times(s.ours.wall / s.peer.wall)}, cell{"In CPU time", times(s.ours.cpu / s.peer.cpu)},
		cell{"Memory", mebibytes(s.ours.memory)}, cell{"Target", verdict("at most 3×", s.ours.wall <= 3*s.peer.wall)})
	return nil
}
