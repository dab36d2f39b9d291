package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func heapWorkshop(t *testing.T) workshop {
	w := newWorkshop(t)
	if err := os.CopyFS(w.dir, os.DirFS(testenv.Path("testdata", "heap"))); err != nil {
		t.Fatal(err)
	}
	return w
}

// heapSites returns a line for each figure of the summary and each site of each record, as llvm-profdata 22 reads a file.
func (w workshop) heapSites(path string) (sites []string) {
	testenv.Need(w, "llvm-profdata-22")
	guid := ""
	for line := range strings.Lines(w.run("llvm-profdata-22 show --memory %s", path)) {
		switch line = strings.TrimRight(line, "\n"); {
		case strings.HasPrefix(line, "  - GUID:"):
			guid = line
		case strings.HasPrefix(line, "      - "), strings.HasPrefix(line, "#"):
			sites = append(sites, guid+line)
		case strings.HasPrefix(line, "        "):
			sites[len(sites)-1] += line
		}
	}
	slices.Sort(sites)
	return sites
}

func TestHeapSectionsHoldWhatThePeersDo(t *testing.T) {
	t.Parallel()
	w := heapWorkshop(t)
	for peer, flags := range map[string]string{
		"version2": "--memprof-version=2", "version3": "", "version4": "--memprof-version=4", "full": "--memprof-full-schema",
	} {
		want := w.heapSites(peer + ".profdata")
		for _, input := range []string{"one-22.memprofraw --profiled-binary app-22", peer + ".profdata"} {
			w.run("profconv llvm-profdata merge %s %s -o ours.profdata", flags, input)
			if got := w.heapSites("ours.profdata"); !slices.Equal(got, want) || len(want) < 40 {
				t.Errorf("%s from %s has\n%s\nand the peer's\n%s", peer, input, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

func TestShowMemoryPrintsWhatThePeerDoes(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "llvm-profdata-22")
	w := heapWorkshop(t)
	for _, arguments := range []string{
		"version2.profdata", "version3.profdata", "version4.profdata", "full.profdata", "static.profdata",
		"version3.profdata --memprof-ave-lifetime-cold-threshold=0 --memprof-use-hot-hints --memprof-min-ave-lifetime-access-density-hot-threshold=5",
		"one-19.memprofraw --profiled-binary app-19", "two-22.memprofraw --profiled-binary app-22",
	} {
		if got, want := w.run("profconv llvm-profdata show --memory %s", arguments), w.run("llvm-profdata-22 show --memory %s", arguments); got != want {
			t.Errorf("%s gives\n%s\nand the peer\n%s", arguments, got, want)
		}
	}
}

// Cold takes 200 s by default. With no least lifetime it depends only on the accesses, which the program decides.
func TestClangMakesTheSameOfOurHeapProfile(t *testing.T) {
	t.Parallel()
	for _, release := range []int{19, 22} {
		clang, peer := fmt.Sprint("clang++-", release), fmt.Sprint("llvm-profdata-", release)
		testenv.Need(t, clang, peer)
		w := heapWorkshop(t)
		w.run("%s merge one-%d.memprofraw --profiled-binary app-%[2]d -o peer.profdata", peer, release)
		toIR := func(profile string) string {
			return w.run("%s -O1 -g -fdebug-info-for-profiling -fmemory-profile-use=%s -mllvm -memprof-ave-lifetime-cold-threshold=0 -S -emit-llvm app.cpp -o -", clang, profile)
		}
		want := toIR("peer.profdata")
		if !strings.Contains(want, `"memprof"="cold"`) || !strings.Contains(want, `!"cold"`) || !strings.Contains(want, `!"notcold"`) {
			t.Fatalf("%s marks too little with the peer's profile:\n%s", clang, want)
		}
		for _, options := range []string{"", ":heap-version=2", ":heap-version=3,all-heap-fields"} {
			w.run("profconv convert one-%d.memprofraw --binary app-%[1]d --for clang-%[1]d --to instr-indexed%s -o ours.profdata", release, options)
			if got := toIR("ours.profdata"); got != want {
				t.Errorf("with %q, %s gives\n%s\nand with the peer's profile\n%s", options, clang, got, want)
			}
		}
	}
}

func TestHeapManualRuns(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang++-22")
	w := newWorkshop(t)
	source := func(name string) string { return string(testenv.ReadFile(t, testenv.Path("testdata", "heap", name))) }
	w.write("app.cpp", source("app.cpp")+source("pool.cpp"))
	clang, _ := exec.LookPath("clang++-22")
	w.run("mkdir bin")
	w.run("ln -s %s bin/clang++", clang)
	// Two runs allocate 3+3 and 9+4 blocks.
	if out := w.follow(w.fenced("heap.md", "sh")[0]); !strings.Contains(out, "bytes in 19 allocations") || !strings.Contains(out, "pooled(int):0:") {
		t.Errorf("the recipe gives\n%s", out)
	}
}
