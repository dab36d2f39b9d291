package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestSteadyRecordingIgnoresTheEnvironment(t *testing.T) {
	dir := testenv.Sources(t)
	testenv.Shell(t, dir, "gcc -O2 app.c work.c -o app", "gcc")
	for _, flags := range [][]string{nil, {"-g", "--timer", "4999"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			sampled := func() []byte {
				testenv.RecordBranches(t, dir, "./app", flags...)
				return testenv.Run(t, dir, "perf", "script", "-G", "-F", "ip", "--dsos", "app")
			}
			first := sampled()
			for i := range 50 {
				t.Setenv(fmt.Sprint("PADDING", i), strings.Repeat("x", i))
			}
			if second := sampled(); !bytes.Equal(first, second) || len(first) < 1000 {
				t.Errorf("the samples differ, or are too few:\n%.200s\n%.200s", first, second)
			}
		})
	}
}

// Each turn of spin is two instructions, and the two threads make 1,000,000 and 3,000,000 turns.
const spinningThreads = `#include <pthread.h>
void spin(long turns) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns)); }
void *other(void *unused) { spin(3000000); return 0; }
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, other, 0);
  spin(1000000);
  return pthread_join(thread, 0);
}
`

func TestTimerCountsTheInstructionsOfEachThread(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, dir, "gcc", "-pthread", "-x", "c", write(t, spinningThreads), "-o", "app")
	testenv.RecordBranches(t, dir, "./app", "-g", "--timer", "1000", "--exact", "exact")
	script := string(testenv.Run(t, dir, "perf", "script", "-F", "event,ip,sym"))
	for caller, want := range map[string]int{"main": 2000, "other": 6000} {
		got := len(regexp.MustCompile(`cpu-clock:u: *\n.* spin\n.* `+caller+`\n`).FindAllString(script, -1))
		if got < want*98/100 || got > want*102/100 {
			t.Errorf("spin has %d samples under %s, want about %d", got, caller, want)
		}
	}
	if exact := testenv.ReadFile(t, filepath.Join(dir, "exact")); !regexp.MustCompile(`->\w+:3999998\n`).Match(exact) {
		t.Errorf("no branch was taken in all turns but the last of each thread:\n%s", exact)
	}
}
