package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"profconv": main})
}

// TestScripts runs the transcripts in testdata/script; its README lists the commands and variables.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 testenv.Path("testdata", "script"),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup:               setUpScript,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"need": need, "status": status},
	})
}

func setUpScript(env *testscript.Env) error {
	env.Values[testKey{}] = env.T()
	env.Setenv("PATH", testenv.WithPerfStandIn(env.Getenv("PATH")))
	env.Setenv("ROOT", testenv.Path())
	env.Setenv("TESTDATA", testenv.Path("testdata"))
	// Compilers keep their caches and toolchains.
	home, _ := os.UserHomeDir()
	for name, fallback := range map[string]string{"XDG_CACHE_HOME": "/.cache", "RUSTUP_HOME": "/.rustup", "GOPATH": "/go"} {
		if value := os.Getenv(name); value != "" {
			env.Setenv(name, value)
		} else {
			env.Setenv(name, home+fallback)
		}
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOFLAGS", "GONOSUMDB", "GOSUMDB", "GOTOOLCHAIN"} {
		if value := os.Getenv(name); value != "" {
			env.Setenv(name, value)
		}
	}
	return nil
}

// need TOOL... skips the script, or fails it under PROFCONV_REQUIRE_TOOLS=1, unless all are there.
func need(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		if !testenv.Has(tool) {
			if testenv.ToolsRequired() {
				ts.Fatalf("%s is missing, and PROFCONV_REQUIRE_TOOLS=1", tool)
			}
			ts.Value(testKey{}).(testscript.T).Skip(tool + " is missing")
		}
	}
}

type testKey struct{}

// status N COMMAND... runs a command that must end with exit status N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND...")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("%s: exit status %d, want %s", strings.Join(args[1:], " "), got, args[0])
	}
}
