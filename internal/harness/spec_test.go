package harness

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/profconv/profconv/plugins"
)

var plugin = &plugins.Plugin{Name: "p", Options: []plugins.Option{
	{Name: "on", Default: "true"}, {Name: "n", Kind: plugins.Integer}, {Name: "x", Kind: plugins.Number},
	{Name: "keep", Kind: plugins.Pattern}, {Name: "mode", Kind: plugins.Text, Choices: []string{"a", "b"}},
}}

func TestParse(t *testing.T) {
	for text, want := range map[string]plugins.Values{
		"":                          {"on": "true", "mode": "a"},
		"no-on,n=3,x=0.5,mode=b":    {"on": "false", "n": "3", "x": "0.5", "mode": "b"},
		"keep=a{1,2}=:,on=false":    {"on": "false", "keep": "a{1,2}=:", "mode": "a"},
		"keep=" + Escape("f(a,on)"): {"on": "true", "keep": "f(a,on)", "mode": "a"},
	} {
		if got, err := ParseOptions(plugin, text, map[string]string{"mode": "a", "foreign": "1"}); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"keep=a,of": `no option "of"; choose from on, n, x, keep, mode`, "n": "needs a value", "n=-1": "whole number", "x=NaN": "not negative",
		"on=maybe": "true or false", "keep=(": "missing closing )", "mode=c": "choose from a, b", "on,no-on": "given twice", "no-n": "no option",
	} {
		if _, err := ParseOptions(plugin, text, nil); !errors.Is(err, plugins.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`keep=a\,b,n=1,no-on`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseOptions(plugin, text, nil); err != nil && !errors.Is(err, plugins.ErrUsage) {
			t.Error(err)
		}
	})
}
