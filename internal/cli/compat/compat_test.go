package compat

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// ActAsProgram is the variable under which the test binary is the program.
const ActAsProgram = "PROFCONV_TEST_ACT_AS_PROGRAM"

// desk is a directory to work in. Its subdirectory "ours" has links to the program.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	testenv.Need(t, "sh")
	d := desk{t, testenv.Sources(t)}
	self, err := os.Executable()
	d.check(err)
	d.check(os.Mkdir(filepath.Join(d.dir, "ours"), 0o777))
	for _, name := range []string{"profconv", "llvm-profdata", "llvm-profdata-16", "llvm-profdata-19.exe", "llvm-profgen", "create_llvm_prof", "create_gcov"} {
		d.check(os.Symlink(self, filepath.Join(d.dir, "ours", name)))
	}
	for _, folder := range []string{"instr", "sample", "example"} {
		d.check(os.Symlink(testenv.Path("testdata", folder), filepath.Join(d.dir, folder)))
	}
	return d
}

func (d desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) write(name, content string) {
	d.Helper()
	d.check(os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o777))
	d.check(os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o666))
}

type outcome struct {
	stdout, stderr string
	status         int
}

// try runs a shell script.
func (d desk) try(script string) outcome {
	d.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(d.Context(), "sh", "-ec", script)
	command.Dir, command.Stdout, command.Stderr = d.dir, &stdout, &stderr
	command.Env = append(os.Environ(), ActAsProgram+"=1", "DEBUGINFOD_URLS=", "PROFCONV_FOR=", "PROFCONV_SKIP_DAMAGED=")
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		d.check(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// run is try for a script that must succeed. It returns the standard output.
func (d desk) run(script string) string {
	d.Helper()
	got := d.try(script)
	if got.status != 0 {
		d.Fatalf("%s: exit status %d\n%s", script, got.status, got.stderr)
	}
	return got.stdout
}

// both runs a script in which $TOOL is the peer, and then we.
func (d desk) both(tool, script string) (peer, ours outcome) {
	d.Helper()
	testenv.Need(d, tool)
	return d.try("TOOL=" + tool + "; " + script), d.try("TOOL=ours/" + strings.TrimSuffix(tool, "-22") + "; " + script)
}

// agree wants success and the same standard output from both.
func (d desk) agree(tool, script string) (ours outcome) {
	d.Helper()
	peer, ours := d.both(tool, script)
	if peer.status != 0 || ours.status != 0 {
		d.Errorf("%s: the peer ends with %d and we with %d\n%s%s", script, peer.status, ours.status, peer.stderr, ours.stderr)
	} else if diff := cmp.Diff(strings.Split(peer.stdout, "\n"), strings.Split(ours.stdout, "\n")); diff != "" {
		d.Errorf("%s (-peer +ours):\n%s", script, diff)
	}
	return ours
}

func (d desk) expect(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestNamesOfTools(t *testing.T) {
	for program, want := range map[string]string{
		"/usr/bin/llvm-profdata": "llvm-profdata 0", "llvm-profdata-19": "llvm-profdata 19", "LLVM-PROFDATA.EXE": "llvm-profdata 0",
		"llvm-profgen-18.1.exe": "llvm-profgen 18", "llvm-profdata15": "llvm-profdata 15", "aarch64-linux-gnu-create_gcov": "create_gcov 0",
		"profconv": " 0", "llvm-profdata/profconv": " 0", "llvm-profdata-merge": " 0", "recreate_gcov": " 0",
	} {
		if tool, release, _ := Find(program); fmt.Sprint(tool.Name, " ", release) != want {
			t.Errorf("%s is %s %d, want %s", program, tool.Name, release, want)
		}
	}
}

func TestLinksAndIndexedVersions(t *testing.T) {
	d := newDesk(t)
	for start, version := range map[string]byte{
		"ours/llvm-profdata": 7, "ours/llvm-profdata-16": 9, "ours/llvm-profdata-19.exe": 12, "ours/profconv llvm-profdata-22": 13,
		"PROFCONV_FOR=clang-17 ours/llvm-profdata-16": 10, "ours/profconv llvm-profdata-10": 7,
	} {
		if got := d.try(start + " merge instr/ir-14.profraw"); len(got.stdout) < 9 || got.stdout[8] != version || got.stderr != "" {
			t.Errorf("%s writes %.9q and says %q, want version %d in silence", start, got.stdout, got.stderr, version)
		}
	}
	d.expect(d.run("ours/llvm-profdata-16 --version"), "LLVM version 16.", "profconv")
	d.expect(d.run("ours/llvm-profgen -version"), "LLVM version 22.", "profconv")
	d.expect(d.run("ours/create_gcov --version"), "profconv")
}

func TestEveryFlagOfThePeersIsKnown(t *testing.T) {
	// Flags that the peers take and do not list.
	unlisted := map[string]string{
		"llvm-profdata merge": "correlate debug-file-directory write-prev-version generate-merged-base-profiles fs-discriminator-pass",
		"llvm-profgen":        "csspgo-preinliner gen-cs-nested-profile compress-recursion use-md5 populate-profile-symbol-list fill-zero-for-all-funcs",
	}
	for _, tool := range Tools() {
		for _, c := range tool.commands {
			j, _ := tool.prepare(c)
			t.Run(j.name, func(t *testing.T) {
				peer, help, listed := tool.Name+"-22", "--help-hidden", `(?m)^ +--?([a-z][\w-]*)`
				if tool.google {
					peer, help, listed = tool.Name, "--help", `(?m)^    -(\w+) \(`
				}
				testenv.Need(t, peer)
				flags := strings.Fields(unlisted[j.name])
				for _, match := range regexp.MustCompile(listed).FindAllStringSubmatch(newDesk(t).try(peer+" "+c.name+" "+help).stdout, -1) {
					flags = append(flags, match[1])
				}
				if len(flags) < 10 {
					t.Fatalf("the help of %s lists only %q", peer, flags)
				}
				known := func(name string) bool {
					_, err := j.flags.Parse([]string{"--" + name})
					return err == nil || !strings.HasPrefix(err.Error(), "there is no flag")
				}
				if known("never-declared") {
					t.Fatal("every flag counts as known")
				}
				if unknown := slices.DeleteFunc(flags, known); len(unknown) > 0 {
					t.Errorf("%q neither work nor are refused", unknown)
				}
			})
		}
	}
}

func TestManualListsTheRefusals(t *testing.T) {
	var order []string
	users := map[string][]string{}
	for _, tool := range Tools() {
		for _, c := range tool.commands {
			j, _ := tool.prepare(c)
			for _, refusal := range j.flags.Refusals() {
				row := fmt.Sprintf("`%s` | Refused: %s |", strings.Join(refusal.Flags, "`, `"), refusal.Reason)
				if users[row] == nil {
					order = append(order, row)
				}
				users[row] = append(users[row], strings.TrimPrefix(j.name, "llvm-profdata "))
			}
		}
	}
	var want []string
	for _, row := range order {
		want = append(want, "| "+strings.Join(users[row], ", ")+" | "+row)
	}
	manual := strings.Split(string(testenv.ReadFile(t, testenv.Path("docs", "compatibility.md"))), "\n")
	if got := slices.DeleteFunc(manual, func(line string) bool { return !strings.Contains(line, "| Refused: ") }); !slices.Equal(got, want) {
		t.Errorf("the refusals in docs/compatibility.md should be:\n%s", strings.Join(want, "\n"))
	}
}

func TestEveryRefusalNamesItsFlag(t *testing.T) {
	for _, tool := range Tools() {
		for _, c := range tool.commands {
			j, _ := tool.prepare(c)
			for _, refusal := range j.flags.Refusals() {
				for _, flag := range refusal.Flags {
					name, _, _ := strings.Cut(flag, "=")
					err := tool.Answer(t.Context(), 0, strings.Fields(c.name+" "+flag+" 1"))
					if err == nil || !strings.HasPrefix(err.Error(), name+": not supported: "+refusal.Reason) {
						t.Errorf("%s %s: %v", j.name, flag, err)
					}
				}
			}
		}
	}
}
