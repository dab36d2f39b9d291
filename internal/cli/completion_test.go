package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/plugins"
)

func suggested(line string) (words []string) {
	typed := strings.Split(line, " ")
	for _, s := range complete(typed[:len(typed)-1], typed[len(typed)-1]) {
		words = append(words, s.word)
	}
	return words
}

func TestComplete(t *testing.T) {
	for line, want := range map[string]string{
		"conv":                                "convert",
		"help mer":                            "merge",
		"--v":                                 "--version",
		"merge in.prof --weighted":            "--weighted-input",
		"convert --to sample-t":               "sample-text",
		"convert --to=sample-t":               "--to=sample-text",
		"convert --from htm":                  "",
		"convert --to filter":                 "",
		"convert --step fil":                  "filter",
		"convert --step filter:ke":            "filter:keep=",
		"convert --to sample-extbinary:md":    "sample-extbinary:md5",
		"convert --to sample-extbinary:md5,m": "",
		"convert --to sample-extbinary:no-md": "sample-extbinary:no-md5",
		"convert --to=gcc-afdo:version=l":     "--to=gcc-afdo:version=legacy",
		"convert --to unknown:":               "",
		"convert --for cl":                    "clang",
		"convert -o -":                        "",
		"convert -q --stri":                   "--strict",
		"convert -- --stri":                   "",
		"convert ":                            "",
		"unknown --":                          "",
	} {
		if got := strings.Join(suggested(line), " "); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestCompleteKnowsEveryName(t *testing.T) {
	want := func(line, word string) {
		t.Helper()
		if got := suggested(line); !slices.Contains(got, word) {
			t.Errorf("%q gives %q, without %q", line, got, word)
		}
	}
	for _, c := range commands() {
		want("", c.name)
		flags, _ := c.flags()
		flags.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				want(c.name+" -", "--"+flag.Name)
			}
		})
	}
	for _, p := range runner.Builtin() {
		for _, role := range listPlugin(p, "").Roles {
			line := "convert " + map[string]string{"read": "--from ", "write": "--to ", "step": "--step "}[role]
			want(line, p.Name)
			for _, o := range p.Options {
				if o.Kind != plugins.Flag {
					o.Name += "="
				}
				want(line+p.Name+":", p.Name+":"+o.Name)
			}
		}
	}
}
