package converters_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const (
	plainOptions = "no-preinline,no-nest,no-merge-cold"
	plainFlags   = "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0"
)

// buildWithStacks also writes the recording as perf.txt, for the peer.
func buildWithStacks(t *testing.T, command string, recorderFlags ...string) (dir string) {
	t.Helper()
	testenv.Need(t, "python3", "perf")
	dir = build(t, command, append(recorderFlags, "-g")...)
	script := testenv.Run(t, dir, testenv.Path("bench", "branchrec", "stack-script"), "perf.data")
	if err := os.WriteFile(filepath.Join(dir, "perf.txt"), script, 0o666); err != nil {
		t.Fatal(err)
	}
	return dir
}

func peerContexts(t *testing.T, dir, flags string) []byte {
	t.Helper()
	return profgen(t, dir, "app", append(strings.Fields(flags), "--perfscript=perf.txt", "--format=text")...)
}

func ourContexts(t *testing.T, dir, options string) []byte {
	t.Helper()
	return convertIn(t, dir, "sample-text", []string{"symbolize:" + options}, "app")
}

// sumOf adds up the numbers that a pattern captures.
func sumOf(text []byte, pattern string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		sum += n
	}
	return sum
}

func TestContextsEqualProfgen(t *testing.T) {
	flagsOf := map[string]string{
		"":           "",
		plainOptions: plainFlags,
		plainOptions + ",compress-recursion=0,no-tail-calls": plainFlags + " --compress-recursion=0 --infer-missing-frames=0",
		plainOptions + ",context-depth=2":                    plainFlags + " --csprof-max-context-depth=2",
		"no-nest":                                            "--gen-cs-nested-profile=0",
		"no-preinline,no-nest":                               "--gen-cs-nested-profile=0 --csspgo-preinliner=0",
		"no-preinline,no-nest,cold-depth=2":                  "--gen-cs-nested-profile=0 --csspgo-preinliner=0 --csprof-max-cold-context-depth=2",
	}
	// The peer may lose some of these; see TestPreInlinerKeepsRecursiveCalls.
	recursiveHead := regexp.MustCompile(`(?m)^(\[?fibonacci\]?:\d+):\d+$`)
	for name, command := range map[string]string{
		"probes":          "clang-22 -fuse-ld=lld" + example + probes + frames,
		"probes, C++":     "clang++-22 -fuse-ld=lld -O2 -g shapes.cpp -o app" + probes + frames,
		"probes, AArch64": "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld" + example + probes + frames,
		"lines":           "clang-22" + example + frames,
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(command, "aarch64") {
				testenv.Need(t, "/usr/aarch64-linux-gnu/lib/Scrt1.o")
			}
			dir := buildWithStacks(t, command)
			for options, flags := range flagsOf {
				t.Run(options, func(t *testing.T) {
					want := peerContexts(t, dir, flags)
					got := ourContexts(t, dir, options)
					if name == "lines" && !strings.Contains(options, "no-preinline") {
						want, got = recursiveHead.ReplaceAll(want, []byte("$1")), recursiveHead.ReplaceAll(got, []byte("$1"))
					}
					sameText(t, want, got)
				})
			}
		})
	}
}

// At a call with a discriminator the peer files the callee's entries under another context than its lines,
// and then counts the call twice. No call can be counted more often in contexts than the branches say.
func TestContextsByLineCountEachCallOnce(t *testing.T) {
	dir := buildWithStacks(t, "clang-22"+example+lines+frames)
	calls := func(text []byte) int { return sumOf(text, `(?m)^ +[\d.]+: \d+ .*\bstep:(\d+)`) }
	// Without contexts the peer leaves out the same samples, and counts each branch once.
	want := calls(peerContexts(t, dir, "--ignore-stack-samples"))
	got := calls(ourContexts(t, dir, plainOptions))
	if got != want || want == 0 {
		t.Errorf("step is called %d times, want %d", got, want)
	}
}

// Each call is in one short branch stack, so the counts are exactly equal.
func TestPreInlinerBreaksTiesAsProfgen(t *testing.T) {
	dir := buildWithStacks(t, "clang-22 -fuse-ld=lld -O2 -g ties.c -o app"+probes+frames, "-c", "1", "--depth", "2")
	want := peerContexts(t, dir, "--gen-cs-nested-profile=0")
	if inlined := bytes.Count(want, []byte(" @ large]")); inlined == 0 || inlined == 16 {
		t.Fatalf("the peer inlines %d of 16 calls, so no tie decides", inlined)
	}
	sameText(t, want, ourContexts(t, dir, "no-nest"))
}

// The pre-inliner only moves counts between contexts, so a function is entered as often with it as without.
func TestPreInlinerKeepsRecursiveCalls(t *testing.T) {
	dir := buildWithStacks(t, "clang-22 -O2 -g recursion.c -o app"+frames, "-c", "1")
	entries := func(text []byte) int { return sumOf(text, `(?m)\bdescend\]:\d+:(\d+)$`) }
	want := entries(peerContexts(t, dir, plainFlags))
	if peer := entries(peerContexts(t, dir, "--gen-cs-nested-profile=0")); peer >= want {
		t.Errorf("the peer keeps %d of %d entries, but the manual says that it loses some", peer, want)
	}
	if got := entries(ourContexts(t, dir, "no-nest")); got != want {
		t.Errorf("descend is entered %d times, want %d", got, want)
	}
}

// Without contexts the peer tells such functions apart, and leaves out the same samples.
func TestContextsTellApartFunctionsInlinedOnOneLine(t *testing.T) {
	dir := buildWithStacks(t, "clang-22 -O2 -g neighbours.c -o app"+frames)
	flat, ours, peers := peerContexts(t, dir, "--ignore-stack-samples"), ourContexts(t, dir, plainOptions), peerContexts(t, dir, plainFlags)
	peerAgrees := true
	for function, offset := range map[string]string{"first": "0", "second": "2"} {
		pattern := ` ` + function + `\]?:[\d:]+\n +` + offset + `: (\d+)`
		want := sumOf(flat, pattern)
		if got := sumOf(ours, pattern); got != want || want == 0 {
			t.Errorf("%s ran %d times, want %d", function, got, want)
		}
		peerAgrees = peerAgrees && sumOf(peers, pattern) == want
	}
	if peerAgrees {
		t.Error("the manual says that the peer confuses them, but it does not")
	}
}
