package harness

import (
	"strings"

	"github.com/profconv/profconv/plugins"
)

// ParseOptions is [plugins.NewEnv] for the text that follows the colon of a SPEC.
func ParseOptions(p *plugins.Plugin, text string, defaults map[string]string) (plugins.Values, error) {
	env, err := plugins.NewEnv(*p, p.Name+":"+text, plugins.Env{Options: defaults})
	if err != nil {
		return nil, err
	}
	return env.Options, nil
}

// Escape protects the commas of a value.
func Escape(value string) string { return strings.ReplaceAll(value, ",", `\,`) }
