package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func newLayoutWorkshop(t *testing.T, tools ...string) workshop {
	if testing.Short() {
		t.Skip("builds and records programs")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	testenv.Need(t, append(tools, "clang-22", "ld.lld-22", "llvm-bolt-22", "perf2bolt-22")...)
	return workshop{t, testenv.Sources(t)}
}

// taken returns what a program prints and its taken branches, of which the loader adds nearly the same few to every build.
func (w workshop) taken(program string) (string, int) {
	w.Helper()
	out := w.follow(testenv.Path("bench", "branchrec", "branchrec") + " -c 1000000007 -o unsampled.data -- ./" + program)
	match := regexp.MustCompile(`(?s)(.*)branchrec: (\d+) taken`).FindStringSubmatch(out)
	if match == nil {
		w.Fatal(out)
	}
	n, _ := strconv.Atoi(match[2])
	return match[1], n
}

const boltFlags = " --reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions --split-all-cold >/dev/null 2>&1"

// In each of its 200,000 calls, wrong() takes a branch past never(). In 31 of 32 it takes two more, to its hot block and back.
func TestLayoutSavesTakenBranches(t *testing.T) {
	w := newLayoutWorkshop(t, "clang-19", "ld.lld-19")
	const saved = 200000 + 2*200000*30/32
	for _, clang := range []string{"clang-19", "clang-22"} {
		build := clang + " -O2 -ffunction-sections -fuse-ld=lld -Wl,--fatal-warnings,--emit-relocs skewed.c"
		w.follow(build + " -fbasic-block-address-map -o app")
		want, before := w.taken("app")
		for _, record := range []string{"-b", "-c 499"} {
			w.follow("perf record " + record + " -o perf.data -- ./app\n" +
				"profconv convert --strict perf.data --binary app --to propeller-order:clusters=clusters -o order\n" +
				build + " -fbasic-block-sections=list=clusters -Wl,--symbol-ordering-file=order -o propeller")
			programs := []string{"propeller"}
			if clang == "clang-22" {
				w.follow("profconv convert --strict perf.data --binary app -o app.pa\nllvm-bolt-22 app --pa -p app.pa -o bolt" + boltFlags)
				programs = append(programs, "bolt")
			}
			for _, program := range programs {
				// A layout that followed the noise in rare() would lose up to 1,563 times 48.
				if got, after := w.taken(program); got != want || before-after < saved*98/100 {
					t.Errorf("%s of %s from perf record %s prints %q, and takes %d branches where %d were", program, clang, record, got, after, before)
				}
			}
		}
	}
}

// edges reads a profile in BOLT's own format.
func (w workshop) edges(name string) map[string]int {
	edges := map[string]int{}
	for line := range strings.Lines(string(testenv.ReadFile(w, w.path(name)))) {
		fields := strings.Fields(line)
		n, _ := strconv.Atoi(fields[len(fields)-1])
		// A recording's counts are kept by the binary that a branch lands in.
		if len(fields) == 8 && fields[3] != "0" {
			edges[fmt.Sprint(fields[:6])] += n
		}
	}
	return edges
}

func TestBOLTAgreesWithPerf2bolt(t *testing.T) {
	w := newLayoutWorkshop(t, "perf", "qemu-aarch64", "/usr/aarch64-linux-gnu/lib/Scrt1.o")
	const clang = "clang-22 -O2 -fuse-ld=lld -Wl,--emit-relocs,--build-id "
	for _, test := range []struct{ binary, build string }{
		{"app", clang + "-fPIE -pie app.c work.c -o app"},
		{"app", clang + "-fno-PIE -no-pie app.c work.c -o app"},
		{"app", clang + "--target=aarch64-linux-gnu app.c work.c -o app"},
		{"libwork.so", clang + "-fPIC -shared work.c -o libwork.so\n" + clang + "app.c libwork.so -Wl,-rpath,'$ORIGIN' -o app"},
	} {
		log := w.follow(strings.ReplaceAll(test.build+`
			perf record -b -c 211 -o perf.data -- ./app 10000
			profconv convert --strict --binary BINARY perf.data --to bolt -o app.pa
			perf2bolt-22 BINARY -p perf.data -o peer.fdata >/dev/null 2>&1
			perf2bolt-22 BINARY --pa -p app.pa -o ours.fdata 2>&1 | grep mismatching`, "BINARY", test.binary))
		ours, peer := w.edges("ours.fdata"), w.edges("peer.fdata")
		var total, apart int
		for edge, n := range peer {
			total, apart = total+n, apart+max(n-ours[edge], ours[edge]-n)
			delete(ours, edge)
		}
		for _, n := range ours {
			apart += n
		}
		if total < 500 || apart > total/100 || !strings.Contains(log, "contents: 0 ") {
			t.Errorf("%s: %d of %d counts differ\n%s", test.build, apart, total, log)
		}
	}
}

// With the address map in the second build too, the compiler shows what it made of the clusters.
// A recording of that build must then give clusters for the same blocks.
func TestPropellerThroughExceptionsAndAgain(t *testing.T) {
	w := newLayoutWorkshop(t, "clang++-22", "llvm-readobj-22")
	const build = "clang++-22 -O2 -fuse-ld=lld -Wl,--fatal-warnings,--gc-sections,--icf=all -fbasic-block-address-map -ffunction-sections catches.cpp"
	const convert = "profconv convert --strict perf.data --to propeller-clusters:order="
	w.follow(build + " -o app\nperf record -b -c 3 -o perf.data -- ./app\n" + convert + "order --binary app -o clusters\n" +
		build + " -fbasic-block-sections=list=clusters -Wl,--symbol-ordering-file=order -o fast\n" +
		"perf record -b -c 3 -o perf.data -- ./fast\n" + convert + "order2 --binary fast -o clusters2")
	if got, want := w.run("./fast"), w.run("./app"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	blocksOfMain := func(file string) []string {
		return strings.Fields(regexp.MustCompile(`f main\nc (.*)`).FindStringSubmatch(string(testenv.ReadFile(t, w.path(file))))[1])
	}
	listing := regexp.MustCompile(`(?s)Name: main\n.*?Base Address(.*?)Base Address`).FindStringSubmatch(w.run("llvm-readobj-22 --bb-addr-map fast"))[1]
	var built []string
	for _, id := range regexp.MustCompile(`ID: (\d+)`).FindAllStringSubmatch(listing, -1) {
		built = append(built, id[1])
	}
	first, second := blocksOfMain("clusters"), blocksOfMain("clusters2")
	if !slices.Equal(built, first) || strings.Count(listing, "IsEHPad: Yes") != 2 {
		t.Errorf("the clusters list %v, and the compiler made %v", first, built)
	}
	slices.Sort(first)
	if slices.Sort(second); !slices.Equal(first, second) || strings.Count(string(testenv.ReadFile(t, w.path("order2"))), "main.cold\n") != 1 {
		t.Errorf("the hot blocks are %v, and then %v", first, second)
	}
}
