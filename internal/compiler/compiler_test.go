package compiler

import (
	"testing"

	"github.com/profconv/profconv/plugins"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]plugins.Compiler{
		"clang-16": {Family: "clang", Major: 16, LLVM: 16}, "gcc-12": {Family: "gcc", Major: 12}, "go": {Family: "go"},
		"rustc-1.80": {Family: "rustc", Major: 1, Minor: 80, LLVM: 18}, "rustc-1.82.0": {Family: "rustc", Major: 1, Minor: 82, LLVM: 19},
	} {
		if got, err := Identify(t.Context(), name); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnswers(t *testing.T) {
	for answer, want := range map[string]plugins.Compiler{
		"Debian clang version 19.1.7 (3)\nTarget: x86_64":              {Family: "clang", Major: 19, Minor: 1, LLVM: 19},
		"x86_64-linux-gnu-g++-12 (Debian 12.2.0-14) 12.2.0\nCopyright": {Family: "gcc", Major: 12, Minor: 2},
		"cc (GCC) 16.1.0": {Family: "gcc", Major: 16, Minor: 1},
		"rustc 1.99.0 (a 2026-01-01)\nbinary: rustc\nLLVM version: 23.1": {Family: "rustc", Major: 1, Minor: 99, LLVM: 23},
		"go version go1.26.8 linux/amd64":                                {Family: "go", Major: 1, Minor: 26},
		"Apple clang version 15.0.0":                                     {},
		"ls (GNU coreutils) 9.1":                                         {},
	} {
		if got, known := parseVersion(answer); got != want || known != (want.Family != "") {
			t.Errorf("%q: got %+v", answer, got)
		}
	}
}
