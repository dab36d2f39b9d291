package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/compat"
	"github.com/profconv/profconv/internal/cli/runner"
)

// Listing returns a line for each name that scripts may rely on: the commands and their flags,
// and the built-in plugins with their options. The tool apicheck holds them to the committed listing.
func Listing() []string {
	var lines []string
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, c := range commands() {
		add("command %s", c.name)
		if c.alias != "" {
			add("command %s alias %s", c.name, c.alias)
		}
		flags, _ := c.flags()
		flags.VisitAll(func(flag *pflag.Flag) {
			add("command %s flag --%s %s %s", c.name, flag.Name, flag.Value.Type(), withDefault(flag.DefValue))
			if flag.Shorthand != "" {
				add("command %s flag -%s for --%s", c.name, flag.Shorthand, flag.Name)
			}
		})
	}
	for _, tool := range compat.Tools() {
		for _, flag := range tool.Flags() {
			add("command %s", flag)
		}
	}
	for _, p := range runner.Builtin() {
		listed := listPlugin(p, "")
		for _, role := range listed.Roles {
			add("plugin %s role %s", p.Name, role)
		}
		for _, extension := range p.Extensions {
			add("plugin %s extension %s", p.Name, extension)
		}
		for _, o := range listed.Options {
			add("plugin %s option %s %s %s", p.Name, o.Name, o.Kind, withDefault(o.Default))
			for _, choice := range o.Choices {
				add("plugin %s option %s choice %s", p.Name, o.Name, choice)
			}
		}
	}
	return lines
}

func withDefault(value string) string {
	switch value {
	case "", "false", "0", "[]":
		return ""
	}
	return "default " + value
}
