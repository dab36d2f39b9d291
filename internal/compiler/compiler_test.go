package compiler

import (
	"testing"

	"github.com/profconv/profconv/plugins"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]plugins.Compiler{
		"clang-16": {Family: "clang", Major: 16, LLVM: 16}, "gcc-12": {Family: "gcc", Major: 12}, "go": {Family: "go"},
		"gfortran-99": {Family: "gcc", Major: 99},
		"rustc-1.80":  {Family: "rustc", Major: 1, Minor: 80, LLVM: 18}, "rustc-1.82.0": {Family: "rustc", Major: 1, Minor: 82, LLVM: 19},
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
		"Apple clang version 14.0.3 (clang-1403.0.22.14.1)":              {Family: "clang", Major: 15, LLVM: 15},
		"Apple clang version 17.0.0 (clang-1700.0.13.5)":                 {Family: "clang", Major: 19, LLVM: 19},
		"Android (1, +pgo, based on r487747e) clang version 17.0.2":      {Family: "clang", Major: 17, LLVM: 16},
		"GNU Fortran (Debian 12.2.0-14) 12.2.0\nCopyright":               {Family: "gcc", Major: 12, Minor: 2},
		"ls (GNU coreutils) 9.1":                                         {},
	} {
		if got, known := parseVersion(answer); got != want || known != (want.Family != "") {
			t.Errorf("%q: got %+v", answer, got)
		}
	}
}
