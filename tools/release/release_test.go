package main

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the whole program")
	}
}

// runAlone runs a program with no other on the path.
func runAlone(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stderr = t.TempDir(), []string{"PATH="}, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

func TestUnpackedArchiveWorks(t *testing.T) {
	skipIfShort(t)
	if runtime.GOOS != "linux" {
		t.Skip("it runs the archive for Linux")
	}
	testenv.Need(t, "tar", "sha256sum")
	dist, unpacked := t.TempDir(), t.TempDir()
	if err := release(dist, []target{target("linux/" + runtime.GOARCH)}); err != nil {
		t.Fatal(err)
	}
	name, _, _ := strings.Cut(string(testenv.Run(t, dist, "sha256sum", "--check", "--strict", "SHA256SUMS")), ": OK")
	testenv.Run(t, unpacked, "tar", "-xzf", filepath.Join(dist, name))
	top := filepath.Join(unpacked, strings.TrimSuffix(name, ".tar.gz"))
	profconv := filepath.Join(top, "profconv")

	binary, err := elf.Open(profconv)
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if binary.Section(".interp") != nil || binary.Section(".dynamic") != nil {
		t.Error("the program is not static")
	}
	for _, text := range []string{"docs/install.md", "licenses/github.com/spf13/pflag/LICENSE"} {
		if _, err := os.Stat(filepath.Join(top, text)); err != nil {
			t.Error(err)
		}
	}
	for _, tool := range replacedTools {
		if target, err := os.Readlink(filepath.Join(top, tool)); target != "profconv" {
			t.Errorf("%s leads to %q, %v", tool, target, err)
		}
	}
	if version := runAlone(t, profconv, "--version"); !strings.Contains(name, strings.Trim(strings.Fields(version)[1], "()")) {
		t.Errorf("%s holds %s", name, version)
	}
	example := func(name string) string { return testenv.Path("testdata", "example", name) }
	got := runAlone(t, profconv, "convert", "--binary", example("app"), example("perf.data"), "--to", "sample-text", "-o", "-")
	if want := testenv.ReadFile(t, example("expected/lines.txt")); got != string(want) {
		t.Errorf("the profile differs from the peer's:\n%s", got)
	}
}

func TestZip(t *testing.T) {
	data, err := zipOf("top", []member{{name: "docs/a.md", data: []byte("text")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := fs.ReadFile(archive, "top/docs/a.md"); string(text) != "text" {
		t.Errorf("got %q, %v", text, err)
	}
}

// TestGoInstall does what docs/install.md says, with a copy of the working tree as the repository.
func TestGoInstall(t *testing.T) {
	skipIfShort(t)
	const module, tag = "github.com/profconv/profconv", "v0.9.9"
	repository, outside := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file",
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + filepath.ToSlash(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, value)
	}
	testenv.Run(t, repository, "git", "init", "--quiet")
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message=Copy"}, {"tag", tag}} {
		testenv.Run(t, testenv.Path(), "git", append([]string{
			"-c", "user.name=test", "-c", "user.email=test@example.invalid", "--git-dir", filepath.Join(repository, ".git"), "--work-tree=.",
		}, args...)...)
	}

	// The made-up version stays out of the user's module cache, which serves as the first proxy.
	goEnv := func(name string) string { return strings.TrimSpace(string(testenv.Run(t, outside, "go", "env", name))) }
	t.Setenv("GOPROXY", "file://"+filepath.ToSlash(goEnv("GOMODCACHE"))+"/cache/download,"+goEnv("GOPROXY"))
	for name, value := range map[string]string{
		"GOMODCACHE": t.TempDir(), "GOBIN": outside, "GOPRIVATE": module, "GONOPROXY": module, "GOSUMDB": "off", "GOWORK": "off",
		"GOFLAGS": "-modcacherw -trimpath", "CGO_ENABLED": "0", // as for a release, to share its build cache
	} {
		t.Setenv(name, value)
	}
	testenv.Run(t, outside, "go", "install", program+"@latest")
	if version := runAlone(t, filepath.Join(outside, "profconv"), "--version"); !strings.HasPrefix(version, "profconv "+tag+" ") {
		t.Errorf("the version is %q, want %s", version, tag)
	}
}
