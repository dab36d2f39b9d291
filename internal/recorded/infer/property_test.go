package infer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// author writes a random program whose samples are exactly its counts.
type author struct {
	*rapid.T
	text, callees strings.Builder
	want          map[string]uint64
}

func (a *author) label(count uint64) string {
	name := fmt.Sprintf("l%d", len(a.want))
	a.want[name] = count
	return name
}

func (a *author) statement(count uint64, depth int) {
	fmt.Fprintf(&a.text, "%s: @%d op*%d ", a.label(count), count, rapid.IntRange(4, 12).Draw(a.T, "size"))
	if depth == 0 {
		return
	}
	switch rapid.IntRange(0, 3).Draw(a.T, "kind") {
	case 0:
		taken := count * rapid.Uint64Range(0, 4).Draw(a.T, "quarters") / 4
		other, end := a.label(taken), a.label(count)
		fmt.Fprintf(&a.text, "if>%s ", other)
		a.statement(count-taken, depth-1)
		fmt.Fprintf(&a.text, "jump>%s %s: ", end, other)
		a.statement(taken, depth-1)
		fmt.Fprintf(&a.text, "%s: ", end)
	case 1:
		turns := count * rapid.Uint64Range(2, 30).Draw(a.T, "turns")
		head := a.label(turns)
		fmt.Fprintf(&a.text, "%s: ", head)
		a.statement(turns, depth-1)
		fmt.Fprintf(&a.text, "if>%s ", head)
	case 2:
		callee := "F" + a.label(count)
		fmt.Fprintf(&a.text, "call>%s ", callee)
		fmt.Fprintf(&a.callees, "%s: %s: @%d op*10 ret ", callee, callee[1:], count)
	}
	a.statement(count, depth-1)
}

func drawProgram(t *rapid.T) (*sketch, map[string]uint64) {
	a := author{T: t, want: map[string]uint64{}}
	a.statement(rapid.Uint64Range(10, 10000).Draw(t, "entries"), 4)
	arch := rapid.SampledFrom([]objfile.Arch{objfile.AMD64, objfile.ARM64}).Draw(t, "arch")
	return assemble(arch, "MAIN: "+a.text.String()+" ret "+a.callees.String()+" OTHER: @1 ret"), a.want
}

func TestFaultlessSamplesGiveTheTrueCounts(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		s, want := drawProgram(t)
		e := s.estimate(t, 1)
		for label, n := range want {
			wantNear(t, label, e.at(label), float64(n), 0.1*float64(n)+0.5)
		}
	})
}

func TestOrderThreadsAndWeightChangeNothing(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		s, _ := drawProgram(t)
		for i := range s.hits {
			s.hits[i].Count = 1 + s.hits[i].Count*uint64(i%7)/50
		}
		want := s.estimate(t, 1)
		slices.Reverse(s.hits)
		if diff := cmp.Diff(want, s.estimate(t, 4), cmp.AllowUnexported(estimate{})); diff != "" {
			t.Fatal(diff)
		}
		const weight = 1000
		for i := range s.hits {
			s.hits[i].Count *= weight
		}
		weighted := s.estimate(t, 1)
		for label := range s.labels {
			wantNear(t, label, weighted.at(label)/weight, want.at(label), 1.0/countScale)
		}
	})
}

// A function of random branches has no small separators, so its network would take cubic time.
func TestTangledFunctionGetsAverages(t *testing.T) {
	const blocks = 5000
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range blocks {
		fmt.Fprintf(&text, "l%d: @%d op @0 if>l%d ", i, i%5, random.IntN(blocks))
	}
	e := assemble(objfile.AMD64, "F: "+text.String()+"call>G ret G: @1 op ret").estimate(t, 1)
	for _, i := range []int{1, 2503, 4999} {
		wantNear(t, "a block", e.at(fmt.Sprint("l", i)), float64(i%5)/2, 0)
	}
}

// The usual huge function is a long row of checks that share a few exits.
func TestHugeFunctionTakesLinearWork(t *testing.T) {
	var text strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&text, "if>l%d if>fail%d op l%d: ", i, i%3, i)
	}
	s := assemble(objfile.AMD64, "F: @1 "+text.String()+"ret @0 fail0: op fail1: op fail2: ret")
	g := new(builder).build(&s.Program, s.Functions[0], s.hits, 1)
	if g.start(nil, newCosts(nil)); g.network == nil || len(g.network.meshes) > 4*len(g.arcs) {
		t.Fatalf("%d arcs take more than linear work", len(g.arcs))
	}
}

func TestHugeCountsSaturate(t *testing.T) {
	s := assemble(objfile.AMD64, fmt.Sprintf("F: @%d op*3 ret G: @1 ret", uint64(math.MaxUint64)))
	if got := s.estimate(t, 1).ranges[0].Count; got != math.MaxUint64 {
		t.Errorf("the count is %d", got)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := assemble(objfile.AMD64, "F: @1 ret")
	if _, err := Estimate(ctx, 1, s.Program, s.hits, slices.Values(s.stacks)); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

// checkAnyCode takes bytes as two functions and their tables. What has a sample must get a count, and none may run wild.
func checkAnyCode(t failer, arch objfile.Arch, code []byte, seed uint64) {
	half := len(code) / 2
	s := sketch{Program: Program{arch: arch, data: func(uint64) []byte { return code }, Functions: []Function{
		{"F", origin, []Part{{origin, code[:half]}}},
		{"G", origin + uint64(half), []Part{{origin + uint64(half), code[half:]}}},
	}}}
	random, total := rand.New(rand.NewPCG(seed, 0)), uint64(0)
	for range len(code) / 4 {
		hit := counts.Hit{Address: origin + random.Uint64N(uint64(len(code))), Count: 1 << random.IntN(1+int(seed%24))}
		s.hits, total = append(s.hits, hit), total+hit.Count
		s.stacks = append(s.stacks, counts.Stack{Frames: []uint64{hit.Address, origin + random.Uint64N(uint64(len(code)))}, Count: hit.Count})
	}
	e := s.estimate(t, 2)
	for _, r := range e.ranges {
		// One instruction may stand for a stretch of four, and callers and callees raise each other a little.
		if r.Count > 8*countScale*(total+1) {
			t.Errorf("%d samples give a count of %d", total, r.Count)
		}
	}
	const longest = 15
	for _, hit := range s.hits {
		if !slices.ContainsFunc(e.ranges, func(r counts.Range) bool { return r.First <= hit.Address && hit.Address < r.Last+longest }) {
			t.Errorf("the sample at %#x is lost", hit.Address)
		}
	}
}

func TestRandomCode(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		for seed := range uint64(500) {
			code := make([]byte, random.IntN(400))
			for i := range code {
				code[i] = byte(random.Uint32())
			}
			checkAnyCode(t, arch, code, seed)
		}
	})
}

func FuzzEstimate(f *testing.F) {
	for _, arch := range []objfile.Arch{objfile.AMD64, objfile.ARM64} {
		code := assemble(arch, "F: op a: if>b call>F call* jump>a b: jump* nop op ret").Functions[0].Parts[0].Code
		f.Add(slices.Concat(code, code), arch == objfile.ARM64, uint64(5))
	}
	f.Fuzz(func(t *testing.T, code []byte, arm bool, seed uint64) {
		checkAnyCode(t, map[bool]objfile.Arch{false: objfile.AMD64, true: objfile.ARM64}[arm], code, seed)
	})
}

// Go fuses a product with a sum on AArch64 and not on x86-64, and the two round differently.
func TestNoFusedArithmetic(t *testing.T) {
	testenv.Need(t, "go")
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-S", ".")
	build.Env = append(build.Environ(), "GOOS=linux", "GOARCH=arm64")
	listing, err := build.CombinedOutput()
	if err != nil || !strings.Contains(string(listing), "FMULD") {
		t.Fatalf("there is no listing: %v\n%.1000s", err, listing)
	}
	for _, line := range regexp.MustCompile(`.*\tFN?M(ADD|SUB)D.*`).FindAll(listing, -1) {
		t.Errorf("use mul: %s", line)
	}
}
