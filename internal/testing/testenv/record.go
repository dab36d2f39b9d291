package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Sources returns a fresh directory with the sources of the example and of the other test programs.
func Sources(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for _, pattern := range []string{"example/*.[ch]", "programs/*"} {
		paths, _ := filepath.Glob(Path("testdata", pattern))
		for _, path := range paths {
			if err := os.WriteFile(filepath.Join(dir, filepath.Base(path)), ReadFile(t, path), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

// Shell runs a script in a directory, stopping at the first failure, once it has checked for the tools.
func Shell(t testing.TB, dir, script string, tools ...string) {
	t.Helper()
	Need(t, tools...)
	Run(t, dir, "sh", "-ec", script)
}

// RecordBranches runs a command in a directory and writes its branch stacks to perf.data there.
// The samples are the same on every machine, unless PROFCONV_TEST_PERIOD asks for others.
func RecordBranches(t testing.TB, dir, command string, flags ...string) {
	t.Helper()
	NeedRecorder(t)
	period := cmp.Or(os.Getenv("PROFCONV_TEST_PERIOD"), "499")
	Run(t, dir, Path("bench", "branchrec", "branchrec"), slices.Concat([]string{"--steady", "-c", period, "-o", "perf.data"}, flags, []string{"--"}, strings.Fields(command))...)
}

// WithPerfStandIn returns a search path on which perf record is bench/branchrec, so that the commands of the manual
// run as written and take the same samples every time. It knows -b, -g, -c, -k and -o, and passes over -e and -F.
// Without -b, the period counts instructions. Other subcommands go to the real perf. Call [NeedRecorder] before recording.
func WithPerfStandIn(path string) string {
	return Path("internal", "testing", "testenv", "standin") + string(os.PathListSeparator) + path
}

// NeedRecorder ends the test unless bench/branchrec can run.
func NeedRecorder(t testing.TB) {
	t.Helper()
	Need(t, "bash", "qemu-x86_64", "gcc")
}
