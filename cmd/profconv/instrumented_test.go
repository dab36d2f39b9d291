package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// workshop is a directory in which instrumented programs are built and run.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	for _, name := range []string{"program.c", "shapes.cpp", "app.c", "library.c"} {
		w.write(name, string(testenv.ReadFile(t, testenv.Path("testdata", "instr", name))))
	}
	return w
}

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w workshop) write(name, content string) {
	w.Helper()
	if err := os.WriteFile(w.path(name), []byte(content), 0o666); err != nil {
		w.Fatal(err)
	}
}

// run runs a command line, whose words hold no spaces, and returns its standard output.
func (w workshop) run(format string, args ...any) string {
	w.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	return string(testenv.Run(w, w.dir, words[0], words[1:]...))
}

// says runs profconv, and checks its exit status and a part of its messages.
func (w workshop) says(status int, message, arguments string) {
	w.Helper()
	command := exec.CommandContext(w.Context(), "profconv", strings.Fields(arguments)...)
	command.Dir = w.dir
	if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != status || !strings.Contains(string(out), message) {
		w.Errorf("%v: %v, want status %d and %q\n%s", command, command.ProcessState, status, message, out)
	}
}

func (w workshop) record(profile, commandLine string) {
	w.Helper()
	w.run("env LLVM_PROFILE_FILE=%s ./%s", profile, commandLine)
}

func (w workshop) same(what, got, want string) {
	w.Helper()
	if got != want || got == "" {
		w.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

func (w workshop) sameFiles(a, b string) {
	w.Helper()
	if !bytes.Equal(testenv.ReadFile(w, w.path(a)), testenv.ReadFile(w, w.path(b))) {
		w.Errorf("%s and %s differ", a, b)
	}
}

// content is what the peer sees in a profile. The order of equally frequent values depends on its release.
func (w workshop) content(profile string) string {
	w.Helper()
	lines := strings.Split(w.run("llvm-profdata-22 merge --text --keep-vtable-symbols %s -o -", profile), "\n")
	// A site is the number of its values, then a VALUE:COUNT for each. Only neighbours of one count change places.
	count := func(line string) string { return line[strings.LastIndexByte(line, ':')+1:] }
	inValues := false
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		inValues = lines[start] == "# Num Value Kinds:" || inValues && lines[start] != ""
		isValue := func(line string) bool {
			return inValues && strings.Contains(line, ":") && !strings.HasPrefix(line, "#")
		}
		for isValue(lines[start]) && end < len(lines) && isValue(lines[end]) && count(lines[end]) == count(lines[start]) {
			end++
		}
		slices.Sort(lines[start:end])
	}
	return strings.Join(lines, "\n")
}

// applies checks that a clang builds program.c with a profile, complains of nothing, and uses the counts of a local and a large function.
func (w workshop) applies(release int, profile string, twice, classify int) {
	w.Helper()
	ir := w.run("clang-%d -O1 -fprofile-use=%s -Werror -Wprofile-instr-missing -mllvm -pgo-warn-missing-function -S -emit-llvm program.c -o -", release, profile)
	for _, count := range []int{twice, classify} {
		if !strings.Contains(ir, fmt.Sprintf(`!"function_entry_count", i64 %d}`, count)) {
			w.Errorf("clang %d gives no function the entry count %d", release, count)
		}
	}
}

const (
	instrumentIR       = "-fprofile-generate"
	instrumentCoverage = "-fprofile-instr-generate -fcoverage-mapping"
)

func TestEachClangAgreesWithItsOwnTools(t *testing.T) {
	for _, mode := range []struct {
		name, flags string
		releases    []int
	}{
		{"ir", instrumentIR, []int{14, 16, 19, 22}},
		{"coverage", instrumentCoverage, []int{14, 16, 19, 22}},
		{"32-bit", instrumentIR + " -m32", []int{14, 22}},
		{"mcdc", instrumentCoverage + " -fcoverage-mcdc", []int{19, 22}},
		{"32-bit-mcdc", instrumentCoverage + " -fcoverage-mcdc -m32", []int{19}},
		{"entry-first", instrumentIR + " -mllvm -pgo-instrument-entry", []int{19}},
		{"loop-entries", instrumentIR + " -mllvm -pgo-instrument-loop-entries", []int{22}},
		{"entry-only", instrumentIR + " -mllvm -pgo-function-entry-coverage", []int{14, 22}},
		{"one-byte", instrumentIR + " -mllvm -pgo-block-coverage", []int{22}},
		{"temporal", instrumentIR + " -mllvm -pgo-temporal-instrumentation", []int{19}},
		{"one-byte-temporal", instrumentIR + " -mllvm -pgo-temporal-instrumentation -mllvm -pgo-block-coverage", []int{22}},
	} {
		for _, release := range mode.releases {
			t.Run(fmt.Sprintf("%s-%d", mode.name, release), func(t *testing.T) {
				t.Parallel()
				w := newWorkshop(t)
				if strings.Contains(mode.flags, "-m32") {
					testenv.Need(t, "/usr/lib32/libc.so")
				}
				w.run("clang-%d -O1 %s program.c -o program", release, mode.flags)
				w.record("a.profraw", "program 10")
				w.record("b.profraw", "program 31")
				for _, inputs := range []string{"a.profraw", "a.profraw b.profraw"} {
					w.run("llvm-profdata-%d merge -j 1 %s -o peer.profdata", release, inputs)
					w.run("profconv merge --strict %s --for clang-%d -o ours.profdata", inputs, release)
					if release >= 19 {
						w.sameFiles("ours.profdata", "peer.profdata")
					}
				}
				w.run("profconv merge --strict b.profraw a.profraw -o default.profdata")
				w.same("content", w.content("default.profdata"), w.content("peer.profdata"))
				if mode.name == "ir" || mode.name == "coverage" {
					w.applies(release, "ours.profdata", 3+8, 10+31)
					w.applies(release, "default.profdata", 3+8, 10+31)
				}
				if strings.Contains(mode.flags, instrumentCoverage) {
					report := fmt.Sprintf("llvm-cov-%d report program", release)
					if strings.Contains(mode.flags, "mcdc") {
						report += " --show-mcdc-summary"
					}
					w.same("coverage", w.run("%s -instr-profile default.profdata", report), w.run("%s -instr-profile peer.profdata", report))
				}
			})
		}
	}
}

func TestInstrumentedProfilesCrossReleases(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	for _, release := range []int{14, 22} {
		for name, flags := range map[string]string{"ir": instrumentIR, "coverage": instrumentCoverage} {
			w.run("clang-%d -O1 %s program.c -o program", release, flags)
			w.record(fmt.Sprintf("%s-%d.profraw", name, release), "program 10")
		}
	}
	for _, release := range []int{14, 16, 22} {
		w.run("profconv merge ir-14.profraw ir-22.profraw --for clang-%d -o both.profdata", release)
		w.applies(release, "both.profdata", 6, 20)
	}
	w.run("profconv merge --strict ir-22.profraw --for clang-16 -o down.profdata")
	w.applies(16, "down.profdata", 3, 10)
	if shown := w.run("llvm-profdata-16 show --ic-targets --function=main down.profdata"); !strings.Contains(shown, "program.c:twice") {
		t.Errorf("the call target has not followed its function:\n%s", shown)
	}
	w.run("profconv merge --strict coverage-14.profraw --for clang-22 -o up.profdata")
	w.applies(22, "up.profdata", 3, 10)
	w.run("profconv merge --strict coverage-14.profraw coverage-22.profraw --for clang-22 -o both.profdata")
	w.applies(22, "both.profdata", 6, 20)
	w.says(0, "[front-end-hash", "merge coverage-22.profraw --for clang-16 -o down.profdata")
}

func TestContextSensitiveProfileMergesWithThePlainOne(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("clang-22 -O1 -fprofile-generate program.c -o program")
	w.record("plain.profraw", "program 10")
	w.run("profconv merge plain.profraw -o plain.profdata")
	w.run("clang-22 -O1 -fprofile-use=plain.profdata -fcs-profile-generate program.c -o program")
	w.record("cs.profraw", "program 10")
	w.run("profconv merge --strict cs.profraw plain.profdata -o ours.profdata")
	w.run("llvm-profdata-22 merge cs.profraw plain.profdata -o peer.profdata")
	w.same("content", w.content("ours.profdata"), w.content("peer.profdata"))
	w.same("summary", w.run("llvm-profdata-22 show --showcs --detailed-summary ours.profdata"), w.run("llvm-profdata-22 show --showcs --detailed-summary peer.profdata"))
	w.applies(22, "ours.profdata", 3, 10)
}

func TestVTablesKeepTheirNames(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("clang++-22 -O1 -fprofile-generate -mllvm -enable-vtable-value-profiling shapes.cpp -o shapes")
	w.record("a.profraw", "shapes")
	w.record("b.profraw", "shapes")
	w.run("profconv merge --strict a.profraw b.profraw -o ours.profdata")
	w.run("llvm-profdata-22 merge --keep-vtable-symbols a.profraw b.profraw -o peer.profdata")
	w.same("content", w.content("ours.profdata"), w.content("peer.profdata"))
	w.says(0, "_ZTV6Square:12\n_ZTV8Triangle:6\n", "merge peer.profdata --to instr-text -o -")
}

func TestContinuousModeIsRead(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("clang-22 -O1 %s -fprofile-continuous program.c -o program", instrumentCoverage)
	w.record("a%c.profraw", "program 10")
	w.run("profconv merge --strict a.profraw -o ours.profdata")
	w.run("llvm-profdata-22 merge a.profraw -o peer.profdata")
	w.sameFiles("ours.profdata", "peer.profdata")

	w.run("clang-22 -O1 %s -fprofile-continuous program.c -o program", instrumentIR)
	w.record("b%c.profraw", "program 10")
	w.says(0, "-mllvm -disable-vp", "merge b.profraw -o ours.profdata")
	w.says(1, "values-missing", "merge --strict b.profraw -o ours.profdata")
}

// The files of llvm-profparser are named llvm-RELEASE.NAME.
func TestPublicInstrumentedProfiles(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.PublicData(t, "llvm"), "llvm-*"))
	if len(paths) == 0 {
		t.Fatal("there are no files")
	}
	for _, path := range paths {
		if name := filepath.Base(path); !strings.Contains(name, "extbin") {
			t.Run(name, func(t *testing.T) {
				w := workshop{t, t.TempDir()}
				w.run("profconv merge %s -o ours.profdata", path)
				if peer := "llvm-profdata-" + strings.TrimPrefix(name[:len("llvm-NN")], "llvm-"); testenv.Has(peer) {
					w.run("%s merge %s -o peer.profdata", peer, path)
					w.same("content", w.content("ours.profdata"), w.content("peer.profdata"))
				} else if strings.HasSuffix(name, "c-general.profraw") {
					w.says(0, "simple_loops\n# Func Hash:\n1245818015463121\n# Num Counters:\n4\n# Counter Values:\n1\n100\n100\n75\n", "merge ours.profdata --to instr-text -o -")
					w.says(0, "12 functions", "merge ours.profdata -o ours.proftext")
				} else {
					testenv.Missing(t, peer)
				}
			})
		}
	}
}
