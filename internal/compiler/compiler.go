// Package compiler works out which compiler a name or a program stands for.
package compiler

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

const askTimeout = 20 * time.Second

// rustLLVM lists the first Rust 1.N to ship each LLVM, from LLVM 12 on.
var rustLLVM = []int{52, 56, 60, 65, 70, 73, 78, 82, 87, 91, 95}

// Identify returns the compiler that a name such as clang-16 stands for. Any other text is run as a program
// and asked for its version. A name without a version whose program is missing stands for its latest version.
func Identify(ctx context.Context, name string) (plugins.Compiler, error) {
	if name == "" || name == "go" {
		return plugins.Compiler{Family: name}, nil
	}
	if m := regexp.MustCompile(`^(clang|gcc|rustc|go)-(\d{1,4})(?:\.(\d{1,4}))?(?:\.\d+)?$`).FindStringSubmatch(name); m != nil {
		if m[1] == "rustc" && (m[2] != "1" || m[3] == "") {
			return plugins.Compiler{}, plugins.Usagef("%s is no version of Rust; write it as in rustc-1.80", name)
		}
		return versioned(m[1], m[2], m[3]), nil
	}
	program, err := exec.LookPath(name)
	switch {
	case err == nil:
		return ask(ctx, program)
	case name == "clang" || name == "gcc" || name == "rustc":
		return plugins.Compiler{Family: name}, nil
	}
	if m := regexp.MustCompile(`^(?:gfortran|g\+\+)(?:-(\d{1,4}))?$`).FindStringSubmatch(name); m != nil {
		return versioned("gcc", m[1], ""), nil
	}
	return plugins.Compiler{}, plugins.Usagef("%q is neither a known compiler nor a program; use clang-N, gcc-N, rustc-1.N, go or the path of a compiler", name)
}

func versioned(name, major, minor string) plugins.Compiler {
	c := plugins.Compiler{Family: name}
	c.Major, _ = strconv.Atoi(major)
	c.Minor, _ = strconv.Atoi(minor)
	switch name {
	case "clang":
		c.LLVM = c.Major
	case "rustc":
		c.LLVM = 11
		for _, first := range rustLLVM {
			if c.Minor >= first {
				c.LLVM++
			}
		}
	}
	return c
}

func ask(ctx context.Context, program string) (plugins.Compiler, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	run := func(args ...string) string {
		command := exec.CommandContext(ctx, program, args...)
		command.WaitDelay = time.Second
		answer, _ := command.Output() // a failure shows as an answer that is not understood
		return string(answer)
	}
	answer := run("--version")
	switch {
	case strings.HasPrefix(answer, "rustc "):
		answer = run("--version", "--verbose")
	case answer == "":
		answer = run("version")
	}
	c, known := parseVersion(answer)
	if !known {
		return c, fmt.Errorf("%s answers --version with %s, which names no known compiler; %w", program, textio.Excerpt(answer),
			plugins.Remedy{Setting: "for", Value: "clang-N, gcc-N, rustc-1.N or go", Text: "give --for as clang-N, gcc-N, rustc-1.N or go"})
	}
	return c, nil
}

// appleLLVM returns the newest LLVM whose profiles a release of Apple's clang is sure to read. Apple has numbers of its own,
// and branches between releases: its clang 15 is from before LLVM 16 changed the indexed format.
func appleLLVM(version string) int {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // the last may be missing
	llvm := 7
	for _, first := range []struct{ apple, llvm int }{
		{11_00_00, 8}, {11_00_03, 9}, {12_00_00, 10}, {12_00_05, 11}, {13_00_00, 12}, {13_01_00, 13},
		{14_00_00, 14}, {14_00_03, 15}, {16_00_00, 17}, {17_00_00, 19}, {21_00_00, 21},
	} {
		if (major*100+minor)*100+patch >= first.apple {
			llvm = first.llvm
		}
	}
	return llvm
}

func parseVersion(answer string) (plugins.Compiler, bool) {
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(answer) }
	if m := find(`^rustc (\d+)\.(\d+)`); m != nil {
		c := versioned("rustc", m[1], m[2])
		if m := find(`LLVM version: (\d+)`); m != nil {
			c.LLVM, _ = strconv.Atoi(m[1])
		}
		return c, true
	}
	if m := find(`(?m)^Apple (?:clang|LLVM) version (\d+\.\d+(?:\.\d+)?)`); m != nil {
		llvm := strconv.Itoa(appleLLVM(m[1]))
		return versioned("clang", llvm, ""), true
	}
	if m := find(`clang version (\d+)\.(\d+)`); m != nil {
		c := versioned("clang", m[1], m[2])
		// Android's clang N is a snapshot from before LLVM N was released, so only the formats of the release before are sure.
		if strings.HasPrefix(answer, "Android ") {
			c.LLVM--
		}
		return c, true
	}
	if m := find(`^go version .*go(\d+)\.(\d+)`); m != nil {
		return versioned("go", m[1], m[2]), true
	}
	if m := find(`^(?:\S*(?:cc|\+\+|fortran)\S*|GNU Fortran) \(.*?\) (\d+)\.(\d+)`); m != nil {
		return versioned("gcc", m[1], m[2]), true
	}
	return plugins.Compiler{}, false
}
