package pprof

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

// goProgram is testdata/pprof/hot. Addresses come from Go's disassembler.
type goProgram struct {
	*testing.T
	// stripped has neither symbols nor DWARF.
	whole, stripped string
	listing         string
	m               *symbolmap.Map
}

func buildHot(t *testing.T) *goProgram {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the test reads x86-64 code")
	}
	folder := t.TempDir()
	p := &goProgram{T: t, whole: filepath.Join(folder, "whole"), stripped: filepath.Join(folder, "stripped")}
	// One build id lets either stand for the other.
	testenv.Run(t, fixturePath("hot"), "go", "build", "-buildvcs=false", "-ldflags=-B 0x0123456789abcdef", "-o", p.whole)
	testenv.Run(t, fixturePath("hot"), "go", "build", "-buildvcs=false", "-ldflags=-B 0x0123456789abcdef -s -w", "-o", p.stripped)
	p.listing = string(testenv.Run(t, "", "go", "tool", "objdump", "-s", `^main\.|^runtime\.main$`, p.whole))
	return p
}

// find returns the address and the end of the first instruction in a function that matches a pattern.
func (p *goProgram) find(function, pattern string) (address, end uint64) {
	_, code, _ := strings.Cut(p.listing, "TEXT "+function+"(SB)")
	code, _, _ = strings.Cut(code, "TEXT ")
	match := regexp.MustCompile(`\t0x(\w+)\t+(\w+)\t+` + pattern).FindStringSubmatch(code)
	if match == nil {
		p.Fatalf("%s has no %s:\n%s", function, pattern, code)
	}
	address, _ = strconv.ParseUint(match[1], 16, 64)
	return address, address + uint64(len(match[2])/2)
}

// straightRuns splits a function after each instruction that always branches.
func (p *goProgram) straightRuns(function string) (runs []symbolmap.Range) {
	_, code, _ := strings.Cut(p.listing, "TEXT "+function+"(SB)")
	code, _, _ = strings.Cut(code, "TEXT ")
	first := p.at(function, "")
	for _, match := range regexp.MustCompile(`\t0x(\w+)\t+(\w+)\t+(CALL|JMP|RET)`).FindAllStringSubmatch(code, -1) {
		last, _ := strconv.ParseUint(match[1], 16, 64)
		runs, first = append(runs, symbolmap.Range{First: first, Last: last}), last+uint64(len(match[2])/2)
	}
	return runs
}

func (p *goProgram) at(function, pattern string) uint64 {
	address, _ := p.find(function, pattern)
	return address
}

func (p *goProgram) after(function, pattern string) uint64 {
	_, end := p.find(function, pattern)
	return end
}

func (p *goProgram) record(event string) *symbolmap.Binary {
	p.m = &symbolmap.Map{}
	p.m.Addresses.AddEvent(symbolmap.Event{Name: event, Counted: true})
	return p.m.Addresses.Binary(symbolmap.BinaryID{Origin: symbolmap.AddressZero})
}

func (p *goProgram) sample(b *symbolmap.Binary, n uint64, addresses ...uint64) {
	var stack symbolmap.Stack
	for _, address := range addresses {
		stack.Frames = append(stack.Frames, symbolmap.Address{Binary: b, Offset: address})
	}
	b.AddHit(addresses[0], n)
	p.m.Addresses.AddStack(stack, n)
}

func TestGoPrograms(t *testing.T) {
	p, edges := buildHot(t), edgeOracle(t)
	const fold, wrapper, indirect = "main.fold[go.shape.uint64]", "main.(*square).area", `CALL [A-Z0-9]+\s`
	inMain, inRuntime := p.after("main.main", "CALL main.run"), p.after("runtime.main", indirect)
	expectEdges := func(t *testing.T, want map[string]int) {
		t.Helper()
		expect(t, want, edges(newRun(t, "go", "", p.stripped).Encode(t, p.m)))
	}

	t.Run("frame pointers skip the caller of a leaf", func(t *testing.T) {
		b := p.record("cycles")
		p.sample(b, 50, p.at("main.mix", "IMULQ"), inMain)
		p.sample(b, 20, p.at(fold, "DIVQ"), inMain)
		p.sample(b, 10, p.at(wrapper, "DIVQ"), p.after("main.run", indirect), inMain)
		p.sample(b, 4, p.at(wrapper, ""), inMain)
		p.sample(b, 3, p.at("main.run", ""), inRuntime) // main.main is called indirectly, and has no sample
		expectEdges(t, map[string]int{
			"main.run 2 main.step": 50, "main.step 1 main.mix": 50, "main.run 4 " + fold: 20, "main.run 3 main.square.area": 10, "main.main 10 main.run": 4 + 3,
		})
	})

	t.Run("whole stacks stay", func(t *testing.T) {
		b := p.record("cycles")
		p.sample(b, 50, p.at("main.mix", "IMULQ"), p.after("main.run", "CALL main.mix"), inMain)
		p.sample(b, 9, p.at("main.mix", "IMULQ"), p.after("main.run", "XORQ")) // no call
		expectEdges(t, map[string]int{"main.run 2 main.step": 50, "main.step 1 main.mix": 50})
	})

	t.Run("time in the kernel counts for the interrupted function", func(t *testing.T) {
		b := p.record("cycles")
		kernel := p.m.Addresses.Binary(symbolmap.BinaryID{Path: objfile.KernelPath, Origin: symbolmap.KernelText})
		kernel.AddHit(8, 6)
		p.m.Addresses.AddStack(symbolmap.Stack{Frames: []symbolmap.Address{{Binary: kernel, Offset: 8}, {Binary: b, Offset: p.at(fold, "")}, {Binary: b, Offset: inMain}}}, 6)
		expectEdges(t, map[string]int{"main.run 4 " + fold: 6})
	})

	t.Run("branches", func(t *testing.T) {
		b := p.record("branches")
		for _, r := range p.straightRuns("main.run") {
			b.AddRange(r, 70)
		}
		b.AddRange(symbolmap.Range{First: p.at(wrapper, ""), Last: p.at(wrapper, "RET")}, 30)
		b.AddBranch(symbolmap.Branch{From: p.at("main.run", "CALL main.mix"), To: p.at("main.mix", "")}, 69)
		b.AddBranch(symbolmap.Branch{From: p.at("main.run", indirect), To: p.at(wrapper, "")}, 30)
		b.AddBranch(symbolmap.Branch{From: p.at("main.mix", "RET"), To: p.after("main.run", "CALL main.mix")}, 69)
		b.AddBranch(symbolmap.Branch{From: p.at("main.run", "JMP main.run"), To: p.at("main.run", "")}, 5) // after the stack grew
		expectEdges(t, map[string]int{"main.run 2 main.step": 70, "main.step 1 main.mix": 69, "main.run 3 main.square.area": 30})
	})

	t.Run("generic functions without their types", func(t *testing.T) {
		const elided = "main.fold[...]"
		b := p.record("cycles")
		p.sample(b, 20, p.at(fold, "DIVQ"), p.after("main.run", "CALL main.fold"), inMain)
		viewed := decode(t, newRun(t, "", "", p.whole).Encode(t, p.m))
		for _, f := range viewed.Function {
			if f.Name == fold {
				f.Name, f.SystemName = elided, elided
			}
		}
		for _, binary := range []string{p.whole, p.stripped} {
			run := newRun(t, "go", "", binary)
			expect(t, map[string]int{"main.run 4 " + fold: 20}, edges(run.Encode(t, run.Decode(t, encode(t, viewed)))))
		}
		viewed.Mapping = nil
		for _, l := range viewed.Location {
			l.Mapping, l.Address = nil, 0
		}
		run := newRun(t, "go", "", p.whole)
		expect(t, map[string]int{"main.run 4 " + fold: 20}, edges(run.Encode(t, run.Decode(t, encode(t, viewed)))))
		run = newRun(t, "go", "")
		run.Encode(t, run.Decode(t, encode(t, viewed)))
		expect(t, []string{"generic-names"}, run.Warnings())
	})

	t.Run("profiles that Go refuses", func(t *testing.T) { testRefusedProfiles(t, p, edges) })
}

func testRefusedProfiles(t *testing.T, p *goProgram, edges func([]byte) map[string]int) {
	path := filepath.Join(t.TempDir(), "cpu")
	testenv.Run(t, "", p.whole, "20000000", path, os.DevNull)
	original := decode(t, testenv.ReadFile(t, path))
	// Addresses know nothing of preemption, nor of signals.
	original.FilterSamplesByName(regexp.MustCompile(`^main\.run$`), regexp.MustCompile(`^runtime\.[^m]`), nil, nil)
	want := edges(encode(t, original))
	if want["main.step 1 main.mix"] == 0 {
		t.Fatalf("the runtime's profile lacks the hot edge: %v", want)
	}
	dropStartLines := func(p *profile.Profile) {
		for _, f := range p.Function {
			f.StartLine = 0
		}
	}
	for name, spoil := range map[string]func(*profile.Profile){
		"sample type":    func(p *profile.Profile) { p.SampleType[0].Type, p.SampleType[1].Type = "cycles_sample", "cycles_event" },
		"no start lines": dropStartLines,
		"only lines": func(p *profile.Profile) {
			dropStartLines(p)
			p.Mapping = nil
			for _, l := range p.Location {
				l.Mapping, l.Address = nil, 0
			}
		},
		"only addresses": func(p *profile.Profile) {
			p.Function = nil
			for _, l := range p.Location {
				l.Line = nil
			}
		},
	} {
		spoiled := original.Copy()
		spoil(spoiled)
		for _, binary := range []string{p.whole, p.stripped} {
			t.Run(name+" with "+filepath.Base(binary), func(t *testing.T) {
				run := newRun(t, "go", "", binary)
				expect(t, want, edges(run.Encode(t, run.Decode(t, encode(t, spoiled)))))
			})
		}
	}
}

func TestMissingStartLinesAskForTheBinary(t *testing.T) {
	p := profileOf("3 f@0:12 g@0:20")
	p.Location[0].Address = 0
	data := encode(t, p)
	run := newRun(t, "", "")
	_, err := run.Read(plugintest.Input("old", data))
	expectError(t, err, "give the program with --binary")
	run.Inspecting = true
	expectSamples(t, "f:3:0\n 12: 3\ng:0:0\n 20: 0 f:3\n", run.Decode(t, data))
	expect(t, []string{"no-start-lines"}, run.Warnings())
	_, err = newRun(t, "go", "", fixturePath("calls")).Read(plugintest.Input("old", data))
	expectError(t, err, "none of its functions")
	expectSamples(t, "leaf:3:0\n 1: 3\nwork:0:0\n 3: twice:0\n  1: 0 leaf:3\n",
		newRun(t, "", "", fixturePath("calls")).Decode(t, encode(t, profileOf("3 leaf@0:5 twice@0:9,work@0:15"))))
}
