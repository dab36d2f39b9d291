package compat

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// drawSupplement returns counters and samples of functions that are global, static, inlined, suffixed, ambiguous or of several hashes.
func drawSupplement(random *rand.Rand, suffix string) (counters, samples string) {
	pick := func(from ...int) int { return from[random.IntN(len(from))] }
	counters = ":ir\nbusy\n1\n4\n9000000\n800000\n5000\n20\n"
	for i := range 60 {
		name := fmt.Sprint("f", i)
		for hash, full := range [][]string{{name}, {name}, {"a.c;" + name}, {"a.c;" + name, "b.CPP;" + name}, {"a.rs;" + name}, {"a.cc;" + name + ".__uniq.7"}, {name, name}, nil}[random.IntN(8)] {
			size, zeros, largest := pick(3, 10, 10, 12), pick(0, 5, 7, 8, 12), pick(1, 7, 7, 3000)
			counters += fmt.Sprintf("\n%s\n%d\n%d\n", full, hash, size)
			for j := range size {
				counters += fmt.Sprintln(min(max(size-zeros-j, 0), 1) * (1 + random.IntN(largest)))
			}
			counters += "1\n1\n1\n2\n8:5\n16:2\n"
		}
		heat, inner := pick(1, 40, 700, 1000000), pick(1, 700, 1000000)
		samples += fmt.Sprintf("%s%s:%d:0\n 1: %d\n %d: f%d:%d\n  1: %[7]d\n", name, []string{"", suffix}[random.IntN(2)], heat+inner, heat, pick(0, 2), random.IntN(70), inner)
	}
	return counters, samples
}

func TestSupplementAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	var all string
	// The last suffix is the MD5 of a.c in decimal.
	for seed, suffix := range []string{"", ".__uniq.7", ".__uniq.189702194130118823156495581805298510048"} {
		counters, samples := drawSupplement(rand.New(rand.NewPCG(uint64(seed), 1)), suffix)
		d.write("counters", counters)
		d.write("samples", samples)
		for _, flags := range []string{"", "--instr-prof-cold-threshold=10 --suppl-min-size-threshold=3", "--instr-prof-cold-threshold=4000 --zero-counter-threshold=0.5 --sparse"} {
			all += d.agree(profdata, "$TOOL merge --supplement-instr-with-sample=samples "+flags+" counters -o out; "+profdata+" merge --text out").stdout
		}
	}
	// Pseudo-hot, pseudo-warm, three times the hot threshold, and three times a cold one.
	d.expect(all, "\n18446744073709551615\n", "\n18446744073709551614\n", "\n2400000\n", "\n12000\n")
}

func TestOrderIsAsGoodAsTheReference(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, profdata)
	random := rand.New(rand.NewPCG(1, 2))
	var text, records strings.Builder
	text.WriteString(":ir\n:temporal_prof_traces\n40\n40\n")
	for range 40 {
		text.WriteString("1\nmain")
		for used, f := random.Perm(16), 0; f < 3*48; f++ {
			fmt.Fprintf(&text, ",f%d_%d", used[f%3], f/3)
		}
		text.WriteString("\n")
	}
	for f := range 16 * 48 {
		fmt.Fprintf(&records, "f%d_%d\n1\n1\n1\n\n", f%16, f/16)
	}
	d.write("traces", text.String()+records.String()+"main\n1\n1\n1\n")
	d.run(profdata + " merge traces -o traces.profdata")
	d.agree(profdata, "$TOOL order --num-test-traces=39 traces.profdata | grep -v area | sort")
	d.agree(profdata, "$TOOL show --temporal-profile-traces traces.profdata; $TOOL show --temporal-profile-traces traces")
	d.agree(profdata, "$TOOL order instr/temporal-22.profraw | sort")
	area := func(got outcome) (area float64) {
		if _, err := fmt.Sscan(got.stdout, &area); err != nil {
			t.Fatalf("%+v: %v", got, err)
		}
		return area
	}
	d.write("walks", drawWalks(random))
	for _, input := range []string{"traces.profdata", "walks"} {
		if reference, ours := d.both(profdata, "$TOOL order --num-test-traces=8 "+input+" | sed -n 's/.*curve: //p'"); area(ours) > 1.05*area(reference) {
			t.Errorf("%s: our area is %v, against %v", input, area(ours), area(reference))
		}
	}
}

// drawWalks returns the traces of runs through one call tree, which differ only in the calls that they skip.
func drawWalks(random *rand.Rand) string {
	const functions, runs = 400, 30
	var callees [functions][]int
	for f := 1; f < functions; f++ {
		caller := f/8 + random.IntN(f/2-f/8+1)
		callees[caller] = append(callees[caller], f)
	}
	var text strings.Builder
	var walk func(f int)
	walk = func(f int) {
		fmt.Fprintf(&text, "f%d,", f)
		for _, callee := range callees[f] {
			if f < 20 || callee%3 > 0 || random.IntN(3) == 0 {
				walk(callee)
			}
		}
	}
	fmt.Fprintf(&text, ":ir\n:temporal_prof_traces\n%d\n%[1]d", runs)
	for range runs {
		text.WriteString("\n1\n")
		walk(0)
	}
	return text.String() + "\nf0\n1\n1\n1\n"
}

func TestRareFlagsAndEmptyProfilesAgree(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("cold", "[main:1 @ hot]:90000:10\n 1: 90000\n[main:2 @ cold]:10:1\n 1: 10\n !Attributes: 2\n[main:3 @ cold]:20:2\n 1: 20\n")
	d.write("flow", "f:90:1\n 1.1: 10 g:1\n 1.11521: 20 g:3\n 1.3145729: 5\n 2.257: h:5\n  1.268435457: 5\n 2.1: h:7\n  1.1: 7\n")
	d.write("three", "hot:900:9\n 1: 900\nwarm:500:5\n 1: 500\ncool:100:1\n 1: 100\n")
	d.write("zero", "f:0:0\n 1: 0\n")
	d.write("idle", ":ir\nf\n1\n1\n0\n")
	d.write("vtables", ":ir\nf\n1\n1\n5\n1\n2\n1\n1\n_ZTV1A:5\n")
	const asText = " -o out; " + profdata + " merge --sample --text out"
	for _, line := range []string{
		"merge --sample --text --sample-merge-cold-context --profile-summary-cold-count=100 cold",
		"merge --sample --profile-isfs flow -o out; cat out", "merge --sample --text --fs-discriminator-pass=Base flow",
		"merge --sample --text --profile-isfs --fs-discriminator-pass=Base flow", "merge --sample --text --profile-isfs --fs-discriminator-pass=Pass1 flow",
		"merge --sample --text --profile-isfs --fs-discriminator-pass=Pass2 flow", "show --sample --profile-isfs --fs-discriminator-pass=Pass3 flow",
		"merge --sample --profile-isfs flow -o out; $TOOL show --sample --fs-discriminator-pass=Base out",
		"merge --sample three -o whole; $TOOL merge --sample --output-size-limit=$(wc -c <whole) three" + asText,
		"merge --sample three -o whole; $TOOL merge --sample --output-size-limit=$(($(wc -c <whole) - 1)) three" + asText,
		"merge --sample --text --output-size-limit=56 three", "merge --sample --text --output-size-limit=55 three",
		"merge --temporal-profile-max-trace-length=0 instr/temporal-22.profraw -o out; " + profdata + " show --temporal-profile-traces out",
		"merge --keep-vtable-symbols=false --color vtables -o out; " + profdata + " merge --text --keep-vtable-symbols out",
		"merge --sample --text sample/vtables.txt --weighted-input=3,sample/vtables.extbinary", "show --sample sample/vtables.extbinary",
		"merge --sample --text --convert-sample-profile-layout=flat sample/vtables.txt", "merge --sample --binary sample/vtables.txt",
		"merge --sample --extbinary-write-vtable-type-prof --use-md5 sample/vtables.txt" + asText, "merge --sample sample/vtables.txt" + asText,
		"overlap --sample zero three", "overlap --sample three zero", "overlap --sample zero zero",
		"merge -sparse idle -o out; $TOOL merge out -o again; $TOOL show again; " + profdata + " show again", "merge --text --function=none idle",
	} {
		d.agree(profdata, "$TOOL "+line)
	}
	if got := d.try("ours/llvm-profdata merge --text --output-size-limit=5 three"); got.status != 1 || !strings.Contains(got.stderr, "alone takes 18 bytes") {
		t.Errorf("got %+v", got)
	}
	d.run("ours/llvm-profdata merge --sample-profile-format-version=104 sample/line.txt | cmp - sample/line.104.extbinary")
}

func TestBufferDump(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", profdata)
	d.write("dump.c", `#include <unistd.h>
unsigned long __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *);
static char buffer[8192];
int up(int x) { return x + 1; }
int (*volatile step)(int) = up;
int main(void) {
  for (int i = 0; i < 75;) i = step(i);
  __llvm_profile_write_buffer(buffer);
  _exit(write(1, buffer, __llvm_profile_get_size_for_buffer()) < 0);
}
`)
	got := d.try(`clang-22 -O1 -fprofile-generate dump.c -o dump; ./dump >dump.profraw; ours/llvm-profdata merge dump.profraw -o dump.profdata
		clang-22 -O1 -fprofile-use=dump.profdata -Werror -S -emit-llvm dump.c -o -`)
	d.expect(got.stdout, `"function_entry_count", i64 75}`)
	d.expect(got.stderr, "[values-missing]")
}
