package perfdata

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/testenv"
)

func totalSamples(outcome perftest.Outcome) (total uint64) {
	for e := range outcome.Map.Addresses.Events() {
		total += e.Samples
	}
	return total
}

// publicRecordings returns the number of samples in each recording of the perf_data_converter project.
func publicRecordings(t *testing.T) map[string]string {
	folder, samples := testenv.PublicData(t, "perf"), map[string]string{}
	_, rows, _ := strings.Cut(string(testenv.ReadFile(t, filepath.Join(folder, "expected.tsv"))), "\n")
	for row := range strings.Lines(rows) {
		fields := strings.Fields(row)
		samples[filepath.Join(folder, fields[0])] = fields[1]
	}
	if len(samples) == 0 {
		t.Fatal("expected.tsv lists no recording")
	}
	return samples
}

func TestPublicRecordings(t *testing.T) {
	for path, want := range publicRecordings(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			outcome := mustRead(t, "", fileInput(t, path))
			if got := fmt.Sprint(totalSamples(outcome)); got != want {
				t.Errorf("it has %s samples, want %s", got, want)
			}
			alone, err := perftest.Read(t, Plugin(), "", 1, stream(testenv.ReadFile(t, path)))
			if err != nil {
				t.Fatal(err)
			}
			alone.Expect(t, everything, outcome.Lines...)
		})
	}
}

func TestPublicRecordingsAgainstPerf(t *testing.T) {
	for path := range publicRecordings(t) {
		t.Run(filepath.Base(path), func(t *testing.T) { compareWithPerf(t, path, mustRead(t, "", fileInput(t, path))) })
	}
}

// compareWithPerf checks the samples of each file of user space against what perf script says.
func compareWithPerf(t *testing.T, path string, outcome perftest.Outcome) {
	t.Helper()
	counted := map[string]bool{}
	for e := range outcome.Map.Addresses.Events() {
		counted[e.Name] = e.Counted
	}
	want := map[string]uint64{}
	script := testenv.Run(t, "", "perf", "script", "--force", "--no-itrace", "-G", "-F", "event,ip,dso", "-i", path)
	for _, line := range regexp.MustCompile(`(?m)^ *(\S+): +[0-9a-f]+ \((.*)\)$`).FindAllSubmatch(script, -1) {
		// Without names in the recording, perf's modifiers and ours may differ.
		if is, known := counted[string(line[1])]; is || !known && len(counted) == 1 {
			want[strings.TrimSuffix(string(line[2]), " (deleted)")]++
		}
	}
	if len(want) == 0 {
		t.Fatalf("perf script prints no samples of %v", counted)
	}
	got := map[string]uint64{}
	for b := range outcome.Map.Addresses.Binaries() {
		hits, _, _ := b.Totals()
		got[b.ID().Path] += hits
	}
	for file, n := range want {
		// perf has names of its own for anonymous memory and for the kernel.
		if strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "/tmp/perf-") && !strings.Contains(file, "vmlinux") || file == perfcount.KernelPath {
			// perf gives up on a sample whose mode does not fit its address, which skid brings about.
			if got[file] < n || got[file] > n+want["[unknown]"] {
				t.Errorf("%s has %d samples, and %d by perf", file, got[file], n)
			}
		}
	}
}

// spinner runs for 30 ms of its own time on any machine, which is 150 periods.
const spinner = `#include <time.h>
volatile long sum;
int main(void) {
  while (clock() < CLOCKS_PER_SEC * 3 / 100)
    for (long i = 0; i < 1000000; i++) sum += i;
}
`

// TestRealRecordings is about the ways in which the real perf writes a file. It only compares two readings of one file,
// so it holds wherever the samples fall, however few they are, and whatever the kernel loses or throttles.
func TestRealRecordings(t *testing.T) {
	testenv.Need(t, "perf", "gcc", "taskset")
	folder := t.TempDir()
	save(t, folder, "spin.c", []byte(spinner))
	testenv.Run(t, folder, "gcc", "-O1", "-fPIE", "-pie", "spin.c", "-o", "spin")
	// On one processor the records come in order, so their meaning does not depend on when perf reads which buffer.
	processor := regexp.MustCompile(`Cpus_allowed_list:\s*(\d+)`).FindSubmatch(testenv.ReadFile(t, "/proc/self/status"))[1]
	record := []string{"-c", string(processor), "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "200000"}
	if out, err := exec.Command("taskset", append(record, "-o", filepath.Join(folder, "probe"), "true")...).CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("the permission for perf record (%v: %s)", err, out))
	}
	for _, flags := range []string{"-g", "-z --call-graph dwarf,512", "--buildid-mmap -d", "--threads -z", "-o -"} {
		t.Run(flags, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "perf.data")
			args := slices.Concat(record, []string{"-o", path}, strings.Fields(flags), []string{"--", "sh", "-c", "./spin & ./spin; wait"})
			out := runOrSkip(t, folder, "taskset", args...)
			if bytes.HasPrefix(out, []byte("PERFILE")) {
				save(t, filepath.Dir(path), "perf.data", out)
			}
			header := path
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				header = filepath.Join(path, "data")
			}
			script := runOrSkip(t, "", "perf", "script", "--force", "--show-lost-events", "-G", "-F", "event,ip", "-i", path)
			outcome := mustRead(t, "", fileInput(t, header))
			// Where perf did not flush its last compressed record, two decoders need not stop at the same sample.
			if slices.Contains(outcome.Lines, "warning unfinished-recording x1") {
				t.Skip("perf left the recording unfinished")
			}
			samples := len(regexp.MustCompile(`(?m)^ *cpu-clock\S*: +[0-9a-f]+ *$`).FindAll(script, -1))
			if got := totalSamples(outcome); got != uint64(samples) {
				t.Errorf("it has %d samples, and %d by perf", got, samples)
			}
			// What was lost may be a mapping, and then the file of a sample is a guess.
			if samples > 0 && !bytes.Contains(script, []byte("PERF_RECORD_LOST")) && len(outcome.Select("warning")) == 0 {
				compareWithPerf(t, path, outcome)
			}
		})
	}
}

// runOrSkip returns the output of perf. That it fails to record, or to read what it wrote, says nothing about our reader.
func runOrSkip(t *testing.T, folder, program string, args ...string) []byte {
	t.Helper()
	var messages bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = folder, &messages
	out, err := command.Output()
	if err != nil {
		t.Skipf("%s %q: %v\n%s", program, args, err, &messages)
	}
	return out
}
