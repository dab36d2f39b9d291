package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

const (
	withoutValues    = instrumentIR + " -mllvm -disable-vp"
	throughDebugInfo = " -g -mllvm -profile-correlate=debug-info"
	throughSections  = " -mllvm -profile-correlate=binary"
)

var appModules = []string{"app", "libone.so", "libtwo.so"}

// buildApp builds a program and two libraries in a directory, each with its own flags, and records a run in FOLDER.profraw.
func (w workshop) buildApp(folder string, flags ...string) {
	w.Helper()
	w.run("mkdir %s", folder)
	const clang = "clang-22 -O1 -Wl,--build-id"
	w.run("%s %s -shared -fPIC -DNAME=one library.c -o %s/libone.so", clang, flags[1%len(flags)], folder)
	w.run("%s %s -shared -fPIC -DNAME=two library.c -o %s/libtwo.so", clang, flags[2%len(flags)], folder)
	w.run("%s %s app.c -L%s -lone -ltwo -Wl,-rpath,$ORIGIN -o %[3]s/app", clang, flags[0], folder)
	w.record(folder+".profraw", folder+"/app")
}

func (w workshop) buildID(name string) string {
	f, err := objfile.Open(w.path(name))
	if err != nil {
		w.Fatal(err)
	}
	defer f.Close()
	return f.BuildID
}

func binariesIn(folder string) string {
	return "--binary " + folder + "/" + strings.Join(appModules, " --binary "+folder+"/")
}

// counts returns the text of a conversion that must give no warning.
func (w workshop) counts(format string, args ...any) string {
	w.Helper()
	return w.run("profconv merge --strict --to instr-text -o - "+format, args...)
}

func (w workshop) peerCounts(profiles string) string {
	w.Helper()
	return w.run("llvm-profdata-22 merge --text -o - %s", profiles)
}

func TestLibrariesAreCorrelatedThroughEachLookUp(t *testing.T) {
	w := newWorkshop(t)
	w.buildApp("plain", withoutValues)
	want := w.peerCounts("plain.profraw")
	w.same("ordinary build", w.counts("plain.profraw"), want)
	w.run("mkdir served")
	methods := map[string]string{"debug-info": throughDebugInfo, "binary": throughSections}
	for method, flags := range methods {
		w.buildApp("served/"+method, withoutValues+flags)
	}
	testenv.UseDebuginfod(t, testenv.StartDebuginfod(t, w.path("served")))
	for method := range methods {
		folder := "served/" + method
		var ids []string
		for _, module := range appModules {
			id := w.buildID(folder + "/" + module)
			w.run("mkdir -p debug/.build-id/%s", id[:2])
			w.run("objcopy --only-keep-debug %s/%s debug/.build-id/%s/%s.debug", folder, module, id[:2], id[2:])
			ids = append(ids, id)
		}
		for _, lookUp := range []string{binariesIn(folder), "--debug-file-directory debug", "--debuginfod"} {
			w.same(method+" "+lookUp, w.counts("%s.profraw %s", folder, lookUp), want)
			w.same(method+" "+lookUp, w.counts("%s.profraw %s --correlate %s", folder, lookUp, method), want)
		}
		w.run("profconv merge %s.profraw --debug-file-directory debug -o out.profdata", folder)
		for _, id := range ids {
			w.says(0, id, "show --binary-ids out.profdata")
			w.says(0, id, "show --binary-ids "+folder+".profraw")
			if !strings.Contains(w.run("llvm-profdata-22 show --binary-ids out.profdata"), id) {
				t.Errorf("the peer does not find the id %s", id)
			}
		}
	}
}

func TestPartsOfOneFileAreCorrelatedEachInItsOwnWay(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.buildApp("plain", withoutValues)
	w.buildApp("mixed", withoutValues+throughDebugInfo, withoutValues, withoutValues+throughSections)
	w.same("counts", w.counts("mixed.profraw plain.profraw %s", binariesIn("mixed")), w.peerCounts("plain.profraw plain.profraw"))

	library := w.buildID("mixed/libtwo.so")
	w.says(1, library, "merge mixed.profraw --binary mixed/app -o out")
	w.says(1, library, "merge mixed.profraw --binary mixed/app --binary plain/libtwo.so -o out")
	for _, flag := range []string{"--binary", "--debug-file-directory", "--debuginfod"} {
		w.says(1, flag, "merge mixed.profraw -o out")
	}
	w.run("llvm-strip-22 mixed/app -o stripped")
	w.says(1, "give the unstripped file", "merge mixed.profraw --binary stripped --binary mixed/libtwo.so -o out")
	if _, err := os.Stat(w.path("out")); err == nil {
		t.Error("a failure has left an output")
	}
	w.says(0, "mixed.profraw", "merge mixed.profraw plain.profraw --binary mixed/app --skip-damaged -o out")
	w.same("left out whole", w.counts("out"), w.peerCounts("plain.profraw"))
}

func TestCorrelationGivesTheCountsOfTheOrdinaryBuild(t *testing.T) {
	const oldFlag = " -g -mllvm -debug-info-correlate"
	for name, test := range map[string]struct {
		release            int
		common, correlated string
	}{
		"clang-14":       {14, withoutValues, oldFlag},
		"clang-16":       {16, withoutValues, oldFlag},
		"coverage":       {19, instrumentCoverage, throughDebugInfo},
		"mcdc":           {22, instrumentCoverage + " -fcoverage-mcdc", throughSections},
		"temporal":       {22, withoutValues + " -mllvm -pgo-temporal-instrumentation -mllvm -pgo-block-coverage", throughDebugInfo},
		"32-bit":         {19, withoutValues + " -m32", throughSections},
		"no-build-id":    {22, withoutValues + " -Wl,--build-id=none", throughDebugInfo},
		"unused-dropped": {22, withoutValues + " -ffunction-sections -fuse-ld=lld -Wl,--gc-sections", throughDebugInfo + " -gdwarf-4 -gz"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			if name == "32-bit" {
				testenv.Need(t, "/usr/lib32/libc.so")
			}
			for build, flags := range map[string]string{"plain": test.common, "lite": test.common + test.correlated} {
				w.run("clang-%d -O1 %s program.c -o %s", test.release, flags, build)
				w.record(build+".profraw", build+" 10")
			}
			w.run("llvm-profdata-%d merge plain.profraw -o peer.profdata", test.release)
			w.same("counts", w.counts("lite.profraw --binary lite"), w.peerCounts("peer.profdata"))
		})
	}
}

func TestCorrelationFollowsSplitDWARF(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("clang-22 -O1 %s program.c -o plain", withoutValues)
	w.record("plain.profraw", "plain 10")
	want := w.peerCounts("plain.profraw")
	for _, version := range []int{4, 5} {
		w.run("clang-22 -O1 %s -gdwarf-%d -gsplit-dwarf -c program.c", withoutValues+throughDebugInfo, version)
		w.run("clang-22 -fprofile-generate program.o -o lite")
		w.record("lite.profraw", "lite 10")
		w.same("dwo", w.counts("lite.profraw --binary lite"), want)
		w.says(0, "File:            program.c\n    Line:            7\n", "show --debug-info lite")
		w.run("llvm-dwp-22 -e lite -o lite.dwp")
		w.run("rm program.dwo")
		w.same("dwp", w.counts("lite.profraw --binary lite"), want)
		w.run("rm lite.dwp")
		w.says(1, "program.dwo was not found", "merge lite.profraw --binary lite -o out")
	}
}

func TestProbesAreListedAsThePeerDoes(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("clang-22 -O2 %s program.c -o program", withoutValues+throughDebugInfo)
	w.run("mkdir sub")
	w.write("all.cpp", `#include "sub/../shapes.cpp"`)
	w.run("clang++-22 %s all.cpp -o shapes", withoutValues+throughDebugInfo)
	bare := testenv.Path("testdata", "instr", "bare")
	for _, binary := range []string{"program", "shapes", filepath.Join(bare, "macho.dSYM"), filepath.Join(bare, "powerpc.debug-info")} {
		w.same(binary, w.run("profconv show --debug-info %s", binary), w.run("llvm-profdata-22 show --show-format=yaml --debug-info %s", binary))
	}
}

func TestWhatCorrelationLosesIsReported(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	const mcdc = instrumentCoverage + " -fcoverage-mcdc"
	w.run("clang-22 %s -S -emit-llvm program.c -o program.ll", mcdc+throughDebugInfo)
	ir := string(testenv.ReadFile(t, w.path("program.ll")))
	build := func(ir string) {
		w.write("changed.ll", ir)
		w.run("clang-22 -c changed.ll")
		w.run("clang-22 -fprofile-instr-generate changed.o -o lite")
		w.record("lite.profraw", "lite 10")
	}
	build(ir)
	w.says(0, "[bitmaps-dropped]", "merge lite.profraw --binary lite -o out")
	build(strings.Replace(ir, `!"CFG Hash"`, `!"Something else"`, 1))
	w.says(0, "[incomplete-probes", "merge lite.profraw --binary lite -o out")
	w.says(0, "[unclaimed-counters", "merge lite.profraw --binary lite -o out")

	// Compilers after clang 22 describe bitmaps too. Here the description of one function's counters is made into one.
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(ir) }
	counters, bitmap := find(`@__profc_never = .*(, !dbg !\d+)`), find(`@__profbm_classify = .*?\[(\d+) x i8\].*`)
	hash := find(`"Function Name", !"never"}\n!\d+ = !{(.*)}`)[1]
	size, _ := strconv.Atoi(bitmap[1])
	build(strings.NewReplacer(
		counters[0], strings.TrimSuffix(counters[0], counters[1]), bitmap[0], bitmap[0]+counters[1],
		`name: "__profc_never"`, `name: "__profbm_classify"`, `!"never"`, `!"classify"`, hash, `!"Num BitmapBits", i32 `+strconv.Itoa(8*size-1),
	).Replace(ir))
	classify, _, _ := strings.Cut(string(testenv.ReadFile(t, testenv.Path("testdata", "instr", "mcdc-22.proftext"))), "\nmain\n")
	w.says(0, classify, "merge lite.profraw --binary lite --to instr-text -o -")
}
