package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

func testLab(t *testing.T) *lab {
	return &lab{settings: settings{corpus: t.TempDir(), work: t.TempDir()}, ctx: t.Context()}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestChoose(t *testing.T) {
	all := []benchmark{{group: "g", name: "a", quick: true}, {group: "g", name: "b"}, {group: "h", name: "c"}, realBinaryBenchmark()}
	for _, test := range []struct {
		words  string
		binary bool
		want   string
	}{
		{"", false, "a"}, {"c g", false, "a b c"}, {"all", false, "a b c"}, {"", true, "real"}, {"b", true, "b real"},
		{"real", false, ""}, {"a typo", false, ""},
	} {
		chosen, err := choose(all, strings.Fields(test.words), test.binary)
		var names []string
		for _, b := range chosen {
			names = append(names, b.name)
		}
		if got := strings.Join(names, " "); got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%+v gives %q, %v", test, got, err)
		}
	}
}

func TestRaceFailsUnlessOutputsAgree(t *testing.T) {
	testenv.Need(t, "time", "sort", "cat", "true")
	l, input := testLab(t), write(t, "b\na\n")
	r := race{ours: command{"sort", input}, peer: command{"sort", input}, input: input, agree: sameBytes}
	if s, err := r.run(l, 2, 1); err != nil || s.inputBytes != 4 || s.ours.memory <= 0 || s.peer.wall <= 0 {
		t.Fatalf("got %+v, %v", s, err)
	}
	for _, ours := range []command{{"true"}, {"sort", "-r", input}, {"sort", "absent"}} {
		r.ours = ours
		if _, err := r.run(l, 1, 1); err == nil {
			t.Errorf("%q passes for the peer", ours)
		}
	}
}

func TestAgreements(t *testing.T) {
	testenv.Need(t, profdata)
	const samples = "f:1000:1\n 1: 600\n 2: 400\n"
	const counters = ":ir\nf\n1\n2\n5\n6\n# Num Value Kinds:\n1\n1\n1\n2\n8:3\n16:3\n"
	fullSite := func(count int) string {
		text := strings.Replace(counters, "2\n8:3\n16:3\n", "255\n", 1)
		for value := range 255 {
			text += fmt.Sprintf("%d:%d\n", value, count)
		}
		return text
	}
	for name, test := range map[string]struct {
		agree      agreement
		ours, peer string
		want       bool
	}{
		"lines in another order":  {sameSamples, "f:1000:1\n 2: 400\n 1: 600\n", samples, true},
		"one count more":          {sameSamples, "f:1000:1\n 1: 601\n 2: 400\n", samples, false},
		"one function more":       {sameSamples, samples + "g:1:0\n 1: 1\n", samples, false},
		"nearly the same":         {nearlySameSamples, "f:1000:1\n 1: 601\n 2: 399\n", samples, true},
		"two in a hundred moved":  {nearlySameSamples, "f:1000:1\n 1: 620\n 2: 380\n", samples, false},
		"values in another order": {sameCounters, strings.Replace(counters, "8:3\n16:3", "16:3\n8:3", 1), counters, true},
		"a full site, heavier":    {sameCounters, fullSite(3), fullSite(2), true},
		"a full site, lighter":    {sameCounters, fullSite(1), fullSite(2), false},
		"counters swapped":        {sameCounters, strings.Replace(counters, "5\n6", "6\n5", 1), counters, false},
		"another value":           {sameCounters, strings.Replace(counters, "8:3", "8:4", 1), counters, false},
	} {
		if how, err := test.agree(testLab(t), write(t, test.ours), write(t, test.peer)); (err == nil) != test.want {
			t.Errorf("%s: got %q, %v", name, how, err)
		}
	}
}

func TestJudge(t *testing.T) {
	s := standings{ours: measurement{wall: 1, memory: 60}, peer: measurement{wall: 15, memory: 100}}
	for goal, want := range map[target]string{
		{timesFaster: 10, memoryShare: 0.5}: "10× faster: met; 0.5× the memory: **missed**",
		{timesFaster: 20, memory: 100}:      "20× faster: **missed**; 100 MiB: met",
	} {
		if got := goal.judge(s); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSpeedup(t *testing.T) {
	got := speedupOf([]float64{12, 12, 12, 12, 10}, []float64{12, 3, 6, 4, 2})
	if want := (speedup{low: 2, median: 3, high: 4, best: 5}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if judgement := got.against(speedup{low: 4.5, median: 5}); !strings.Contains(judgement, "missed") {
		t.Errorf("a clearly slower build gets %q", judgement)
	}
}

func TestBuildsMustPrintTheSame(t *testing.T) {
	testenv.Need(t, "cat", "sort", "uniq")
	l, input := testLab(t), write(t, "b\na\n")
	if runs, err := l.timeInTurns([]string{"cat", "uniq", "cat"}, input, 3); err != nil || len(runs["cat"]) != 3 || len(runs["uniq"]) != 3 {
		t.Errorf("got %v, %v", runs, err)
	}
	if _, err := l.timeInTurns([]string{"cat", "sort"}, input, 1); err == nil {
		t.Error("different outputs pass")
	}
}

func TestSampledOffsets(t *testing.T) {
	const script = `PERF_RECORD_MMAP2 7/7: [0x5000(0x2000) @ 0x1000 fe:00 1 0]: r-xp /x/js.line
PERF_RECORD_MMAP2 7/7: [0x9000(0x2000) @ 0 fe:00 2 0]: r-xp /lib/libc.so.6
     5010
     9010
     6fff
`
	if got := sampledOffsets(script, "js.line"); !slices.Equal(got, []uint64{0x1010, 0x2fff}) {
		t.Errorf("got %x", got)
	}
}

func TestLargestUnsampled(t *testing.T) {
	if got := largestUnsampled("f:70:1\n 1: 70\na:b:20:0\n 1: h:20\ng:10:0\n", "f:3:0\n 1: 3\ng:0:0\n"); got != 20 {
		t.Errorf("got %g", got)
	}
}

func TestSpreadCounts(t *testing.T) {
	const listing = `0000000000001000 <f>:
    1000:      	pushq	%rbx
    1001:      	callq	0x1010 <g>
    1006:      	jmpq	*0x20(%rip)    # 0x4000 <table>

0000000000001010 <g>:
    1010:      	retq
`
	counts := newSpans(&objfile.File{})
	if err := spreadCounts(strings.NewReader(listing), counts); err != nil {
		t.Fatal(err)
	}
	call := counts.branches[[2]uint64{0x1001, 0x1010}]
	if len(counts.ranges) != 2 || len(counts.branches) != 1 || call == 0 || counts.ranges[[2]uint64{0x1000, 0x1001}] != call {
		t.Errorf("got %x", counts)
	}
}
