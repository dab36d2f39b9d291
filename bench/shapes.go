package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// shape is a kind of input, and the commands that must take no more than its growth.
type shape struct {
	name string
	// small and large are sizes for the generators, which give about ten times the bytes.
	small, large int
	// commands name their inputs in braces. The first of each is the one whose growth counts.
	commands []string
}

var shapes = []shape{
	{"functions", 100_000, 1_000_000, []string{"convert {functions} --to sample-extbinary", "diff {functions} {functions}"}},
	{"deep", 3000, 9500, []string{"convert {deep} --to sample-extbinary", "show {deep} --function main"}},
	{"contexts", 1000, 3000, []string{"convert {contexts} --to sample-extbinary", "convert {contexts} --step nest --to sample-extbinary"}},
	{"targets", 50_000, 500_000, []string{"convert {targets} --to sample-extbinary"}},
	{"wide", 50_000, 500_000, []string{"convert {wide} --to sample-extbinary"}},
	{"hashes", 30_000, 300_000, []string{"diff {hashes} {hashes}", "convert {hashes} {one} --step supplement --to instr-indexed"}},
	{"counters", 30_000, 300_000, []string{"convert {counters} --to instr-indexed", "convert {counters} {functions} --step supplement --to instr-indexed"}},
	{"folded", 20_000, 200_000, []string{"convert {folded} --to folded"}},
	{"callgrind", 30_000, 300_000, []string{"convert {callgrind} --to symbolmap"}},
	{"autofdo-text", 100_000, 1_000_000, []string{"convert {autofdo} --to symbolmap"}},
	{"memprof-yaml", 5000, 50_000, []string{"convert {heap} --to memprof-yaml"}},
	{"orders", 20_000, 200_000, []string{"convert {functions} --to symbol-order", "convert {functions} --to call-graph-order"}},
	{"refresh", 2000, 20_000, []string{"convert {functions} --step refresh:new={functions.c} --to sample-extbinary",
		"convert {calls} --step refresh:new={calls.c} --to sample-extbinary"}},
}

type generator struct {
	io.Writer
	*rand.Rand
}

func (g generator) line(format string, args ...any) { fmt.Fprintf(g, format+"\n", args...) }

func (g generator) count() int { return 1 + g.IntN(100_000) }

func (g generator) function(i int) string { return fmt.Sprintf("_ZN2ns8function%dEv", i) }

// generators write the inputs. Those whose names end in .c are then compiled.
var generators = map[string]func(g generator, n int){
	"one": func(g generator, _ int) { g.line("f:10:1\n 1: 10") },
	"functions": func(g generator, n int) {
		for i := range n {
			g.line("%s:%d:%d\n 1: %d\n 2: %d %s:%d", g.function(i), 200_000+g.count(), g.count(), g.count(), g.count(), g.function(g.IntN(n)), g.count())
		}
	},
	"functions.c": func(g generator, n int) {
		g.line("int main(void) { return 0; }")
		for i := range n {
			g.line("int %s(int x) {\n  x++;\n\n  return x + %s(x);\n}", g.function(i), g.function(g.IntN(i+1)))
		}
	},
	"calls": func(g generator, n int) {
		g.line("main:%d:1", 10*n)
		for i := range n {
			g.line(" %d: 10 f%d:10", i+1, g.IntN(10))
		}
	},
	"calls.c": func(g generator, n int) {
		for i := range 10 {
			g.line("void f%d(void) {}", i)
		}
		g.line("int main(void) {")
		for range n {
			g.line("  f%d();", g.IntN(10))
		}
		g.line("}")
	},
	"deep": func(g generator, n int) {
		g.line("main:%d:1\n 1: 10", 10*n)
		for i := 1; i < n; i++ {
			g.line("%[1]s2: f%[2]d:%[3]d\n%[1]s 1: 10", strings.Repeat(" ", i), i, 10*(n-i))
		}
	},
	"contexts": func(g generator, n int) {
		var callers []byte
		for i := range n {
			g.line("[%sf%d]:20:1\n 1: 10\n 2: 10 f%d:10", callers, i, i+1)
			callers = fmt.Appendf(callers, "f%d:2 @ ", i)
		}
	},
	"targets": func(g generator, n int) {
		fmt.Fprint(g, "main:10:1\n 1: 10")
		for _, i := range g.Perm(n) {
			fmt.Fprintf(g, " f%d:%d", i, g.count())
		}
		g.line("")
	},
	"wide": func(g generator, n int) {
		g.line("main:%d:1", 10*n)
		for _, i := range g.Perm(n) {
			g.line(" %d.%d: f%d:10\n  1: 10", i%60_000, i/60_000, i%50)
		}
	},
	"hashes": func(g generator, n int) {
		g.line(":ir")
		for _, i := range g.Perm(n) {
			g.line("f\n%d\n2\n%d\n%d\n", i+1, g.count(), g.count())
		}
	},
	"counters": func(g generator, n int) {
		g.line(":ir")
		for _, i := range g.Perm(n) {
			g.line("%s\n%d\n2\n%d\n%d\n", g.function(i), i+1, g.count(), g.count())
		}
	},
	"folded": func(g generator, n int) {
		for range n {
			g.line("main;f%d;f%d;f%d;f%d %d", g.IntN(10), g.IntN(100), g.IntN(n), g.IntN(n), g.count())
		}
	},
	"callgrind": func(g generator, n int) {
		g.line("# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\npositions: instr line\nevents: Ir\n\nob=/app")
		for _, i := range g.Perm(n) {
			at := 0x1000 + 32*i
			g.line("fn=(%d) f%[1]d\n%#x 1 5\n+4 1 5\njump=5 %#x 2\n* 1\n+12 2 5", i+1, at, at+16)
		}
		g.line("\ntotals: %d", 15*n)
	},
	"autofdo": func(g generator, n int) {
		for _, entry := range []string{"%x-%x:%d", "", "%x->%x:%d"} {
			if entry == "" {
				g.line("0")
				continue
			}
			g.line("%d", n)
			for _, i := range g.Perm(n) {
				g.line(entry, 0x1000+32*i, 0x1010+32*i, g.count())
			}
		}
	},
	"heap": func(g generator, n int) {
		g.line("---\nHeapProfileRecords:")
		for i := range n {
			g.line("  - GUID: f%d\n    AllocSites:\n      - Callstack:", i)
			for _, function := range []int{i, g.IntN(n), g.IntN(100)} {
				g.line("          - { Function: f%d, LineOffset: %d, Column: 3, IsInlineFrame: false }", function, g.IntN(9))
			}
			g.line("        MemInfoBlock:\n          AllocCount: 1\n          TotalSize: %d", g.count())
		}
	},
}

func (l *lab) generate(name string, n int) (string, error) {
	path, err := l.derive(fmt.Sprintf("shape.%d.%s", n, name), func(path string) error {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		w := bufio.NewWriter(f)
		generators[name](generator{w, rand.New(rand.NewPCG(1, uint64(len(name))))}, n)
		return errors.Join(w.Flush(), f.Close())
	})
	if program, isSource := strings.CutSuffix(path, ".c"); isSource && err == nil {
		return l.deriveFrom(filepath.Base(program)+".exe", command{"clang-22", "-gline-tables-only", "-fdebug-info-for-profiling", path})
	}
	return path, err
}

var inputInBraces = regexp.MustCompile(`\{(.+)\}`)

// shapeCommand returns a command for one size, and the bytes of its first input.
func (l *lab) shapeCommand(text string, n int) (c command, size int64, err error) {
	c = command{l.profconv}
	for _, word := range strings.Fields(text) {
		if match := inputInBraces.FindStringSubmatch(word); match != nil {
			path, err := l.generate(match[1], n)
			if err != nil {
				return nil, 0, err
			}
			size = cmp.Or(size, sizeOf(path))
			word = strings.Replace(word, match[0], path, 1)
		}
		c = append(c, word)
	}
	if c[1] == "convert" {
		c = c.to(l.inWork("ours.out"))
	}
	return c, size, nil
}

func shapeBenchmarks() (all []benchmark) {
	for _, s := range shapes {
		all = append(all, benchmark{"growth", "growth." + s.name, false, nil, func(l *lab) (err error) {
			for _, text := range s.commands {
				err = errors.Join(err, l.growShape(s, text))
			}
			return err
		}})
	}
	return all
}

func (l *lab) growShape(s shape, text string) (err error) {
	var (
		commands [2]command
		sizes    [2]int64
	)
	for i, n := range []int{s.small, s.large} {
		if commands[i], sizes[i], err = l.shapeCommand(text, n); err != nil {
			return err
		}
	}
	m, err := l.inTurns(usualRepeats, commands[:]...)
	if err != nil {
		return err
	}
	const slack = 1.2
	factor := float64(sizes[1]) / float64(sizes[0])
	l.report.add("Growth by the shape of a profile", cell{"Job", "`" + text + "`"}, cell{"Input", times(factor)},
		cell{"Time", change(seconds, m[0].wall, m[1].wall)}, cell{"CPU time", change(seconds, m[0].cpu, m[1].cpu)},
		cell{"Memory", change(mebibytes, m[0].memory, m[1].memory)},
		cell{"Target", verdict(times(slack*factor), m[1].wall <= slack*factor*m[0].wall && m[1].memory <= slack*factor*m[0].memory)})
	return nil
}
