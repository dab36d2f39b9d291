// Package testenv gives tests the tools, fixtures and outside data that they need.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// ToolsRequired reports whether a missing tool fails a test instead of skipping it.
func ToolsRequired() bool { return os.Getenv("PROFCONV_REQUIRE_TOOLS") == "1" }

// Missing ends a test that cannot run for lack of a tool.
func Missing(t testing.TB, what string) {
	t.Helper()
	if ToolsRequired() {
		t.Fatalf("%s is missing, and PROFCONV_REQUIRE_TOOLS=1", what)
	}
	t.Skipf("%s is missing", what)
}

// Need ends the test unless each program is on the path, or each absolute path exists.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if !Has(tool) {
			Missing(t, tool)
		}
	}
}

// Has reports whether a program is on the path, or an absolute path exists.
func Has(tool string) bool {
	if filepath.IsAbs(tool) {
		_, err := os.Stat(tool)
		return err == nil
	}
	_, err := exec.LookPath(tool)
	return err == nil
}

// Run runs a tool in a directory and returns its standard output. It ends the test if the tool is missing or fails.
func Run(t testing.TB, dir, tool string, args ...string) []byte {
	t.Helper()
	if filepath.Base(tool) == tool {
		Need(t, tool)
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), tool, args...)
	command.Dir, command.Stderr = dir, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return out
}

// root is found from the directory in which a test starts, as -trimpath leaves no source paths in the program.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) && !Has(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Path returns the absolute path of a file of the project, given from its root.
func Path(elements ...string) string { return filepath.Join(append([]string{root}, elements...)...) }

// ReadFile returns the content of a file, or ends the test.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// PublicData returns a directory of other people's files under PROFCONV_PUBLIC_DATA.
// They are not part of the project, so the test is always skipped without them.
func PublicData(t testing.TB, directory string) string {
	t.Helper()
	public := os.Getenv("PROFCONV_PUBLIC_DATA")
	if public == "" {
		t.Skip("PROFCONV_PUBLIC_DATA is not set")
	}
	return filepath.Join(public, directory)
}
